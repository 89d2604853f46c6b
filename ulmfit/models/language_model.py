"""The language model: the encoder, and a decoder that shares its word vectors."""

import torch.nn.functional as F
from fastai.callback.mixup import reduce_loss
from fastai.losses import CrossEntropyLossFlat
from fastai.text.models.core import LinearDecoder, SequentialRNN
from torch import Tensor, nn

from ulmfit.data.vocabulary import Vocabulary
from ulmfit.kernels.softmax import CrossEntropy
from ulmfit.models.architecture import Architecture, Dropouts
from ulmfit.models.encoder import Encoder
from ulmfit.models.hardware import compute_dtype


class Decoder(LinearDecoder):
    """Scores every word as the next one, or only a shortlist of words while `SampledSoftmax` has set one."""

    def __init__(self, encoder: Encoder, output_p: float) -> None:
        super().__init__(encoder.encoder.num_embeddings, encoder.emb_sz, output_p, tie_encoder=encoder.encoder)
        self.precision = encoder.precision
        self.shortlist: tuple[Tensor, Tensor] | None = None  # Word ids, and an offset for each one's score.

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scores, then the states before and after dropout, which TAR and AR penalise."""
        dropped = self.output_dp(states)
        weight, bias = self.decoder.weight, self.decoder.bias
        shortlist = self.shortlist if self.training else None
        if shortlist:
            words, offsets = shortlist
            weight, bias = F.embedding(words, weight), bias[words] + offsets
        dtype = compute_dtype(self.precision, states.device)
        scores = F.linear(dropped.to(dtype), weight.to(dtype), bias.to(dtype))
        # bf16 will do for a gradient. A perplexity is summed in fp32.
        return scores if self.training else scores.float(), states, dropped


class LanguageModel(SequentialRNN):
    """Laid out as fastai's: `model[0]` is the encoder and `model[1]` the decoder."""

    def __init__(
        self, vocabulary: Vocabulary, architecture: Architecture, dropouts: Dropouts, precision: str = "auto"
    ) -> None:
        encoder = Encoder(vocabulary, architecture, dropouts, precision)
        super().__init__(encoder, Decoder(encoder, dropouts.output_p))

    @property
    def encoder(self) -> Encoder:
        return self[0]

    def layer_groups(self) -> dict[str, list[nn.Parameter]]:
        """From the bottom up. The embedding is also the output layer, so it goes on top, as in fastai."""
        return {**self.encoder.lstm_groups(), "embedding": list(self[1].parameters())}


class NextWordLoss(CrossEntropyLossFlat):
    """Cross-entropy that is averaged in fp32, whatever format the scores have."""

    def __init__(self) -> None:
        super().__init__()  # It takes none of fastai's options, such as class weights.

    def __call__(self, scores: Tensor, targets: Tensor) -> Tensor:
        losses = CrossEntropy.apply(scores.flatten(0, -2), targets.as_subclass(Tensor).flatten())
        return reduce_loss(losses, self.reduction)
