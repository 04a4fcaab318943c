"""The exact limits, as d -> inf at finite t, of the terms that the proof of Lemma 6 sends to zero."""

import numpy as np

from ..model.inputs import Array
from .power_method import PowerMethod


def proof_limits(method: PowerMethod, t: int) -> dict[str, float]:
    """For t >= 2: xi_t/sqrt(d), and the mean squares of v^t, e_1, e_2, e_3, r^t and sqrt(delta) v^t - phi."""
    delta, beta = method.delta, method.beta(t)
    xi = method.inner(t, np.inf) / method.beta(np.inf)
    return {
        "v": beta**2,  # (123)
        "e1": 2 / delta * (1 - method.inner(t - 1, t) / (beta * method.beta(t - 1))),  # (128)
        "e2": method.beta(t + 1) ** 2 + beta**2 - 2 * method.inner(t, t + 1),  # (128)
        "e3": _residual(method, t) if t > 2 else np.nan,  # (129)
        "r": beta**2 - xi**2,  # (130)
        "xi": xi,  # (133)
        "distance": delta * beta**2 - 2 * np.sqrt(delta) * xi + 1,  # (136)
    }


def _residual(method: PowerMethod, t: int) -> float:
    """The mean square of e_3 = A^T H - (delta E[Z] + 1) v^t, where H = h A v^t and h = Z/(1 + Z).

    By (94), H is a sum over u^t and u^(t-1), so A^T H is one more step of GAMP: a multiple of X, a new noise
    N, and memory terms in the noises of v^t and v^(t-1).
    """
    p, _, m2, _, z = method.table
    delta, root, h = method.delta, np.sqrt(method.delta), z / (1 + z)
    parts = {t: h * root * method.beta(t), t - 1: h * z}

    def uu(r: int, s: int) -> Array:  # E[U_r U_s | Y]
        noise = method.noise_covariance(min(r, s), max(r, s))
        return (method.mu(r) * method.mu(s) * m2 + noise) / (delta * method.beta(r) * method.beta(s))

    shift = delta * method.mean_z + 1
    signal = sum(root * p @ (part * m2) * method.mu(r) / method.beta(r) for r, part in parts.items())
    memory = {t: delta * p @ h - shift, t - 1: root * p @ (h * z) / method.beta(t - 1)}
    total = (signal - shift * method.mu(t)) ** 2
    for r in parts:
        for s in parts:
            total += delta * p @ (parts[r] * parts[s] * uu(r, s))
            total += 2 * memory[s] * delta * p @ (parts[r] * z * uu(r, s - 1))
            total += memory[r] * memory[s] * method.noise_covariance(min(r, s), max(r, s))
    return float(total)
