"""Six assignments on sequence models, and the one function that they share.

Names are imported when first used, so an assignment that is absent or broken costs no other.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import torch

Model = TypeVar("Model", bound=torch.nn.Module)

_HOMES = {
    "LanguageModel": "models",
    "AdjacentLanguageModel": "models",
    "Bigram": "models",
    "TCN": "models",
    "load_model": "models",
    "save_model": "models",
    "log_likelihood": "language",
    "sample_random": "language",
    "beam_search": "language",
    "TopNHeap": "language",
    "SpeechDataset": "utils",
    "NameClassifier": "names",
    "RNNEncoder": "acceptability",
    "evaluate_model": "dictionary",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _HOMES.values():  # the course's own grader reaches for homework.utils
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_weights(path: Path, build: Callable[..., Model]) -> Model:
    """The model saved at `path`, on the CPU and in eval mode: build(**config), with its weights.

    The file is a checkpoint of a training run, a state dict, or a dict that holds a state dict.
    """
    saved = torch.load(path, map_location="cpu", weights_only=True)
    names = ("state_dict", "model_state_dict", "model_state", "model", "net", "weights")
    state = next((saved[name] for name in names if isinstance(saved.get(name), dict)), saved)
    state = {name.replace("_orig_mod.", ""): tensor for name, tensor in state.items()}  # from torch.compile
    model = build(**saved["config"]) if "state_dict" in saved and "config" in saved else build()
    if not hasattr(model, "module"):
        torch.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")  # from DataParallel
    model.load_state_dict(state)
    return model.eval()
