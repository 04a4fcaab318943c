"""The exact limits, as d -> inf at finite t, of the terms that the proof of Lemma 6 sends to zero."""

from itertools import product
from math import inf, nan, sqrt

from ..numerics.inputs import Array
from .power_method import PowerIteration


def proof_limits(method: PowerIteration, t: int) -> dict[str, float]:
    """The terms of the proof of Lemma 6 at step t, as the dimension grows.

    Parameters
    ----------
    method : PowerMethod
    t : int
        The step, from 2 on.

    Returns
    -------
    dict
        "xi" is the component of v^t along the top eigenvector phi, over sqrt(d). The others are mean squares:
        "v" of v^t; "e1" and "e2" of the changes in u and v; "e3" of the eigenvalue equation's residual, from
        t = 3 on; "r" of the rest of v^t; and "distance" of sqrt(delta) v^t - phi.

    Examples
    --------
    >>> method = gk.PowerMethod(gk.LinkChannel("max(g, -0.4*g)", 0.2), delta=4)
    >>> proof_limits(method, 30)["distance"] < 1e-4 < proof_limits(method, 3)["distance"]
    True
    """
    delta, beta, inner = method.delta, method.beta, method.inner
    xi = inner(t, inf) / beta(inf)
    return {
        "v": beta(t) ** 2,  # (123)
        "e1": 2 / delta * (1 - inner(t - 1, t) / (beta(t) * beta(t - 1))),  # (128)
        "e2": beta(t + 1) ** 2 + beta(t) ** 2 - 2 * inner(t, t + 1),  # (128)
        "e3": _residual(method, t) if t > 2 else nan,  # (129)
        "r": beta(t) ** 2 - xi**2,  # (130)
        "xi": xi,  # (133)
        "distance": delta * beta(t) ** 2 - 2 * sqrt(delta) * xi + 1,  # (136)
    }


def _residual(method: PowerIteration, t: int) -> float:
    """The mean square of e_3 = A^T H - (delta E[Z] + 1) v^t, where H = h A v^t and h = Z/(1 + Z).

    By (94), H is a sum over u^t and u^(t-1), so A^T H is one more step of GAMP: a multiple of X, a new noise
    N, and memory terms in the noises of v^t and v^(t-1).
    """
    E, G2, delta = method.law.E, method.law.m2, method.delta
    mu, beta = method.mu, method.beta
    Z = method.diagonals(method.law.y).z
    h = Z / (1 + Z)

    def K(r: int, s: int) -> float:
        return method.noise_covariance(min(r, s), max(r, s))

    def UU(r: int, s: int) -> Array:
        """E[U_r U_s | Y], by (72)."""
        return (mu(r) * mu(s) * G2 + K(r, s)) / (delta * beta(r) * beta(s))

    shift = delta * method.E_Z + 1
    in_H = {t: h * sqrt(delta) * beta(t), t - 1: h * Z}  # the factor of each U_r
    memory = {t: delta * E(h) - shift, t - 1: sqrt(delta) * E(h * Z) / beta(t - 1)}  # of each noise of v^r
    signal = sum(sqrt(delta) * E(in_H[r] * G2) * mu(r) / beta(r) for r in in_H) - shift * mu(t)

    total = signal**2
    for r, s in product(in_H, repeat=2):
        total += delta * E(in_H[r] * in_H[s] * UU(r, s))  # N with itself
        total += 2 * memory[s] * delta * E(in_H[r] * Z * UU(r, s - 1))  # N with the memory terms
        total += memory[r] * memory[s] * K(r, s)
    return total
