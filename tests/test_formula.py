import math
import pickle

import numpy as np
import pytest

import gampkit as gk
from gampkit.numerics.formula import Formula

G = np.linspace(-3, 3, 25)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("0.3*g + g^2", 0.3 * G + G**2),
        ("-g^2", -(G**2)),
        ("2*g.^3", 2 * G**3),
        ("x**2", G**2),
        ("g²", G**2),
        ("np.abs(g)", np.abs(G)),
        ("  ABS(G)\n", np.abs(G)),
        ("relu(g)", G.clip(0)),
        ("max(g, −0.4*g)", np.maximum(G, -0.4 * G)),
        ("np.maximum(g, 0, 1 - g)", np.maximum(G.clip(0), 1 - G)),
        ("(g > 0) + (g > 1)", 1.0 * (G > 0) + (G > 1)),
        ("where(g < 1, sin(pi*g), 2**-1)", np.where(G < 1, np.sin(np.pi * G), 0.5)),
        (math.tanh, np.tanh(G)),
        (lambda g: g if g > 0 else 0, G.clip(0)),
        (lambda g: np.square(g, out=g), G**2),
    ],
)
def test_links_as_typed(source, expected):
    points = G.copy()
    np.testing.assert_allclose(Formula(source, "the link", "gx")(points), expected, atol=1e-15)
    assert np.array_equal(points, G)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("|g|", r"abs\(g\)"),
        ("0.3g", r"0.3\*g"),
        ("", "cannot read"),
        ("-1 < g < 1", "product"),
        ("(g > 0) & (g < 1)", "product"),
        ("g + x", "mixes"),
        ("a*g", "'a' is unknown"),
        ("max(g)", "takes 2"),
        ("abs(g, g)", "takes 1"),
        ("abs + g", "wrong arguments"),
        ("g if g > 0 else 0", "text knows"),
        ("clip(g, low=0, high=1, out=g)", "text knows"),
        ("10000000000 * 10000000000 * g / 0", "not finite"),
        ("g.real", "text knows"),
        ("open('f')", "not a function"),
        ("1j*g", "not a real number"),
        ("g + " * 300 + "g", "longer than"),
        ("-" * 60 + "g", "deeper than"),
        ("g + 9**9**9", "not finite"),
        ("log(g)", "not finite"),
        ("1/g", "not finite"),
        ("1/(g - 0.3)", "not finite"),
        ("3", "constant"),
        ("sin(500*g)", "pieces"),
        (math.sqrt, "fails on some real g"),
        (lambda g: 1j * g, "real numbers"),
        (lambda g: g / np.std(g), "entry by entry"),
        (2.0, "text in g or a callable"),
    ],
)
def test_bad_links_are_refused_with_the_cause(source, cause):
    with pytest.raises(ValueError, match=cause):
        gk.LinkChannel(source)


def test_a_channel_survives_pickling(channel):
    assert gk.predict(pickle.loads(pickle.dumps(channel)), 3) == gk.predict(channel, 3)


def test_changed_callables_never_give_stale_limits(channel):
    knob = [1.0]
    own = gk.LinkChannel(lambda g: np.maximum(g, -knob[0] * g), 0.1)

    def t_spectral(y):
        return np.minimum(y, knob[0])

    gk.predict(channel, 6, t_spectral=t_spectral)
    knob[0] = 2.0
    expected = gk.predict(channel, 6, t_spectral="min(y, 2)").spectral
    assert gk.predict(channel, 6, t_spectral=t_spectral).spectral == pytest.approx(expected)
    with pytest.raises(ValueError, match="has changed"):
        gk.predict(own, 2)
    with pytest.raises(AttributeError):
        channel.noise_std = 1
