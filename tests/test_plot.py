import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import gampkit as gk

ALL = ["linear", "spectral", "combined", "bayes", "joint", "gamp", "gamp_linear", "gamp_spectral"]


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def _an_estimator_with_a_very_long_name_indeed(A, y):
    return A.T @ y


@pytest.fixture(scope="module")
def table(channel):
    estimators = [*ALL, _an_estimator_with_a_very_long_name_indeed, lambda A, y: A.T @ np.tanh(y)]
    return gk.sweep(channel, [3, 4, 6], d=200, trials=3, estimators=estimators)


def labels(ax):
    return [text.get_text().replace("\n", "") for text in ax.get_legend().get_texts()]


def test_every_estimator_has_its_dots_and_every_limit_its_line(table):
    ax = gk.plot(table)
    groups = [rows.groupby("delta") for _, rows in table.groupby("estimator", sort=False)]
    for bars, rows in zip(ax.containers, groups, strict=True):
        np.testing.assert_allclose(bars.lines[0].get_ydata().astype(float), rows.overlap.mean())
        np.testing.assert_allclose(
            np.ptp(bars.lines[2][0].get_segments(), axis=1)[:, 1], 2 * rows.overlap.sem()
        )
    lines = [
        line.get_ydata() for line in ax.lines if line.get_linestyle() != "None" and len(line.get_ydata())
    ]
    np.testing.assert_allclose(lines, [rows.predicted.first() for rows in groups[: len(ALL)]])
    assert labels(ax)[-2:] == ["_an_estimator_with_a_very_long_name_indeed", "<lambda>"]
    assert len({(bars.lines[0].get_color(), bars.lines[0].get_marker()) for bars in ax.containers}) == 10


@pytest.mark.parametrize("rows", [slice(None), slice(10), slice(1)], ids=["all", "one delta", "one row"])
def test_the_default_fits_one_column_with_its_legend(table, rows):
    ax = gk.plot(table[rows])
    figure = ax.figure
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert figure.get_figwidth() <= 3.3 and drawn.x0 >= 0 and drawn.y0 >= 0
    assert drawn.x1 <= figure.get_figwidth() and drawn.y1 <= figure.get_figheight()
    assert ax.get_legend().get_window_extent().y1 <= ax.xaxis.label.get_window_extent().y0
    assert ax.get_position().width > 0.7 and ax.get_window_extent().height > 1.5 * figure.dpi


def test_runs_that_did_not_converge_are_ringed(table):
    assert "not all converged" not in labels(gk.plot(table))
    spoilt = table.assign(converged=table.index != 1)
    (ring,) = [line for line in gk.plot(spoilt).lines if line.get_label() == "not all converged"]
    assert ring.get_xydata().tolist() == [[3, pytest.approx(table.overlap[[1, 11, 21]].mean())]]


def test_it_draws_on_your_axes_from_a_csv_with_the_theory_alone_added(channel, table, tmp_path):
    theory = gk.sweep(channel, np.linspace(1, 6, 21), trials=0, estimators="linear")
    pd.concat([table, theory]).to_csv(tmp_path / "sweep.csv")
    ax, settings = plt.subplots()[1], dict(plt.rcParams)
    assert gk.plot(pd.read_csv(tmp_path / "sweep.csv"), ax=ax) is ax
    assert len(ax.lines[0].get_xdata()) == 21 and len(labels(ax)) == 10
    assert not gk.plot(theory).containers and dict(plt.rcParams) == settings


def test_tables_that_one_dot_would_misrepresent_are_refused(table):
    with pytest.raises(ValueError, match="several d"):
        gk.plot(pd.concat([table, table.assign(d=400)]))
    with pytest.raises(ValueError, match="several models"):
        gk.plot(pd.concat([table, table.assign(predicted=0.5)]))
    with pytest.raises(ValueError, match="table that sweep gives"):
        gk.plot(table.overlap)
