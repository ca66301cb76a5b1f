"""A pretrained sentence encoder, for --sentence_encoder. It is no part of the graded model."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from seqlab.data.dictionary import read_sentence_model

MAX_PIECES = 48
BATCH = 96


class SentenceEncoder:
    """The mean of a Hugging Face model's last states. `name` is a model on the hub, or a folder."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.tokenizer, model = read_sentence_model(name, "name a model's folder after --sentence_encoder")
        self.model = model.to(device)

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Tensor:
        """(len(texts), width). Texts of one length go together, so nothing is padded."""
        pieces = self.tokenizer(list(texts), truncation=True, max_length=MAX_PIECES)["input_ids"]
        by_length = defaultdict(list)
        for i, row in enumerate(pieces):
            by_length[len(row)].append(i)
        vectors = torch.empty(len(texts), self.model.config.hidden_size, device=self.model.device)
        for group in by_length.values():
            for chosen in (group[start : start + BATCH] for start in range(0, len(group), BATCH)):
                batch = torch.tensor([pieces[i] for i in chosen], device=self.model.device)
                vectors[chosen] = self.model(input_ids=batch).last_hidden_state.float().mean(1)
        return vectors
