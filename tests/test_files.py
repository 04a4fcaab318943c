"""A user's file, as people save it: the clean numbers, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import io

import gampkit as gk
from gampkit.runner.datafile import load

TABLE = pd.DataFrame({"Größe": [1.5, -2.25, 3e-7, 4], "y": [0.5, 1, 2, 7], "dose, mg": [7, 1250, 3, 2]})
CLEAN = TABLE.to_csv(index=False)
A, Y = np.arange(24.0).reshape(6, 4), np.arange(6.0)


def read(tmp_path, content, **options):
    (tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(tmp_path / "a.csv", **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
        TABLE.to_csv(index=False, sep=";"),
        TABLE.to_csv(index=False, sep=" "),
        "sep=;\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
        TABLE.to_csv(index=False, decimal=","),
        TABLE.to_csv(),
        TABLE.set_axis([9, 3, 7, 1]).to_csv(index_label="subject_id"),
        TABLE.set_axis([1, 2, 3, 4]).to_csv(index_label="trial"),
        TABLE.set_axis(list("pqrs")).to_csv(index_label="mouse"),
        TABLE.set_axis(list("pqrs")).to_csv(index_label=False),
        "Run 7, 3 May,\n,,\n" + CLEAN + ",,\n\n",
        "# " + CLEAN.replace("-2", "−2"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",y,", ", Y ,"),
    ],
)
def test_a_csv_as_people_save_it(content, tmp_path):
    found = read(tmp_path, content)
    pd.testing.assert_frame_equal(found.A, TABLE.drop(columns="y").astype(float), check_column_type=False)
    assert found.y.tolist() == TABLE.y.tolist()


def test_a_response_by_name_and_in_words_and_a_column_to_ignore(tmp_path):
    content = TABLE.assign(state=["ill", "Well ", "well", "ill"], site=list("nnss")).to_csv(index=False)
    found = read(tmp_path, content, response="state", ignore=["site"])
    assert found.y.tolist() == [0, 1, 1, 0] and found.A.columns.tolist() == TABLE.columns.tolist()
    assert found.notes == ("In 'state', 'ill' is read as 0 and 'well' as 1",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(",y,", ",z,"), "no column 'y', only 'Größe', 'z'.*-p response"),
        (CLEAN.partition("\n")[2], "no names"),
        (CLEAN.replace("-2.25", ""), "line 3 has no value for 'Größe'"),
        (CLEAN.replace("-2.25", "<0.1"), "'Größe' has text, '<0.1' in line 3"),
        (TABLE.assign(site=list("nnss")).to_csv(index=False), "'site' has text.*-p ignore"),
        (TABLE.assign(y=list("abca")).to_csv(index=False), "in words: 'a', 'b', 'c'"),
        (CLEAN.replace("1250", '"1,250"'), "'1,250' in line 3.*ambiguous"),
        ("a;b;y\n1.250;0,5;1\n7;1,5;2\n", "ambiguous"),
        ("a;b;y\n1.000;0,5;1\n7;1,5;2\n", "ambiguous"),
        ("a,b,y\n1,5,2,5,3\n2,5,1,5,3\n", "more cells than it has names"),
        ("a,b,y\n1,5,2,\n2,3,1,\n7,4,4,\n", "more cells than it has names"),
        ("a,b,ill\n1,2,y\n3,1,n\n4,4,y\n", "no column 'y', only 'a', 'b', 'ill'"),
        ("a,b,y\nmg,kg,mg\n1,2,3\n5,1,2\n", "'a' has text, 'mg' in line 2"),
        ("a,b,y\n1.5%,2,3\n2.5%,1,2\n", "'a' has text"),
        ("mouse,a,b,y\np,1,2,3\nq,5,1,2\nTotal,6,3,5\n", "line 4 sums up"),
        ("y,a,b,y\n1,2,3,4\n", "2 columns called 'y'"),
        ("a,b,y\n", "no rows|not a table"),
    ],
)
def test_a_csv_that_cannot_be_read_says_why(content, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("kind", ["npz", "mat"])
@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"X": A, "y": Y, "x": [], "notes": "text"}, {}),
        ({"A": A, "b": Y, "x": Y, "settings": {"gain": 2}}, {}),
        ({"stimulus": A, "spikes": Y, "A": 1, "y": 2}, {"matrix": "stimulus", "response": "spikes"}),
    ],
)
def test_variables_by_their_usual_names_or_by_others(variables, names, kind, tmp_path):
    path = tmp_path / f"a.{kind}"
    io.savemat(path, variables) if kind == "mat" else np.savez(path, **variables)
    found = load(path, **names)
    assert np.array_equal(found.A, A) and np.array_equal(found.y, Y) and found.x is None


def test_a_mat_file_that_cannot_be_read_says_what_to_do(tmp_path):
    path = tmp_path / "a.mat"
    io.savemat(path, {"data": {"A": A, "y": Y}})
    with pytest.raises(ValueError, match="data is a struct.*'-struct', 'data'"):
        load(path)
    io.savemat(path, {"A": A, "y": Y}, do_compression=True)
    whole = path.read_bytes()
    for content in whole[:150], whole[:140] + bytes(30) + whole[170:], bytes(range(256)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged.*Save it again"):
            load(path)
    path.write_text("# Created by Octave 9\n# name: A\n# type: matrix\n" + " 1 2 3\n" * 50)
    with pytest.raises(ValueError, match="it is text.*-v7"):
        load(path)


def test_a_file_with_no_link_is_learnt_and_replaces_the_results_of_one_with_a_link(command, tmp_path):
    data = gk.simulate(gk.LinkChannel("abs(g)", 0.2), d=4, delta=150, rng=0)
    names = ["=a", "cost $ in $", "007", "NA"]
    pd.DataFrame(data.A, columns=names).assign(y=data.y).to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    words = "reproduce", "your_data", "-p", "file", "a.csv", "--output", "out"
    assert (
        command(*words, "-p", "link", "abs(g)").returncode == 0 and (tmp_path / "out/11_tests.png").exists()
    )

    result = command(*words)
    assert result.returncode == 0 and "measured overlap" in result.stdout and "007" in result.stdout
    found = pd.read_csv(tmp_path / "out/11_estimates.csv", dtype={"column": str}, keep_default_na=False)
    assert found.column.tolist() == ["'=a", *names[1:]] and "link" not in found and "noise_std" not in found
    np.testing.assert_allclose(found[["x", "low", "high"]], gk.learn(data.A, data.y).table(), rtol=1e-4)
    assert [path.name for path in (tmp_path / "out").glob("*.png")] == ["11_link.png"]
