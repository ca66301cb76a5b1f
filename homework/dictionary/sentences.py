# BEGIN STAFF
"""A pretrained sentence encoder, for --sentence_encoder. It is no part of the graded model."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from ..common.errors import UserError

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
MAX_PIECES = 48
BATCH = 96


class SentenceEncoder:
    """The mean of a Hugging Face model's last states. `name` is a model on the hub, or a folder."""

    def __init__(self, name: str, device: torch.device) -> None:
        import transformers  # takes seconds
        from huggingface_hub import snapshot_download

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
            folder = name if Path(name).is_dir() else snapshot_download(name, allow_patterns=files)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self.model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).to(device).eval()
        except Exception as error:  # the network, and each missing or damaged file, has an error of its own
            raise UserError(
                f"cannot load the sentence encoder {name} ({type(error).__name__}): try again when huggingface.co"
                " can be reached, or name a model's folder after --sentence_encoder"
            ) from None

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


# END STAFF
