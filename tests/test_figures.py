"""Titles are mathematics, layouts hold, and the curves that only figures use are right."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import mistune
import nbformat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gampkit as gk
from gampkit.companion import curves, experiments, layout, typeset
from gampkit.companion.style import STYLE
from gampkit.runner.page import portable
from gampkit.theory.bulk import bulk_density

LONG = " + ".join(f"0.{k}*sin({k}*g)" for k in range(1, 30))


@pytest.mark.parametrize(
    ("link", "tex"),
    [
        ("max(g, -0.4*g)", r"\mathrm{max}(g, {-}0.4g)"),
        ("0.3*X + x²", "0.3g + g^{2}"),
        ("where(abs(g) < 1, g, -g)", r"g\ \mathrm{if}\ |g| < 1,\ \mathrm{else}\ {-}g"),
        ("(g + 1)*(g - 1)", r"(g + 1) \cdot (g - 1)"),
        ("1 - (g - 1)/(2*g)", "1 - (g - 1)/(2g)"),
        ("g - (1 - g)", "g - (1 - g)"),
        ("(-g)^2 - g*-2", r"({-}g)^{2} - g \cdot ({-}2)"),
        ("2*3^g", r"2 \cdot 3^{g}"),
        ("(g^2)^3", "(g^{2})^{3}"),
        ("1e12*(g > 0)", r"10^{12} \cdot \mathbf{1}[g > 0]"),
    ],
)
def test_a_typed_link_is_set_as_it_would_be_written(link, tex):
    assert typeset.wrap(typeset.function(link), 100) == f"$f(g) = {tex}$"


def compound(parts):
    unary = st.builds(
        "{}({})".format, st.sampled_from(["abs", "sqrt", "floor", "square", "relu", "-", "+"]), parts
    )
    binary = st.builds("({}){}({})".format, parts, st.sampled_from([*"+-*/^<", ">=", "!="]), parts)
    return unary | binary | st.builds("where({}, {}, {})".format, parts, parts, parts)


@given(st.recursive(st.sampled_from(["g", "pi", "2", "1e-9", "True"]), compound, max_leaves=8))
def test_any_link_can_be_set_within_its_width(link):
    figure = plt.figure()
    text = figure.text(0, 0, typeset.wrap(typeset.function(link), 2), size=plt.rcParams["axes.titlesize"])
    assert text.get_window_extent().width <= 2.3 * figure.dpi
    plt.close(figure)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_many_or_long_links_do_not_break_a_layout(count):
    with plt.style.context(STYLE):
        figure, axes = layout.panels(count, sharey=True)
        for ax in axes:
            ax.plot([0, 1], label="line")
            layout.title(ax, typeset.function(LONG))
        layout.finish(figure, typeset.model(LONG, 0.1, 2, "sparse:0.1"), typeset.trials(10, 1000))
        figure.draw_without_rendering()
        drawn = figure.get_tightbbox()
    titles = [ax.title.get_window_extent() for ax in axes]
    assert len(figure.axes) == count and all(title.count_overlaps(titles) == 1 for title in titles)
    assert drawn.x0 >= 0 and drawn.x1 <= figure.get_figwidth() and drawn.y1 <= figure.get_figheight()
    assert min(ax.get_window_extent().height for ax in axes) > figure.dpi
    plt.close(figure)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)
def test_markdown_leaves_the_mathematics_of_a_page_whole(path):
    for cell in nbformat.read(path, 4).cells:
        text = portable(cell.source) if cell.cell_type == "markdown" else ""
        html = mistune.markdown(text)
        assert [tex for tex in re.findall(r"\$\$.+?\$\$|\$.+?\$", text, re.DOTALL) if tex not in html] == []


def test_the_bulk_of_equal_weights_is_that_of_marchenko_and_pastur():
    law = gk.predict(gk.LinkChannel("g", 1), 4, t_spectral="1 + 0*y").preprocessing.law
    s, density = bulk_density(law, 4)
    np.testing.assert_allclose(
        density, np.sqrt(np.maximum((9 - s) * (s - 1), 0)) / (2 * np.pi * s), atol=1e-5
    )


@pytest.mark.parametrize("delta", [0.5, 3])
def test_the_bulk_has_the_moments_and_the_edge_of_d(channel, delta):
    limit = gk.predict(channel, delta, t_spectral="clip(y**2 - 0.5, -1, 1.5)")
    law = limit.preprocessing.law
    s, density = bulk_density(law, delta)
    mean, variance = delta * law.E(law.z_s), delta * law.E(law.z_s**2)
    moments = [np.trapezoid(s**k * density, s) for k in (1, 2)]
    assert moments == pytest.approx([mean, variance + mean**2], abs=5e-3)
    last = np.flatnonzero(density > 1e-6)[-1]
    assert s[last] < limit.bulk_edge <= s[last + 1]


def test_the_map_of_the_overlap_is_the_recursion(channel):
    method = gk.PowerMethod(channel, 3, t_linear="y")
    path = curves.overlap_paths(method, [method.limit.linear], steps=6).overlap
    np.testing.assert_allclose(path, [method.mu(t) / method.beta(t) for t in range(1, 7)])


def test_the_gain_peaks_where_the_two_overlaps_meet_and_trials_reach_it(channel):
    peak = gk.predict(channel, curves.peak_of_gain(channel, [1, 5]))
    assert peak.linear == pytest.approx(peak.spectral, abs=0.005)
    rows = experiments.gains(experiments.sweep_around_peak(channel, [2.5, 3], d=3000, trials=8))
    at_peak = rows[rows.source == "trial"].groupby("delta").gain_percent.agg(["mean", "sem"]).iloc[1]
    assert abs(at_peak["mean"] - 100 * (peak.combined / peak.linear - 1)) < 4 * at_peak["sem"] < 3
