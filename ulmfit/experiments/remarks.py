"""What the records of a study have found, beside the errors in its table."""

from collections import defaultdict
from collections.abc import Iterator

from ulmfit.experiments.records import Record


def findings(records: list[Record]) -> Iterator[str]:
    for task, measures in {record.slot.task: record.measures for record in records}.items():
        yield from (f"On {task}, {name} is {value:.3f}." for name, value in measures.items())
    perplexities = defaultdict(list)
    for record in records:
        if (ends := record.epochs("language model")) and "free_run" in ends[-1]:
            perplexities[record.slot.task, record.slot.recipe].append(f"{ends[-1]['perplexity']:.1f}")
    for (task, recipe), values in perplexities.items():
        yield f"On {task}, the validation perplexity of {recipe} is, by seed, {', '.join(values)}."
