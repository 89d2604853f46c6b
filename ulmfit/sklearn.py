"""ULMFiT as a scikit-learn estimator."""

from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from ulmfit.data.labels import indicators
from ulmfit.data.tables import joined_texts
from ulmfit.errors import require
from ulmfit.progress import quiet
from ulmfit.training import train


class ULMFiTClassifier(ClassifierMixin, BaseEstimator):
    """`ulmfit.train` behind `fit`. `X` holds texts, in one column or several. `y` holds labels, or 0/1 columns.

    The parameters are those of `train`, and `settings` holds any others. The fitted `Classifier` is `model_`.
    """

    def __init__(
        self,
        recipe: Any = "ulmfit",
        *,
        pretrained: Any = None,
        lm: Any = None,
        epochs: int | None = None,
        lm_epochs: int | None = None,
        lr: Any = None,
        lm_lr: Any = None,
        batch_size: int | None = None,
        dropout: float | None = None,
        blend: bool | None = None,
        lang: str | None = None,
        seed: int = 0,
        settings: dict[str, Any] | None = None,
        verbose: bool = False,
    ) -> None:
        self.recipe, self.pretrained, self.lm = recipe, pretrained, lm
        self.epochs, self.lm_epochs, self.lr, self.lm_lr = epochs, lm_epochs, lr, lm_lr
        self.batch_size, self.dropout, self.blend, self.lang = batch_size, dropout, blend, lang
        self.seed, self.settings, self.verbose = seed, settings, verbose

    def fit(self, X: Any, y: Any) -> Self:
        kind = type_of_target(y)
        require(kind in ("binary", "multiclass", "multilabel-indicator"), f"y must hold classes, and it is {kind}.")
        y = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
        # The classes are trained on by number, so that they come back with their own type and spelling.
        labels: list[Any]
        if kind == "multilabel-indicator":
            self.classes_, labels = np.arange(y.shape[1]), [np.flatnonzero(row).tolist() for row in y]
        else:
            self.classes_, numbers = np.unique(y.ravel(), return_inverse=True)
            labels = numbers.tolist()
        options = self.get_params(deep=False)
        del options["settings"], options["verbose"]
        with nullcontext() if self.verbose else quiet():
            model = train((_joined(_table(X)), labels), **options | (self.settings or {}))
        if model.report and model.report.interrupted:  # A search must not go on with half a model.
            raise KeyboardInterrupt
        self.model_, self.columns_ = model, list(_table(X))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        texts = self._texts(X)
        return self.model_.predict_proba(texts).reindex(columns=self._names(), fill_value=0).to_numpy()

    def predict(self, X: Any) -> np.ndarray:
        texts = self._texts(X)
        marks = indicators(self.model_.answers(texts).labels, self._names())
        return marks.astype(int) if self.model_.decision.multi_label else self.classes_[marks.argmax(1)]

    def _texts(self, X: Any) -> list[str]:
        check_is_fitted(self)
        table = _table(X)
        same = list(table) == self.columns_ or table.shape[1] == len(self.columns_) == 1
        require(same, f"X has the columns {list(table)}, but was fitted with {self.columns_}.")
        return _joined(table)

    def _names(self) -> list[str]:
        return list(map(str, range(len(self.classes_))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.classifier_tags.multi_label = True
        return tags


def _table(X: Any) -> pd.DataFrame:
    require(not isinstance(X, str), "X must hold several texts. Put a lone one in a list.")
    return pd.DataFrame(X, dtype=object)


def _joined(table: pd.DataFrame) -> list[str]:
    return joined_texts(table.set_axis(range(table.shape[1]), axis=1), list(range(table.shape[1])), "X")
