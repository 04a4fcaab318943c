"""The limits by a second route: plain sums on a grid, and the closed forms for the optimal preprocessing."""

import numpy as np
import pytest
from scipy import optimize, stats

import gampkit as gk


def closed_forms(p, m1, m2, delta):
    """rho_L, rho_s and the threshold for the optimal preprocessing (Luo, Alghamdi and Lu 2019)."""
    threshold, signal = 1 / (p @ (m2 - 1) ** 2), delta * p @ m1**2
    rho_s = 0
    if delta > threshold:
        b = optimize.brentq(lambda b: p @ ((m2 - 1) ** 2 / (1 + m2 / b)) - 1 / delta, 1e-9, 1e12)
        rho_s = (1 + b) ** -0.5
    return np.sqrt(signal / (1 + signal)), rho_s, threshold


def nodes(*edges):
    """A Gauss rule for G that is told where the link breaks."""
    edges = np.unique(np.r_[np.linspace(-9, 9, 73), edges])
    t, w = np.polynomial.legendre.leggauss(16)
    g = (edges[:-1, None] + np.diff(edges)[:, None] * (t + 1) / 2).ravel()
    return g, (np.diff(edges)[:, None] * w / 2).ravel() * stats.norm.pdf(g)


def assert_matches(channel, joint, g, delta=5):
    joint = joint[joint.sum(axis=1) > 1e-200]
    p = joint.sum(axis=1)
    limit = gk.predict(channel, delta)
    expected = closed_forms(p, joint @ g / p, joint @ g**2 / p, delta)
    assert (limit.linear, limit.spectral) == pytest.approx(expected[:2], abs=1e-6)
    assert 1 / gk.spectral_threshold(channel) == pytest.approx(1 / expected[2], abs=1e-6)
