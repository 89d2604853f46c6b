"""Feature extraction (Peters et al. 2019): the encoder reads each text once, and only a linear head is fitted."""

import warnings

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ulmfit.data.dataset import TextData
from ulmfit.data.labels import indicators
from ulmfit.decision import total_loss
from ulmfit.embedding import embed
from ulmfit.losses import class_weights
from ulmfit.models.inference import for_prediction
from ulmfit.models.network import LSTMNetwork, Network
from ulmfit.recipes import Recipe
from ulmfit.starting_points import transfer

STRENGTHS = (0.003, 0.03, 0.3)  # One over the L2 penalty. The one with the lowest validation loss is kept.
NEVER = -20.0  # The score of a class that no training text has


def fit_head(data: TextData, network: Network, recipe: Recipe) -> Network:
    """`network` with a logistic regression on its pooled states as its head."""
    stage, train, valid = recipe.classifier, data.training_rows(), data.rows("valid")
    if not network.weights:  # The random weights that make the features must be the ones that are kept.
        network = Network.of(transfer(network, data)[0].classifier(data.classes))
    network = network.without_classes().shaped(keep_start=stage.keep_start)
    network = network.shaped(head_sz=0) if isinstance(network, LSTMNetwork) else network
    features = embed([*train["text"], *valid["text"]], network, precision=recipe.precision)
    scaler = StandardScaler().fit(features[: len(train)])
    seen, unseen = np.split(scaler.transform(features), [len(train)])
    truth, valid_truth = (indicators(list(rows["label"]), data.classes) for rows in (train, valid))
    weights = (truth * class_weights(data, stage.balance or 0)).max(1).clip(min=1)
    weights = weights if data.weights is None else weights * data.weights[train.index]

    def valid_loss(head: tuple[np.ndarray, ...]) -> float:
        return total_loss(unseen @ head[0].T + head[1], valid_truth, data.multi_label)

    fit = _each_class if data.multi_label else _softmax
    matrix, bias = min((fit(seen, truth, weights / weights.mean(), strength) for strength in STRENGTHS), key=valid_loss)
    model = for_prediction(network, data.classes, recipe.precision)
    with torch.no_grad():  # The scaling is linear too, so it folds into the head.
        model[1].output.weight.copy_(torch.from_numpy(matrix / scaler.scale_))
        model[1].output.bias.copy_(torch.from_numpy(bias - (matrix / scaler.scale_) @ scaler.mean_))
    return Network.of(model)


def _softmax(features: np.ndarray, truth: np.ndarray, weights: np.ndarray, strength: float) -> tuple[np.ndarray, ...]:
    matrix, bias = np.zeros((truth.shape[1], features.shape[1])), np.full(truth.shape[1], NEVER)
    present = np.flatnonzero(truth.any(0))
    bias[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(alpha=1 / strength, max_iter=200).fit(features, truth.argmax(1), weights)
        fitted = present[-len(model.coef_) :]  # Of two classes, scikit-learn scores only the second.
        matrix[fitted], bias[fitted] = model.coef_, model.intercept_
    return matrix, bias


def _each_class(
    features: np.ndarray, truth: np.ndarray, weights: np.ndarray, strength: float
) -> tuple[np.ndarray, ...]:
    heads = [_softmax(features, np.stack([~has, has], 1), weights, strength) for has in truth.T]
    return np.stack([matrix[1] for matrix, _ in heads]), np.array([bias[1] - bias[0] for _, bias in heads])
