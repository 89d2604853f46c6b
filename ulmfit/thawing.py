"""Which layer groups train when. Groups are numbered from the bottom, so the last is the head."""

import math
from dataclasses import dataclass

from ulmfit.errors import require


@dataclass(frozen=True)
class Phase:
    """The steps from `start` up to `stop`, during which only the groups in `trainable` learn."""

    trainable: frozenset[int]
    start: int
    stop: int


def gradual_phase(step: int, steps: int, groups: int, steps_each: float) -> Phase:
    """The top group alone, then one more after every `steps_each` steps (Howard and Ruder 2018, section 3.3)."""
    starts = [round(thawed * max(1, steps_each)) for thawed in range(groups)]
    thawed = sum(start <= step for start in starts)
    stop = [*starts, steps][thawed]
    return Phase(frozenset(range(groups - thawed, groups)), starts[thawed - 1], min(stop, steps))


def sequential_phase(step: int, steps: int, groups: int, steps_each: float) -> Phase:
    """The top group for `steps_each` steps, all but the bottom one for three times that, then all (SiATL)."""
    starts = [round(share * max(1, steps_each)) for share in (0, 1, 4)]
    number = sum(start <= step for start in starts)
    lowest = min([groups - 1, 1, 0][number - 1], groups - 1)
    return Phase(frozenset(range(lowest, groups)), starts[number - 1], min([*starts, steps][number], steps))


def chain_epochs(groups: int, every: float, patience: int | None) -> int:
    """The fewest epochs that leave the last phase as long as the others. Patience is counted in whole epochs."""
    return math.ceil(round((groups + 1) * (1 if patience else every), 6))


def chain(groups: int, epochs: int, every: float, patience: int | None) -> list[frozenset[int]]:
    """The top group, each other group from the bottom, then all of them (Felbo et al. 2017)."""
    least, pace = chain_epochs(groups, every, patience), "with patience" if patience else f"at every={every:g}"
    require(epochs >= least, f"Chain-thaw has {groups + 1} phases, so {pace} it needs {least} epochs, not {epochs}.")
    alone = [groups - 1, *range(groups - 1)]
    return [*(frozenset([group]) for group in alone), frozenset(range(groups))]
