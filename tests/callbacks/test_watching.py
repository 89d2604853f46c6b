import re
from types import SimpleNamespace

import pytest

from ulmfit.callbacks import watching
from ulmfit.progress import quiet


@pytest.fixture
def epochs_shown(learn, monkeypatch, capsys):
    """Fits for seven epochs, each of which seems to take 25 seconds, and gives those that were reported."""
    monkeypatch.setattr(watching, "time", SimpleNamespace(monotonic=lambda: 25 * len(learn.history.epochs)))

    def fit():
        with learn.no_logging():
            learn.fit(7, 1e-3, cbs=watching.ShowProgress())
        return [int(number) for number in re.findall(r"epoch (\d)/7  train loss", capsys.readouterr().err)]

    return fit


def test_each_epoch_gets_a_line(epochs_shown):
    assert epochs_shown() == [1, 2, 3, 4, 5, 6, 7]


def test_a_log_gets_a_line_a_minute_from_a_quiet_fit(epochs_shown):
    with quiet():
        assert epochs_shown() == [3, 6]


def test_a_screen_has_its_bars_so_a_quiet_fit_adds_no_lines(epochs_shown, monkeypatch):
    monkeypatch.setattr(watching, "on_screen", lambda: True)
    with quiet():
        assert epochs_shown() == []
