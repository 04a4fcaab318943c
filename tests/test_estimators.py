import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import gampkit as gk

NAMES = "linear", "spectral", "combined", "bayes"


@pytest.mark.parametrize(
    ("link", "noise", "delta", "options"),
    [
        ("max(g, -0.4*g)", 0.2, 4, {"prior": "binary:0.3"}),
        ("max(g, -0.4*g)", 0.2, 4, {"prior": "sparse:0.1", "t_linear": "joint"}),
        ("max(g, -0.4*g)", 0.2, 0.3, {}),  # below the threshold, and delta < 1
        ("abs(g)", 0, 3, {}),  # even: known up to sign
        ("g**2", 0.2, 3, {"prior": "binary:0.3"}),  # even: the prior gives the sign
        ("sign(g)", 0, 2, {}),  # no spectral estimator
        ("max(g, 0)", 0, 4, {"t_linear": "where(y < 1, y, -0.3)"}),  # q < 0
        ("g**3 - 2*g + g**2", 0.7, 4, {"t_linear": "min(y, 1)"}),  # theta* < 0
        ("0.3*g + g**2", 0.2, 6, {"t_linear": "-y", "t_spectral": "min(y, 3.5)"}),
    ],
)
def test_trials_meet_the_theory(link, noise, delta, options):
    table = gk.sweep(gk.LinkChannel(link, noise), delta, d=5000, trials=5, n_jobs=1, **options)
    assert table.converged.all()
    for name, rows in table.groupby("estimator"):
        slack = 0.1 if name == "spectral" and delta < 1 else 0.025  # about five standard errors
        assert rows.overlap.mean() == pytest.approx(rows.predicted.mean(), abs=slack), name


def test_the_edge_cases_are_what_they_claim():
    assert gk.predict(gk.LinkChannel("max(g, 0)"), 4, t_linear="where(y < 1, y, -0.3)").q < 0
    assert gk.predict(gk.LinkChannel("g**3 - 2*g + g**2", 0.7), 4, t_linear="min(y, 1)").theta < 0


@pytest.mark.parametrize("channel", [gk.BernoulliChannel("sigmoid(4*g - 3)"), gk.PoissonChannel("exp(g)")])
def test_discrete_channels_meet_the_theory(channel):
    table = gk.sweep(channel, 8, d=3000, trials=4, n_jobs=1, estimators=["linear", "combined"])
    assert (table.overlap - table.predicted).abs().max() < 0.03


def test_missing_estimators_are_zero_vectors():
    for link, missing in ("abs(g)", "linear"), ("sign(g)", "spectral"):
        channel = gk.LinkChannel(link)
        data = gk.simulate(channel, d=100, delta=4, rng=0)
        fit = gk.estimate(data.A, data.y, channel)
        assert not getattr(fit, missing).any()
        assert fit.combined @ fit.combined == pytest.approx(100)
        assert ("up to sign" in repr(fit)) == (missing == "linear")
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.linear = 0


@pytest.mark.parametrize("delta", [0.5, 2, 6])
@pytest.mark.parametrize(
    "t_spectral",
    [
        lambda y: np.minimum(y, 3),
        lambda y: 1 - 1 / y,  # a spectrum up to a million times wider than its gap
        lambda y: np.where(y < 1e-3, -3000, y > 1.5),  # far outliers, which Lanczos finds first
        lambda y: 1e-30 * np.tanh(y - 1),
    ],
)
@pytest.mark.parametrize("tol", [2e-3, 1e-7])
def test_the_spectral_estimator_is_the_top_eigenvector(delta, t_spectral, tol):
    data = gk.simulate(gk.LinkChannel("g**2"), d=250, delta=delta, rng=1)
    weights = t_spectral(data.y)
    values, vectors = np.linalg.eigh((data.A.T * weights) @ data.A)
    top = gk.spectral_estimator(data.A, weights, tol=tol)
    exact = vectors[:, -1] * np.sign(vectors[:, -1] @ top.vector)
    assert top.converged
    assert np.linalg.norm(top.vector / np.sqrt(250) - exact) < tol
    assert top.eigenvalue / values[-1] == pytest.approx(1, rel=1e-3)
    assert np.array_equal(top.vector, gk.spectral_estimator(data.A, weights, tol=tol).vector)


@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (1, 4), (3, 2), (2, 7)])
def test_tiny_matrices(shape, channel):
    A = np.random.default_rng(0).standard_normal(shape)
    weights = np.arange(1.0, shape[0] + 1)
    exact = np.linalg.eigh((A.T * weights) @ A)[1][:, -1]
    assert abs(gk.overlap(gk.spectral_estimator(A, weights).vector, exact)) == pytest.approx(1)
    assert np.isfinite(gk.estimate(A, weights / 4, channel).combined).all()


@given(st.floats(-9, -1), st.integers(2, 5), st.sampled_from([2e-3, 1e-7]), st.integers(0, 99))
def test_the_promise_of_tol_holds_when_the_top_eigenvalues_nearly_tie(log_gap, tied, tol, seed):
    weights = np.r_[2 - 10**log_gap * np.arange(tied), np.random.default_rng(seed).random(500 - tied)]
    top = gk.spectral_estimator(np.eye(500), weights, tol=tol)
    v, gap = top.vector / np.sqrt(500), top.eigenvalue - top.second_eigenvalue
    assert top.converged and top.eigenvalue == pytest.approx(2, abs=tied * 10**log_gap + 1e-6)
    assert np.linalg.norm((weights - top.eigenvalue) * v) <= tol * gap
    assert np.linalg.norm(v[np.abs(weights - top.eigenvalue) >= gap]) <= tol


def test_a_solver_that_stops_short_says_so(data):
    with pytest.warns(gk.ConvergenceWarning, match="did not converge"):
        assert not gk.spectral_estimator(data.A, np.tanh(data.y), max_steps=3).converged


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "lists": lambda A, y: (A.tolist(), y.tolist()),
    "column": lambda A, y: (A, y[:, None]),
    "row": lambda A, y: (A, y[None]),
    "pandas": lambda A, y: (pd.DataFrame(A), pd.Series(y, dtype="Float64")),
    "frame": lambda A, y: (A, pd.DataFrame(y)),
    "float32": lambda A, y: (A.astype("f4"), y.astype("f4")),
    "big-endian": lambda A, y: (A.astype(">f8"), y.astype(">f8")),
    "fortran": lambda A, y: (np.asfortranarray(A), y),
    "strided": lambda A, y: (A.repeat(2, axis=1)[:, ::2], y.repeat(2)[::2]),
    "read-only": lambda A, y: (read_only(A), read_only(y)),
    "sparse": lambda A, y: (sparse.coo_matrix(A), sparse.csc_array(y[:, None])),
    "operator": lambda A, y: (LinearOperator(A.shape, lambda v: A @ v, lambda u: A.T @ u), y),
    "variance 1": lambda A, y: (A * np.sqrt(A.shape[1]), y),
    "variance 1/n": lambda A, y: (A / 2, y),
    "tiny": lambda A, y: (A * 1e-25, y),
    "huge float32": lambda A, y: ((A * 1e8).astype("f4"), y),
}


@pytest.mark.parametrize("form", [*FORMS, "memory-mapped"])
def test_arrays_as_people_bring_them(form, data, channel, tmp_path):
    before = data.A.copy(), data.y.copy()
    if form in FORMS:
        A, y = FORMS[form](data.A, data.y)
    else:
        np.save(tmp_path / "A.npy", data.A)
        A, y = np.load(tmp_path / "A.npy", mmap_mode="r"), data.y
    clean, fit = gk.estimate(data.A, data.y, channel), gk.estimate(A, y, channel)
    for name in NAMES:
        np.testing.assert_allclose(getattr(fit, name), getattr(clean, name), atol=5e-3)
    refined = gk.bayes_gamp(A, y, channel)
    assert gk.overlap(refined.x, gk.bayes_gamp(data.A, data.y, channel).x) > 1 - 1e-5
    assert np.array_equal(before[0], data.A) and np.array_equal(before[1], data.y)


def test_integers_and_booleans():
    rng, channel = np.random.default_rng(0), gk.BernoulliChannel("sigmoid(3*g)")
    A = rng.choice(np.array([-1, 1], "i1"), (600, 200))
    y = channel.sample(A @ rng.choice([-1.0, 1.0], 200) / np.sqrt(200), rng)
    expected = gk.estimate(A.astype(float), y, channel).combined
    np.testing.assert_allclose(gk.estimate(A, y.astype(bool), channel).combined, expected)


def test_an_atom_is_still_an_atom_in_float32():
    channel = gk.LinkChannel("max(g, 0.3)")
    data = gk.simulate(channel, d=200, delta=4, rng=0)
    fits = [gk.estimate(data.A, y, channel).linear for y in (data.y, data.y.astype("f4"))]
    np.testing.assert_allclose(*fits, atol=1e-5)


def with_entry(array, value):
    array = array.astype(type(value))
    array.flat[7] = value
    return array


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda A, y: (A.T, y), "transposed"),
        (lambda A, y: (A[0], y), "n x d"),
        (lambda A, y: (A, y.reshape(2, -1)), "one row or one column"),
        (lambda A, y: (A, with_entry(y, np.nan)), "NaN or infinity at index 7"),
        (lambda A, y: (with_entry(A, np.nan), y), "A has NaN"),
        (lambda A, y: (with_entry(A, 1j), y), "complex"),
        (lambda A, y: (aslinearoperator(A + 0j), y), "complex"),
        (lambda A, y: (A, with_entry(y, 1j)), "complex"),
        (lambda A, y: (A, y.astype(str)), "must hold numbers"),
        (lambda A, y: (A, np.ma.masked_greater(y, 2)), "masked"),
        (lambda A, y: (LinearOperator(A.shape, lambda v: A @ v), y), "rmatvec"),
        (lambda A, y: (0 * A, y), "all zero"),
    ],
)
def test_bad_arrays_are_refused(spoil, cause, check, data, channel):
    with pytest.raises(ValueError, match=cause):
        gk.estimate(*spoil(data.A, data.y), channel, check=check)


@pytest.mark.parametrize("estimator", [gk.linear_estimator, gk.spectral_estimator])
def test_zero_weights_are_refused(estimator, data):
    with pytest.raises(ValueError, match="all zero"):
        estimator(data.A, 0 * data.y)
