"""What to tell a user whose model is not as good as it could be."""

from collections.abc import Iterator, Mapping

from ulmfit.baselines import TF_IDF
from ulmfit.data.tables import SPLIT_WORDS
from ulmfit.progress import some
from ulmfit.recipes import Recipe
from ulmfit.results import MODEL, Scores


def advice(scores: Mapping[str, Mapping[str, Scores]], recipe: Recipe) -> Iterator[str]:
    ours = scores[MODEL]
    behind = [SPLIT_WORDS[split] for split in ours if scores[TF_IDF][split].micro_f1 > ours[split].micro_f1]
    if behind:
        blend = [] if recipe.blend else ["--blend, which adds the TF-IDF model to this one"]
        held_back = recipe.pretrained == "none" and (recipe.classifier.discr or recipe.classifier.thawing != "full")
        scratch = ["--recipe scratch, since this one holds back layers that know nothing yet"] if held_back else []
        helps = [*scratch, *blend, "more text of the same kind, given as --unlabelled FILE", "more labels"]
        yield (
            f"The TF-IDF baseline did better on the {' and '.join(behind)} texts. A network can lose to it when "
            f"labels are few, above all on long texts. What helps: {'; '.join(helps)}."
        )
    classes = ours["valid"].per_class
    if len(unlearned := classes[(classes["recall"] == 0) & (classes["n"] > 0)].index):
        yield f"No validation text of these classes was recognised: {some(unlearned)}. They may need more examples."
