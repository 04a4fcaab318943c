import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import gampkit as gk
from gampkit.model.lazy_orthogonal import LazyOrthogonal
from gampkit.model.posterior import FAST
from gampkit.model.straight import cut_normal, is_straight
from gampkit.numerics import machine
from gampkit.numerics.rows import Basis


@given(st.integers(1, 12), st.integers(1, 12), st.lists(st.booleans(), max_size=30), st.integers(0, 99))
def test_the_lazy_design_is_one_matrix(n, d, sides, seed):
    rng = np.random.default_rng(seed)
    A = gk.LazyGaussian(n, d, seed + 1, float)
    questions = [rng.standard_normal(d if right else n) for right in sides]
    answers = [A @ q if right else A.T @ q for right, q in zip(sides, questions, strict=True)]
    whole = A @ np.eye(d)
    np.testing.assert_allclose(A.T @ np.eye(n), whole.T, atol=1e-11)
    for right, question, answer in zip(sides, questions, answers, strict=True):
        np.testing.assert_allclose(answer, (whole if right else whole.T) @ question, atol=1e-11)


@given(
    st.integers(1, 12),
    st.integers(1, 12),
    st.lists(st.booleans(), max_size=30),
    st.sampled_from([float, complex]),
)
def test_the_lazy_orthogonal_design_is_one_orthogonal_matrix(n, d, sides, dtype):
    rng = np.random.default_rng(0)
    A = LazyOrthogonal(n, d, rng, dtype)
    questions = [rng.standard_normal(d if right else n) for right in sides]
    answers = [(A if right else A.H) @ q for right, q in zip(sides, questions, strict=True)]
    whole = A @ np.eye(d)
    np.testing.assert_allclose(np.linalg.svd(whole, compute_uv=False) ** 2, max(n / d, 1))
    for right, question, answer in zip(sides, questions, answers, strict=True):
        np.testing.assert_allclose(answer, (whole if right else whole.conj().T) @ question, atol=1e-11)


@pytest.mark.parametrize("new_share", [1e-4, 0.1, 0.72, 0.9])
@pytest.mark.parametrize("reach", [1, 4, 5, 400])
def test_a_basis_stays_orthonormal_wherever_its_vectors_lean(new_share, reach):
    """Each vector leans on the latest `reach` rows. Rounding must not grow from one row to the next."""
    rng, basis, rows = np.random.default_rng(0), Basis(3000, np.float32), np.zeros((0, 3000))
    for _ in range(300):
        old, new = rows[-reach:].sum(axis=0), rng.standard_normal(3000)
        vector = new_share * new / np.linalg.norm(new)
        vector = (vector + np.sqrt(1 - new_share**2) * old / (np.linalg.norm(old) or 1)).astype(np.float32)
        remainder = basis.project_out(vector).remainder
        basis.append(vector / remainder)
        rows = np.vstack(basis.blocks)
    np.testing.assert_allclose(rows.astype(float) @ rows.T, np.eye(300), atol=2e-6)


def test_the_lazy_design_stays_consistent_under_a_converging_iteration():
    A, v = gk.LazyGaussian(900, 300, 0), np.ones(300)
    first = A @ v
    for _ in range(600):
        v = A.T @ (A @ v)
        v /= np.linalg.norm(v)
    np.testing.assert_allclose(A @ np.ones(300), first, atol=1e-4)
    assert np.linalg.norm(A @ v) == pytest.approx(np.linalg.norm(A @ np.eye(300), 2), rel=1e-3)


def test_adaptive_questions_leave_the_entries_gaussian():
    A, v = gk.LazyGaussian(200, 100, 1, float), np.ones(100)
    for _ in range(20):
        v = np.tanh(A.T @ np.abs(A @ v))
    assert stats.kstest(10 * (A @ np.eye(100)).ravel(), "norm").pvalue > 1e-3


def test_float32_entries_are_gaussian_into_the_tails():
    column = gk.LazyGaussian(4_000_001, 1, 0) @ np.ones(1)
    assert stats.kstest(column, "norm").pvalue > 1e-3
    assert stats.binomtest(int((np.abs(column) > 4).sum()), column.size, 2 * stats.norm.sf(4)).pvalue > 1e-3


def test_lazy_and_dense_results_have_one_law(channel):
    tables = [gk.sweep(channel, 2, d=40, trials=400, seed=k, lazy=bool(k), n_jobs=1) for k in (0, 1)]
    for name in "linear", "spectral", "combined":
        assert stats.ks_2samp(*(t.overlap[t.estimator == name] for t in tables)).pvalue > 1e-3


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
@pytest.mark.parametrize(("n", "d"), [(3, 9), (9, 3), (12, 12), (900, 400)])
def test_an_eigen_solve_leaves_the_one_lazy_matrix_whose_eigenvector_it_found(n, d, dtype):
    rng, A = np.random.default_rng(0), gk.LazyGaussian(n, d, 1, dtype)
    weights, earlier = rng.uniform(-1, 1, (2, n)) + (np.arange(n) == 0) * 9, A.H @ np.ones(n)
    if n > d:  # so that every eigenvalue is negative, and a stray null direction would win
        weights[1] = -np.exp(3 * rng.random(n))
    tops = [gk.spectral_estimator(A, each, tol=1e-4) for each in weights]
    last = A @ tops[1].vector
    A @ np.ones(d)
    entries = (A.H @ np.eye(n)).conj().T
    np.testing.assert_allclose(A @ np.eye(d), entries, atol=1e-4)
    np.testing.assert_allclose(entries.sum(axis=0).conj(), earlier, atol=1e-4)
    np.testing.assert_allclose(entries @ tops[1].vector, last, atol=1e-4)
    assert d * np.mean(abs(entries) ** 2) == pytest.approx(1, abs=6 / np.sqrt(n * d))
    for top, each in zip(tops, weights, strict=True):
        values, vectors = np.linalg.eigh((entries.conj().T * each) @ entries)
        assert top.eigenvalue == pytest.approx(values[-1], rel=1e-4)
        assert abs(gk.overlap(top.vector, vectors[:, -1])) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("design", ["gaussian", "complex"])
@pytest.mark.filterwarnings("ignore::gampkit.ConvergenceWarning")
def test_an_eigen_solve_and_the_products_after_it_have_the_law_of_a_stored_matrix(design):
    def statistics(seed, lazy):
        data = gk.simulate(
            gk.LinkChannel("abs(g)"), d=24, delta=1.5, rng=[seed, lazy], lazy=lazy, design=design
        )
        top = gk.spectral_estimator(data.A, np.tanh(data.y - 1), max_steps=4)
        later = data.A.conj().T @ (data.y * (data.A @ abs(top.vector)))
        return (
            top.eigenvalue,
            abs(top.vector[0]),
            abs(np.vdot(data.x, top.vector)),
            later[0].real,
            np.linalg.norm(later),
        )

    stored, lazy = (np.array([statistics(seed, lazy) for seed in range(600)]) for lazy in (False, True))
    assert stats.ks_2samp(stored, lazy).pvalue.min() > 1e-4


@pytest.mark.parametrize("design", ["gaussian", "orthogonal", "complex"])
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("run", [gk.estimate, gk.bayes_gamp])
def test_a_design_is_freed_as_soon_as_it_is_dropped(run, lazy, design):
    """A cycle of references would keep gigabytes of one trial alive during the next."""
    channel = gk.LinkChannel("abs(g)", 0.1)
    gc.disable()
    try:
        data = gk.simulate(channel, d=100, delta=6, rng=0, lazy=lazy, design=design)
        result, design = run(data.A, data.y, channel), weakref.ref(data.A)
        del data
        assert result.converged and design() is None
    finally:
        gc.enable()


def test_the_lazy_design_keeps_to_its_memory_limit(channel, monkeypatch):
    data = gk.simulate(channel, d=1000, delta=1, rng=0, lazy=True)
    monkeypatch.setattr(machine, "lazy_memory", lambda: 30 * 2000 * 4)
    with pytest.warns(gk.ConvergenceWarning, match="memory limit"):
        assert not gk.estimate(data.A, data.y, channel).converged
    with pytest.warns(gk.ConvergenceWarning, match="memory limit"):
        assert not gk.bayes_gamp(data.A, data.y, channel).converged
    with pytest.raises(MemoryError, match="limit"):
        data.A @ np.eye(1000)


def test_simulate_follows_the_model(channel):
    data = gk.simulate(channel, d=1e3, delta=2.5, prior=gk.Prior.sparse(0.2), rng=0)
    assert data.A.shape == (2500, 1000)
    assert data.x @ data.x == pytest.approx(1000)
    assert np.mean(data.x != 0) == pytest.approx(0.2, abs=0.05)
    assert np.std(data.y - channel.link(data.A @ data.x)) == pytest.approx(0.2, rel=0.06)
    assert gk.simulate(channel, d=10, delta=1, lazy=True).A.dtype == np.float32


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"d": 100, "delta": 0}, ValueError, "delta must be positive"),
        ({"d": 100, "delta": np.nan}, ValueError, "finite"),
        ({"d": 10.5, "delta": 1}, ValueError, "whole"),
        ({"d": 10, "delta": 0.01}, ValueError, "no measurement"),
        ({"d": 10**6, "delta": 4}, MemoryError, "lazy=True"),
        ({"d": 10**12, "delta": 4, "lazy": True}, MemoryError, "even a lazy"),
        ({"d": 10, "delta": 1, "prior": "laplace"}, ValueError, "binary:0.3"),
    ],
)
def test_simulate_refuses(channel, options, error, cause):
    with pytest.raises(error, match=cause):
        gk.simulate(channel, **options)


def test_channels_refuse_impossible_links_and_labels():
    for make, cause in [
        (lambda: gk.BernoulliChannel("g"), "probability"),
        (lambda: gk.PoissonChannel("g"), "not negative"),
        (lambda: gk.LinkChannel("g", -1), "negative"),
        (lambda: gk.BernoulliChannel("sigmoid(g)").read([1, -1]), "labels 0 and 1"),
        (lambda: gk.PoissonChannel("exp(g)").read([0.5]), "counts"),
        (lambda: gk.Prior([0, 0], [1, 2], [0, 0]), "all zero"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make()


@given(st.floats(0.1, 3), st.floats(0.05, 2), st.sampled_from(["binary:0.3", "sparse:0.1", "gaussian"]))
def test_the_slope_of_the_posterior_mean_is_its_variance(mu, sigma2, name):
    prior, v = gk.predict(gk.LinkChannel("g"), 1, prior=name).prior, np.linspace(-3, 3, 13)
    slope = (prior.posterior(v + 1e-6, mu, sigma2)[1] - prior.posterior(v - 1e-6, mu, sigma2)[1]) / 2e-6
    np.testing.assert_allclose(slope, prior.posterior(v, mu, sigma2)[2] * mu / sigma2, atol=1e-6)


@pytest.mark.parametrize(
    ("channel", "likelihood"),
    [
        (gk.LinkChannel("where(g < 0.5, g**2, 2 - g)", 0.3), lambda y, f: stats.norm.pdf(y, f, 0.3)),
        (gk.LinkChannel("where(abs(g) < 1, g, 2)", 0.3), lambda y, f: stats.norm.pdf(y, f, 0.3)),
        (gk.BernoulliChannel("sigmoid(4*g - 1)"), stats.bernoulli.pmf),
        (gk.PoissonChannel("30*abs(g - 0.5)"), stats.poisson.pmf),
        (gk.LinkChannel("g^7", 0.1), lambda y, f: stats.norm.pdf(y, f, 0.1)),
        (gk.LinkChannel("g^2", noise="cauchy:0.05"), lambda y, f: stats.cauchy.pdf(y, f, 0.05)),
        (gk.LinkChannel("abs(g)", noise="laplace:0.1"), lambda y, f: stats.laplace.pdf(y, f, 0.1)),
    ],
)
@pytest.mark.parametrize("nu", [0.8, 0.01, 1e-6])
def test_the_posterior_of_g_against_a_plain_sum(channel, likelihood, nu):
    rng = np.random.default_rng(0)
    p = rng.standard_normal(20) * np.sqrt(1 - nu)
    y = channel.sample(p + np.sqrt(nu) * rng.standard_normal(20), rng)
    w = np.linspace(-8, 8, 80_001)[:, None]
    mass = stats.norm.pdf(w) * likelihood(y, channel.link(p + np.sqrt(nu) * w))
    mean = (mass * w).sum(axis=0) / mass.sum(axis=0)
    _, shift, variance = channel.posterior(y, FAST)(p, nu)
    np.testing.assert_allclose(shift / np.sqrt(nu), mean, atol=1e-3)
    np.testing.assert_allclose(
        variance / nu, (mass * w**2).sum(axis=0) / mass.sum(axis=0) - mean**2, atol=1e-3
    )


@given(st.floats(-60, 12), st.floats(0.01, 30), st.sampled_from([-1, 1]))
def test_a_cut_normal_against_a_gauss_rule(lo, width, side):
    lo, hi = sorted([side * lo, side * (lo + width)])
    z, weights = np.polynomial.legendre.leggauss(400)
    z = lo + width * (1 + z) / 2
    logs = stats.norm.logpdf(z) + np.log(weights * width / 2)
    shares = special.softmax(logs)
    expected = special.logsumexp(logs), shares @ z, shares @ (z - shares @ z) ** 2
    np.testing.assert_allclose(np.ravel(cut_normal(np.array([lo]), np.array([hi]))), expected, atol=1e-8)


@pytest.mark.parametrize("link", ["g", "max(g, -0.4*g)", "sign(g)", "clip(3*g, -1, 2) + 100"])
@given(st.floats(-3, 0.5), st.floats(-12, 0))
def test_the_closed_form_for_straight_pieces_is_what_the_windows_give(link, log_std, log_nu):
    channel, nu, rng = gk.LinkChannel(link, 10**log_std), 10**log_nu, np.random.default_rng(0)
    p = rng.standard_normal(300) * np.sqrt(1 - nu)
    closed = channel.posterior(channel.sample(p + np.sqrt(nu) * rng.standard_normal(300), rng))
    units = np.array([[1], [np.sqrt(nu)], [nu]])
    np.testing.assert_allclose(closed(p, nu) / units, closed.find_windows()(p, nu) / units, atol=1e-6)


@pytest.mark.parametrize("link", ["g + 1e-7*g^2", "abs(g) + 1e-6*sin(g)", "floor(g)", "g + 1e12"])
def test_a_link_that_is_only_nearly_straight_gets_no_closed_form(link):
    assert not is_straight(gk.LinkChannel(link).link, std=0.1)


def test_an_outlier_pulls_no_harder_than_its_likelihood_says():
    _, shift, _ = gk.LinkChannel("g", 0.1).posterior(np.array([2.0]), FAST)(np.zeros(1), 1e-6)
    assert shift[0] == pytest.approx(2 * 1e-6 / (1e-6 + 0.01), rel=1e-4)


@pytest.mark.parametrize("link", ["g**3", "sqrt(abs(g - 0.3))", "exp(-g**2)", "sin(2*g)"])
def test_noise_free_preimages_are_exact(link):
    channel, g = gk.LinkChannel(link), np.r_[np.linspace(-3, 3, 50), 1e-4, -2e-3]
    assert np.abs(channel.posterior(channel.link(g))(g, 1e-14)[1]).max() < 1e-9
