import pytest
import torch

import ulmfit


def flat(params):
    return torch.cat([param.detach().flatten() for param in params])


def test_drift_is_the_distance_moved_over_the_size_of_the_starting_weights(learn):
    starts = {name: flat(group) for name, group in learn.model.layer_groups().items()}
    learn.add_cb(ulmfit.TrackDrift())
    learn.fit(2, 0.01, cbs=ulmfit.GradualUnfreeze())
    learn.validate()
    learn.fit(1, 0.01, cbs=ulmfit.TrainOnly([2]))

    drift = learn.history.drift().pivot(index="step", columns="group", values="drift")[learn.groups[:-1]]
    assert (drift > 0).to_numpy().tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 1]]
    for name in drift:
        moved = flat(learn.model.layer_groups()[name]) - starts[name]
        assert drift[name].iloc[-1] == pytest.approx(float(moved.norm() / starts[name].norm()), rel=1e-4)


def test_a_history_with_no_drift_says_how_to_get_it(learn):
    learn.fit(1, 0.01)
    with pytest.raises(ulmfit.UsageError, match="TrackDrift"):
        learn.history.plot_drift()


def test_one_tracker_can_serve_two_learners_in_turn(learn, lm):
    tracker = ulmfit.TrackDrift()
    learn.fit(1, 0.01, cbs=tracker)
    lm.fit(1, 0.0, cbs=tracker)
    assert set(lm.history.drift()["drift"]) == {0}
