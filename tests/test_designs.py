"""Orthogonal and complex designs: their limits, their lazy forms, and how they are recognised."""

import numpy as np
import pytest
from scipy import fft, special, stats
from scipy.sparse.linalg import LinearOperator
from speckle import Speckle

import gampkit as gk
from gampkit.algorithms.outliers import far_rows
from gampkit.model.field import COMPLEX
from gampkit.model.posterior import FAST

DESIGNS = "gaussian", "orthogonal", "complex", "unitary"
LEANING, MAGNITUDE = gk.LinkChannel("max(g, -0.4*g)", 0.2), gk.LinkChannel("abs(g)", 0.2)


def measured_by(A, x, channel):
    G = A @ x
    return A, channel.sample(G / np.sqrt(np.mean(abs(G) ** 2)), 1), channel


# From a brute-force quadrature made apart from this package, good to 1e-5.
@pytest.mark.parametrize(
    ("channel", "design", "delta", "expected"),
    [
        (LEANING, "orthogonal", 1.5, [0.703555, 0, 0, 0.703555, 1.905201]),
        (LEANING, "orthogonal", 3, [0.813755, 0.736716, 0.724144, 0.84137, 1.905201]),
        (LEANING, "orthogonal", 5, [0.875016, 0.897573, 0.84464, 0.92375, 1.905201]),
        (MAGNITUDE, "orthogonal", 2, [0, 0.719136, 0, 0.719136, 1.540729]),
        (MAGNITUDE, "complex", 3, [0, 0.701744, 0, 0.701744, 1.163011]),
        (MAGNITUDE, "unitary", 3, [0, 0.666278, 0, 0.666278, 2.163011]),
    ],
)
def test_limits_against_brute_force(channel, design, delta, expected):
    limit, threshold = (
        gk.predict(channel, delta, design=design),
        gk.spectral_threshold(channel, design=design),
    )
    assert [limit.linear, limit.spectral, limit.q, limit.combined, threshold] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(
    ("design", "expected"), [*zip(DESIGNS, [(0.5, 1.128), (1.5, 1.584), (1, 2.027), (2, 2.264)], strict=True)]
)
def test_the_thresholds_of_phase_retrieval(design, expected):
    channel = gk.LinkChannel("abs(g)")
    found = gk.spectral_threshold(channel, design=design), gk.recovery_threshold(channel, design=design)
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_square_orthogonal_design_has_nothing_to_add_to_the_linear_estimate():
    limit = gk.predict(LEANING, 1, design="orthogonal")
    assert gk.bayes_state_evolution(LEANING, 1, design="orthogonal").overlap[-1] == pytest.approx(
        limit.linear, abs=1e-5
    )


@pytest.mark.parametrize("channel", [MAGNITUDE, gk.PoissonChannel("3*g^2"), Speckle("0.1 + g^2")], ids=str)
def test_the_complex_posterior_against_a_sum_over_the_plane(channel):
    y, p, nu = np.array([0.0, 1, 2]), np.array([0.1, 1.3, 0.6]), 0.3
    side = np.linspace(-4, 4, 801)
    G = (side[:, None] + 1j * side).reshape(-1, 1)
    logs = channel.log_likelihood(y, channel.link(abs(G))) - abs(G - p) ** 2 / nu
    weights = special.softmax(logs, axis=0)
    mean = (weights * G).sum(axis=0)
    found = channel.over(COMPLEX).posterior(y)(p, nu)
    np.testing.assert_allclose(found.mean, mean.real - p, atol=1e-4)
    np.testing.assert_allclose(found.variance, (weights * abs(G - mean) ** 2).sum(axis=0), atol=1e-4)


@pytest.mark.parametrize(
    "channel", [gk.PoissonChannel("2*g^2"), gk.BernoulliChannel("sigmoid(9*g)")], ids=str
)
def test_many_rows_of_counts_get_the_posterior_that_few_do(channel):
    rng = np.random.default_rng(0)
    p = 0.8 * rng.standard_normal(100_000)
    y = channel.sample(p + 0.6 * rng.standard_normal(p.size), rng)
    many, few = channel.posterior(y, FAST)(p, 0.36), channel.posterior(y[:200], FAST)(p[:200], 0.36)
    assert 0 < np.abs(np.array(many)[:, :200] - few).max() < 1e-3


@pytest.mark.parametrize("delta", [0.5, 2])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_lazy_design_has_the_law_of_a_stored_one(design, delta):
    def statistics(seed, lazy):
        """Of products whose vectors depend on earlier ones."""
        data = gk.simulate(MAGNITUDE, d=8, delta=delta, rng=[seed, lazy], lazy=lazy, design=design)
        v = data.A.conj().T @ (data.y * (data.A @ np.ones(8)))
        u = data.A @ (v * abs(v))
        w = data.A.conj().T @ np.sign(u)
        return v[0].real, np.linalg.norm(u), abs(np.vdot(data.x, v)), np.vdot(w, v).real, (w[1] * v[2]).real

    stored, lazy = (np.array([statistics(seed, lazy) for seed in range(600)]) for lazy in (False, True))
    assert stats.ks_2samp(stored, lazy).pvalue.min() > 1e-4


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("delta", [0.5, 3])
@pytest.mark.parametrize("design", ["orthogonal", "unitary"])
def test_an_orthogonal_design_is_orthogonal(design, delta, lazy):
    A = gk.simulate(MAGNITUDE, d=10, delta=delta, rng=0, lazy=lazy, dtype=float, design=design).A
    entries = A @ np.eye(10)
    np.testing.assert_allclose(np.linalg.svd(entries, compute_uv=False) ** 2, max(delta, 1))
    np.testing.assert_allclose(A.conj().T @ np.eye(A.shape[0]), entries.conj().T, atol=1e-10)


@pytest.mark.parametrize(
    ("channel", "design", "prior"),
    [
        (LEANING, "orthogonal", "binary:0.3"),
        (gk.BernoulliChannel("sigmoid(3*g)"), "orthogonal", "sparse:0.3"),
        (gk.PoissonChannel("5*g^2"), "complex", "sparse:0.3"),
        (gk.PoissonChannel("5*g^2"), "unitary", None),
        (gk.BernoulliChannel("sigmoid(8*(abs(g) - 1))"), "complex", None),
        (gk.LinkChannel("g^2", noise="laplace:0.1"), "unitary", None),
        (gk.MixtureChannel([(0.9, MAGNITUDE), (0.1, gk.LinkChannel("0", 3))]), "complex", None),
        (Speckle("0.01 + g^4"), "complex", None),
    ],
    ids=str,
)
def test_the_design_is_recognised_at_any_scale_and_meets_its_theory(channel, design, prior):
    data = gk.simulate(channel, d=400, delta=7, prior=prior, rng=0, design=design)
    fit, refined = (run(37 * data.A, data.y, channel, prior=prior) for run in (gk.estimate, gk.bayes_gamp))
    final = gk.bayes_state_evolution(channel, 7, prior=prior, design=design).overlap[-1]
    assert fit.prediction.design == refined.prediction.design == design and refined.converged
    for estimate, measured, predicted in (
        (fit.combined, fit.measured.combined, fit.prediction.combined),
        (refined.x, refined.measured, final),
    ):
        found = gk.overlap(estimate, data.x)
        assert found == pytest.approx(predicted, abs=0.04)
        assert found == pytest.approx(measured.value, abs=4 * measured.error)


@pytest.mark.parametrize("design", DESIGNS[1:])
def test_errors_are_calibrated_and_intervals_or_discs_cover(design):
    scores, covered = [], []
    for seed in range(12):
        data = gk.simulate(MAGNITUDE, d=200, delta=5, rng=seed, design=design)
        fit, refined = gk.estimate(data.A, data.y, MAGNITUDE), gk.bayes_gamp(data.A, data.y, MAGNITUDE)
        for result, estimate, measured in (
            (fit, fit.combined, fit.measured.combined),
            (refined, refined.x, refined.measured),
        ):
            x, (a, b) = data.x * np.sign(np.vdot(data.x, estimate)), result.interval(0.9)
            scores.append((measured.value - gk.overlap(estimate, x)) / measured.error)
            covered.append(abs(x - a) < b if np.iscomplexobj(x) else (a < x) & (x < b))
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.5 and np.mean(covered) == pytest.approx(
        0.9, abs=0.02
    )


def test_columns_that_were_centred_and_then_whitened_lose_nothing():
    rng, n, d = np.random.default_rng(0), 60_000, 20_000
    rows, columns, x = rng.permutation(n), 1 + rng.permutation(n - 1)[:d], rng.standard_normal(d)
    A = LinearOperator(  # some columns of a cosine transform, but not the constant one
        (n, d),
        lambda v: fft.idct(np.bincount(columns, v.ravel(), n), norm="ortho")[rows],
        lambda u: fft.dct(np.bincount(rows, u.ravel()), norm="ortho")[columns],
        dtype=float,
    )
    fit = gk.estimate(*measured_by(A, x, LEANING))
    assert fit.prediction.design == "orthogonal"
    assert gk.overlap(fit.spectral, x) == pytest.approx(0.737, abs=0.03)  # 0.63, with no mean row put back


@pytest.mark.parametrize("delta", [0.6, 0.95, 1, 1.05, 1.5])
def test_a_nearly_square_orthogonal_design_settles_at_once_on_a_linear_model(delta):
    channel = gk.LinkChannel("g", 0.1)
    data = gk.simulate(channel, d=300, delta=delta, rng=0, design="orthogonal")
    fit = gk.bayes_gamp(data.A, data.y, channel)
    ridge = np.linalg.solve(data.A.T @ data.A + 0.01 * np.eye(300), data.A.T @ data.y)
    assert fit.converged and len(fit.history.update) < 6
    np.testing.assert_allclose(fit.x, ridge, atol=1e-3)


def test_compressed_sensing_with_a_users_own_transform():
    rng, d, channel = np.random.default_rng(0), 4000, gk.LinkChannel("g", 0.1)
    rows, x = rng.permutation(d)[: d // 2], gk.Prior.sparse(0.1).sample(d, rng)
    A = LinearOperator(
        (d // 2, d),
        lambda v: fft.dct(v.ravel(), norm="ortho")[rows],
        lambda u: fft.idct(np.bincount(rows, u.ravel(), d), norm="ortho"),
        dtype=float,
    )
    fit = gk.bayes_gamp(*measured_by(A, x, channel), prior="sparse:0.1")
    final = gk.bayes_state_evolution(channel, 0.5, prior="sparse:0.1", design="orthogonal").overlap[-1]
    assert fit.prediction.design == "orthogonal" and gk.overlap(fit.x, x) == pytest.approx(final, abs=1e-3)
    assert np.isnan(fit.measured).all() and "nothing can be measured" in repr(fit)
    with pytest.raises(ValueError, match="no row is left over"):
        fit.interval()


def test_coded_diffraction_is_unitary_and_gives_a_real_image_back():
    A = gk.CodedDiffraction((20, 24), masks=3, rng=0)
    image = np.add.outer(np.arange(20), np.arange(24) % 7).ravel()
    entries = A @ np.eye(480)
    np.testing.assert_allclose(entries.conj().T @ entries, 3 * np.eye(480), atol=1e-12)
    np.testing.assert_allclose(A.H @ np.eye(1440)[:, :5], entries[:5].conj().T, atol=1e-12)
    assert gk.overlap(gk.bayes_gamp(*measured_by(A, image, gk.LinkChannel("g^2"))).x, image) ** 2 > 1 - 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_two_point_sources_behind_masks_are_refused_but_not_behind_a_random_matrix(seed):
    x = np.isin(np.arange(256), np.random.default_rng(seed).permutation(256)[:2]) * 1.0
    with pytest.raises(gk.MisfitError, match="rests on a few entries|not Gaussian"):
        gk.bayes_gamp(*measured_by(gk.CodedDiffraction((16, 16), 4, seed), x, MAGNITUDE))
    A = gk.simulate(MAGNITUDE, d=256, delta=4, rng=seed, design="unitary").A
    assert gk.overlap(gk.estimate(*measured_by(A, x, MAGNITUDE)).combined, x) > 0.7


def test_a_slip_in_a_users_own_operator_is_named():
    A = gk.CodedDiffraction(256, 4, rng=0)
    y = MAGNITUDE.sample(A @ np.ones(256), 0)
    with pytest.raises(gk.MisfitError, match="not the adjoint of matvec, but gives 0.00391 times"):
        gk.estimate(LinearOperator(A.shape, A.matvec, lambda u: A.rmatvec(u) / 256), y, MAGNITUDE)
    with pytest.raises(ValueError, match="dtype=complex"):
        gk.estimate(LinearOperator(A.shape, A.matvec, A.rmatvec, dtype=float), y, MAGNITUDE)


def test_a_nearly_dark_pixel_is_no_outlier():
    channel = gk.LinkChannel("abs(g)")
    law = gk.predict(channel, 3, design="unitary").preprocessing.law
    assert far_rows(np.array([1e-5, 1, 4.5, -0.1, 8]), law).tolist() == [3, 4]


def with_masks(change):
    A = gk.CodedDiffraction(900, masks=4, rng=0)
    A.masks = change(A.masks)
    return A


@pytest.mark.parametrize(
    ("A", "cause"),
    [
        (fft.fft(np.eye(200), 800, axis=0), "too structured"),
        (np.kron(*[fft.fft(np.eye(14), 28, axis=0)] * 2), "too structured"),
        (fft.dct(np.eye(400), norm="ortho")[1:200], "too structured"),
        (with_masks(lambda masks: masks * np.linspace(0.2, 2, 900)), "uneven or correlated columns"),
        (np.random.default_rng(0).standard_normal((800, 200)) * 1j, "use the real A"),
        (gk.simulate(MAGNITUDE, d=200, delta=4, rng=0, design="complex").A + 0.02, "has a mean"),
    ],
)
def test_a_design_that_is_neither_iid_nor_randomly_orthogonal_is_refused(A, cause):
    x = np.random.default_rng(0).standard_normal(A.shape[1])
    with pytest.raises(gk.MisfitError, match=cause):
        gk.estimate(*measured_by(A, x, MAGNITUDE))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gk.predict(LEANING, 3, design="complex"), "not even"),
        (lambda: gk.estimate(gk.CodedDiffraction(9, 3), np.ones(27), LEANING), "not even"),
        (
            lambda: gk.simulate(MAGNITUDE, d=9, delta=3, prior="binary:0.5", design="unitary"),
            "must be circular",
        ),
        (lambda: gk.sweep(LEANING, 3, estimators="joint", design="orthogonal"), "joint tuning has no theory"),
        (lambda: gk.gamp(gk.CodedDiffraction(9, 3), np.ones(27), max, max, steps=1), "use bayes_gamp"),
        (lambda: gk.recovery_threshold(MAGNITUDE, design="fourier"), "design must be one of"),
    ],
)
def test_what_has_no_theory_gets_a_clear_error(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
