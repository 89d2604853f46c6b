import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up import records

import ulmfit
from ulmfit import Comparison

MISTAKES = {"full": [20, 30], "ulmfit": [10, 12]}


def lines(axis):
    return {line.get_label(): line for line in axis.lines}


@pytest.mark.parametrize("name", ["plot", "plot_curves", "plot_labels", "plot_time", "plot_drift", "plot_rates"])
@pytest.mark.parametrize("data", [["trec6"], ["trec6", "imdb"]])
def test_a_comparison_draws_labelled_panels_in_the_room_of_a_given_ax(name, data):
    runs = Comparison.of(record for each in data for record in records(MISTAKES, data=each))
    figure, (other, ax) = plt.subplots(2)
    assert getattr(runs, name)(ax=ax) is figure
    assert plt.get_fignums() == [figure.number]
    assert not other.has_data()
    for panel in figure.axes[1:]:
        assert panel.has_data()
        assert panel.get_title()
        assert panel.get_xlabel()
        assert panel.get_position().y1 < other.get_position().y0


def test_a_learners_plots_take_an_ax(learn):
    learn.fit(2, 0.01, cbs=ulmfit.TrackDrift())
    figure, axes = plt.subplots(4)
    sweep = ulmfit.find_lr(learn, steps=30)
    drawn = learn.history.plot_rates(axes[0]), learn.history.plot_drift(axes[1]), sweep.plot(axes[2])
    assert {*drawn, ulmfit.preview_schedule(learn, 2, 0.01, recipe="ulmfit", ax=axes[3])} == {figure}
    assert all(axis.has_data() and axis.get_xlabel() and axis.get_ylabel() for axis in axes)


def test_each_seed_and_the_mean_are_where_the_table_has_them():
    drawn = lines(Comparison.of(records(MISTAKES)).plot().axes[0])
    assert list(drawn["one seed"].get_xdata()) == pytest.approx([10, 15, 5, 6])
    assert list(drawn["mean"].get_xdata()) == pytest.approx([12.5, 5.5])


def test_recipes_keep_their_order_when_the_first_data_set_has_only_some():
    mistakes = {"scratch": [40], "last": [30], "ulmfit": [10]}
    some = [record for record in records(mistakes, data="imdb") if record.slot.recipe != "last"]
    first, _ = Comparison.of([*some, *records(mistakes)]).plot().axes
    assert [label.get_text() for label in first.get_yticklabels()] == list(mistakes)


def test_an_interval_is_drawn_only_over_errors_that_are_possible():
    runs = Comparison.of(records({"scratch": [20, 90], "ulmfit": [10, 12]}))
    assert runs.table()["high"].max() > 100
    (intervals,) = runs.plot().axes[0].collections
    assert list(intervals.get_segments()[0][:, 0]) == [0, 100]


@pytest.mark.parametrize(
    ("experiment", "scale", "data", "panels"),
    [
        ("table2", "paper", "trec6", 1),
        ("table2", "laptop", "trec6", 2),
        ("table2", "paper", "imdb-sample", 2),
        ("table7", "paper", "trec6", 2),
    ],
)
def test_the_papers_values_share_a_panel_only_with_the_same_model_data_and_split(experiment, scale, data, panels):
    axes = Comparison.of(records(MISTAKES, data=data, experiment=experiment, scale=scale)).plot().axes
    assert [any("paper" in label for label in lines(axis)) for axis in axes] == [False] * (panels - 1) + [True]


def test_a_curve_is_the_mean_in_a_band_that_spans_the_seeds():
    (axis,) = Comparison.of(records(MISTAKES)).plot_curves().axes
    assert lines(axis)["full"].get_xydata() == pytest.approx(np.array([[1, 50], [2, 12.5]]))
    assert sorted(set(axis.collections[0].get_paths()[0].vertices[:, 1].round(6))) == [10, 15, 50]


def test_eleven_recipes_differ_without_their_colours():
    (axis,) = Comparison.of(records({f"recipe {number}": [number] for number in range(11)})).plot_curves().axes
    assert len({line.get_marker() for line in axis.lines}) == 11


def test_a_rate_is_drawn_only_while_its_group_trains_and_the_rest_is_shaded(learn):
    (axis,) = ulmfit.preview_schedule(learn, 6, 0.01, ulmfit.GradualUnfreeze()).axes
    for lane, (group, frozen_steps) in enumerate(zip(learn.groups, [36, 27, 18, 9, 0], strict=True)):
        assert np.isnan(lines(axis)[group].get_ydata()).sum() == frozen_steps
        values, _, baseline = axis.patches[lane].get_data()
        assert list(np.flatnonzero(values > baseline)) == list(range(frozen_steps))
