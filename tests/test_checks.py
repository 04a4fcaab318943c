"""Plant a fault, and see the right check go red. The notebooks' tests run all the checks with no fault."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

import gampkit as gk
from gampkit.algorithms import eigenvector, iteration, spectral
from gampkit.companion import checks
from gampkit.companion.checks import models, published
from gampkit.companion.checks.ladder import Case
from gampkit.companion.checks.verdict import Measure
from gampkit.model.design import Design
from gampkit.numerics import eigen
from gampkit.theory import prediction
from gampkit.theory.combination import Weights

LADDER = checks.Ladder([20_000], calibration=1000, trials=32)


@pytest.fixture(autouse=True)
def in_this_process():
    with parallel_config(n_jobs=1):  # workers would not have the fault
        yield


def red(run, model=checks.MODELS[0], by="claim"):
    table = run([checks.Model(*model)], LADDER).dropna(subset="passed")
    return set(table.loc[~table.passed.astype(bool), by])


def spoil_prediction(monkeypatch, change):
    monkeypatch.setattr(models, "predict", lambda *args, **options: change(gk.predict(*args, **options)))


@pytest.mark.parametrize("run", [checks.state_checks, checks.lemma6_checks, checks.theorem_checks])
def test_with_no_fault_all_is_green(run):
    assert red(run) == set()


@pytest.mark.parametrize("model", checks.DESIGN_MODELS[::2], ids=lambda model: model["design"])
def test_the_gaussian_formulas_on_an_orthogonal_design(monkeypatch, model):
    monkeypatch.setattr(Design, "c", lambda self, delta: 0.0)
    table = checks.design_checks([checks.Model(**model)], checks.Ladder([8000], calibration=500, trials=16))
    failed = set(table.claim[~table.passed.fillna(True)])
    assert failed >= {"top eigenvalue of D", "overlap as the data show it"}


def test_no_memory_term(monkeypatch):
    monkeypatch.setattr(gk.PowerMethod, "b", lambda self, t: 0.0)
    assert red(checks.state_checks, by="equation") >= {"(51)", "(52)"}
    with pytest.raises(checks.CheckFailure, match=r"\(71\)"):
        checks.require(checks.identity_checks([checks.Model(*checks.MODELS[0])]))


@pytest.mark.parametrize("model", checks.MODELS)
def test_uncorrelated_noises_fail_every_check_of_their_correlation(monkeypatch, model):
    monkeypatch.setattr(gk.PowerMethod, "noise_correlation", lambda self, t: 0.0)
    table = checks.state_checks([checks.Model(*model)], LADDER).dropna(subset="passed")
    assert table.passed.tolist() == (table.equation != "(156)").tolist()


def test_published_values_pass_and_can_fail(monkeypatch):
    assert checks.published_checks().passed.tolist() == [True] * 10
    monkeypatch.setattr(
        published,
        "recovery_threshold",
        lambda *args, **options: 1.001 * gk.recovery_threshold(*args, **options) + 0.001,
    )
    table = checks.published_checks()
    assert set(table.claim[~table.passed]) == {"recovery threshold"} and (~table.passed).sum() == 3


def test_q_as_if_the_noises_were_independent(monkeypatch):
    spoil_prediction(monkeypatch, lambda limit: replace(limit, q=limit.linear * limit.spectral))
    failed = red(checks.theorem_checks)
    assert "q" in failed and not failed & {"rho_L", "rho_s"}


def test_lambda_star_off_by_five_percent(monkeypatch):
    right = prediction.spectral_limit

    def wrong(*arguments):
        limit = right(*arguments)
        return limit._replace(lambda_star=1.05 * limit.lambda_star)

    monkeypatch.setattr(prediction, "spectral_limit", wrong)
    assert "(103)" in red(checks.lemma6_checks, by="equation")
    table = checks.recursion_checks([checks.Model(*checks.MODELS[0])])
    assert {"(92)", "(93)"} <= set(table.equation[~table.passed])


def test_theta_equal_to_one(monkeypatch):
    spoil_prediction(monkeypatch, lambda limit: replace(limit, weights=Weights(1.0, 1.0)))
    failed = red(checks.theorem_checks, checks.MODELS[2])
    assert "theta*, as an angle" in failed and not failed & {"rho_L", "rho_s", "q"}


def test_a_random_sign(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(eigenvector, "sign_evidence", lambda *args: rng.choice([-1, 1]))
    failed = red(checks.theorem_checks)
    assert failed >= {"rho_s", "best linear combination"} and "rho_L" not in failed


def test_the_wrong_end_of_the_spectrum(monkeypatch):
    def bottom(A, weights, stop, start):
        return eigen.top_eigenpair(A, -weights, stop._replace(max_steps=30), start)

    monkeypatch.setattr(spectral, "top_eigenpair", bottom)
    assert "rho_s" in red(checks.theorem_checks)


def test_a_start_without_its_memory_term_shows_only_in_the_first_steps(monkeypatch):
    right = iteration.first_message
    monkeypatch.setattr(
        iteration, "first_message", lambda start, *rest: right(start._replace(g=0 * start.g), *rest)
    )
    failed = red(checks.bayes_checks, checks.BAYES_MODELS[0])
    assert "error of step 2, combined start" in failed
    assert not any("fixed point" in claim for claim in failed)


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        (lambda d, rng: rng.normal() / np.sqrt(d), True),
        (lambda d, rng: 0.05 + rng.normal() / np.sqrt(d), False),
        (lambda d, rng: rng.normal() if d == 1000 else 0, False),  # scatter must not buy a pass
        (lambda d, rng: np.nan if rng.random() < 0.1 else 0, False),  # nor may a failed trial be dropped
    ],
)
def test_the_rule(error, passes):
    rng = np.random.default_rng(0)

    def trial(case, data):
        yield Measure("claim", "(0)", 0, error(data.x.size, rng))

    table = LADDER.climb(trial, [Case(checks.Model(*checks.MODELS[0]), None)], 1)
    assert pd.isna(table.passed[0]) and table.passed[1] == passes


def test_overlaps_are_held_to_half_a_percent_at_the_top():
    assert LADDER.tolerance(np.array([-1.0, 1.0]), 10**6, is_overlap=True).ceiling == 0.005
