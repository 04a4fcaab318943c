"""The steps of Bayes-optimal GAMP from a start, with what keeps them on course."""

from collections.abc import Iterator
from itertools import count
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from ..model.posterior import FAST
from ..model.support import Sharpness
from ..numerics.matrix import Scaled
from ..numerics.steps import bounded
from ..theory.bayes import EXACT_RECOVERY
from ..theory.prediction import StartLimit
from .combination import Pair
from .control import Damping, Shifted, Stretched
from .message_passing import Belief, Message, Problem, Step, first_message, step
from .spectral import evidence_from_prior

SURE = 20  # log odds of the start's sign, above which no step questions it
OFFSET_STEPS = 3  # of Newton's method
FLIP = -0.1  # log odds at which a run is mirrored; at 0 it could turn back and forth for ever


class Progress(NamedTuple):
    """Where a run stands after a step, for an A with entries of variance 1/d."""

    message: Message
    belief: Belief  # given that message
    step: Step  # from that belief
    offset: float  # of G from A x
    update: float  # the mean square of x's change, as it would be with no damping
    log_odds: float  # that x has the right sign


def progress(A: Scaled, pair: Pair, start: StartLimit) -> Iterator[Progress]:
    """The steps, without end."""
    limit, c = pair.limit, pair.limit.c
    posterior = Shifted(pair.field.by_entry(limit.channel.posterior(pair.y, FAST)))
    edges = limit.channel.sharpness == Sharpness.EDGES
    proposal = message = _first_message(pair, start)
    log_odds = float(logit(pair.sign_probability(start.weights))) if start.rho else 0.0
    sign_in_doubt = log_odds < SURE and not limit.up_to_sign
    prior, damping, x = Stretched(limit.prior), Damping(), np.zeros(A.d)
    for t in count(1):
        prior = prior.refitted(proposal, damping.fraction)
        belief = prior.denoise(proposal)
        bounded(belief.x**2, "x^2", t)  # so that g, which divides by nu, stays inside float32
        update = belief.x - x
        damping = damping.after(t, update)
        message = damping.blend(message, proposal)
        if message is not proposal:
            belief = prior.denoise(message)
        result = step(Problem(A, posterior, c, edges), message, belief)
        x, proposal = belief.x, result.message
        if sign_in_doubt and t > 1:
            log_odds = _sign_evidence(pair, posterior, message, result)
        if pair.design.centred:
            posterior = posterior.refitted(proposal.w, damping.fraction)

        mirror = log_odds < FLIP
        moved = np.inf if mirror else float(update @ update) / A.d
        yield Progress(message, belief, result, offset=posterior.offset, update=moved, log_odds=log_odds)
        if mirror:
            x, message, proposal = -x, message.mirrored(), proposal.mirrored()
            prior, posterior, damping = (
                Stretched(limit.prior),
                Shifted(posterior.posterior),
                Damping(damping.fraction),
            )


def _first_message(pair: Pair, start: StartLimit) -> Message:
    if start.rho == 0:  # nothing is known but the prior
        return Message(np.zeros(pair.A.d), np.zeros(pair.A.n), snr=0.0)
    first = pair.start(start.weights)
    if pair.design.centred:  # the start was made with a mean row, which the steps do without
        first = first._replace(g=first.g - first.g.mean())
    return first_message(first, start.rho, pair.A.delta)


def _sign_evidence(pair: Pair, posterior: Shifted, message: Message, result: Step) -> float:
    """The log odds of a run against its mirror image. Each P is free of its own y, so none is overfitted."""
    rho = sqrt(min(message.snr / (1 + message.snr), 1 - EXACT_RECOVERY))
    evidence = evidence_from_prior(rho * message.v, pair.limit.prior, rho)
    if pair.limit.channel.even:
        return evidence
    mirror = Shifted(posterior.posterior)
    for _ in range(OFFSET_STEPS * pair.design.centred):  # the mirror image has an offset of its own
        mirror = mirror.refitted(mirror(-result.P, result.nu).mean / (result.nu * result.s), fraction=1)
    evidence += pair.A.n * (mirror.offset**2 - posterior.offset**2) / 2  # the mean of G is N(0, 1/n)
    return evidence + float(np.sum(result.given_y.log_mass - mirror(-result.P, result.nu).log_mass))
