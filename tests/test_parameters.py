import sys

import numpy as np
import pytest
from scipy import io, sparse

from gampkit.runner import datafile
from gampkit.runner.output import folder_name
from gampkit.runner.parameters import convert


@pytest.mark.parametrize(
    ("name", "forms", "expected"),
    [
        ("d", ["1e5", 1e5, "100000", " 100_000 "], 100_000),
        ("noise_std", ["1e-3", 0.001], 0.001),
        (
            "deltas",
            ["[1, 2]", "1,2", "1, 2", "(1, 2)", "1 2", "[1 2]", [1, "2"], np.array([1, 2])],
            [1.0, 2.0],
        ),
        ("deltas", ["4", 4], [4.0]),
        ("dimensions", ["1e3,1e4"], [1000, 10_000]),
        ("lazy", ["false", "False", "no", False, 0], False),
        (
            "links",
            ["max(g, 0), abs(g)", "['max(g, 0)', 'abs(g)']", "[max(g, 0), abs(g)]"],
            ["max(g, 0)", "abs(g)"],
        ),
        ("deltas", ["0.5,1, 2", "0.5,1,2"], [0.5, 1.0, 2.0]),
        ("links", ["clip(g,0,1),max(0,2*g)"], ["clip(g,0,1)", "max(0,2*g)"]),
        ("links", ["g^2, 2*g"], ["g^2", "2*g"]),
        ("link", ["max(g, 0, 4*g)"], "max(g, 0, 4*g)"),
        ("link", ["where(g>0,1,0)"], "where(g>0,1,0)"),
        ("links", ["(g + 1)*(g - 1)"], ["(g + 1)*(g - 1)"]),
        ("priors", ["binary:0.3,sparse:0.1"], ["binary:0.3", "sparse:0.1"]),
        ("channel", ["Poisson", "PoissonChannel"], "poisson"),
        ("file", ["1e5"], "1e5"),
    ],
)
def test_parameters_as_they_arrive(name, forms, expected):
    for form in forms:
        assert repr(convert(name, form)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("d", "1,000"),
        ("d", "2.5"),
        ("d", "2.000"),
        ("d", 2.0),  # what papermill makes of 2.000
        ("dimensions", "1.000 10.000"),
        ("dimensions", "[2,500]"),
        ("trials", "1.000"),
        ("trials", "1e9"),
        ("deltas", "1,5 2,5"),
        ("deltas", "1,5, 2,5"),
        ("deltas", "[1,5 2]"),
        ("link", "max(g, -0,4*g)"),
        ("link", "min(g,1,5)"),
        ("link", "0,3*g + g^2"),
        ("links", "abs(g), max(g, -0,4*g)"),
        ("links", "g + 0,5*g^2"),
        ("d", True),
        ("noise_std", "0,2"),
        ("noise_std", "-1"),
        ("deltas", "0,5; 1,5"),
        ("deltas", "[]"),
        ("dimensions", "2,500"),
        ("dimensions", "1,500,000"),
        ("lazy", "maybe"),
        ("seed", "1.5"),
        ("style", "no-such-style"),
        ("channel", "probit"),
        ("noise", "laplace:0,3"),
        ("noise", "t:0.2"),
        ("noise", "uniform:0.3"),
        ("noise", "poisson:3"),
        ("noise", "0.3"),
        ("noise", "norm:0.1 + norm:3"),
    ],
)
def test_ambiguous_parameters_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        convert(name, value)


@pytest.mark.parametrize(
    ("link", "cause"),
    [("max(g, -0.4*g", "never closed"), ("abs(g))", "never opened"), ("0,3*g", "decimals with a point")],
)
def test_a_slip_in_a_link_is_named(link, cause):
    with pytest.raises(ValueError, match=cause):
        convert("link", link)


def test_each_setting_has_its_own_folder():
    assert folder_name({"noise_std": 0.5}, False) == "noise_std=0.5"
    assert len({folder_name({"link": link}, False) for link in ("g*2", "g+2", "g/2", "g**2")}) == 4


A = np.random.default_rng(0).standard_normal((6, 4))
VARIABLES = {"A": A, "y": np.arange(6.0)[:, None], "x": np.ones((1, 4))}


def dense_73(path, variables):
    pytest.importorskip("hdf5storage").savemat(str(path), variables, store_python_metadata=False)


def sparse_73(path, variables):
    """As MATLAB stores a sparse matrix in version 7.3: a group of compressed columns."""
    dense_73(path, {key: variables[key] for key in "xy"})
    columns = sparse.csc_array(variables["A"])
    with pytest.importorskip("h5py").File(path, "a") as file:
        group = file.create_group("A")
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(columns.shape[0]))
        group.update(data=columns.data, ir=columns.indices.astype("u8"), jc=columns.indptr.astype("u8"))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npz", lambda path, variables: np.savez_compressed(path, **variables)),
        ("a.mat", io.savemat),
        ("a.mat", lambda path, variables: io.savemat(path, variables | {"A": sparse.csc_array(A)})),
        ("a.mat", dense_73),
        ("a.mat", sparse_73),
    ],
)
def test_files_as_people_save_them(name, save, tmp_path):
    save(tmp_path / name, VARIABLES)
    matrix, y, x, _ = datafile.load(tmp_path / name)
    assert np.array_equal(matrix.toarray() if sparse.issparse(matrix) else matrix, A)
    assert (y.tolist(), x.tolist()) == (list(range(6)), [1] * 4)


def test_only_version_7_3_needs_another_package(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pymatreader", None)
    io.savemat(tmp_path / "a.mat", VARIABLES)
    assert np.array_equal(datafile.load(tmp_path / "a.mat").A, A)
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    with pytest.raises(ValueError, match="pip install pymatreader"):
        datafile.load(tmp_path / "a.mat")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"M": A, "y": A[:, 0]}, "no variable A or X, only M, y"),
        (VARIABLES | {"A": np.array([{}], object)}, "pickle"),
        (VARIABLES | {"A": A.T}, "transposed"),
    ],
)
def test_bad_files_are_refused(variables, cause, tmp_path):
    np.savez(tmp_path / "a.npz", **variables)
    with pytest.raises(ValueError, match=cause):
        datafile.load(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.mat", "a.csv"])
@pytest.mark.parametrize("content", ["", "1,2,3\n", "1,2,3\n" * 100])
def test_other_content_is_refused(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=name):
        datafile.load(tmp_path / name)
