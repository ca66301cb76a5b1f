"""Optimizers, chosen by flags."""

from argparse import ArgumentParser, Namespace

import torch
from torch import nn

from .flags import at_least, positive

# BEGIN STAFF
from .muon import Muon

# END STAFF

OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "rmsprop": torch.optim.RMSprop,
    "adagrad": torch.optim.Adagrad,
}


def add_optimizer_arguments(
    parser: ArgumentParser, optimizer: str, learning_rate: float, momentum: float = 0.9, weight_decay: float = 0.0
) -> None:
    """Add the optimizer's flags, with a handout's defaults."""
    choices = list(OPTIMIZERS)
    # BEGIN STAFF
    choices.append("muon")
    parser.add_argument("--adam_rate", type=positive(float), default=3e-3, help="muon: the rate of the other weights")
    # END STAFF
    parser.add_argument("--optimizer", type=str.lower, choices=choices, default=optimizer, help="the update rule")
    parser.add_argument("--learning_rate", type=positive(float), default=learning_rate, help="at its peak")
    parser.add_argument("--momentum", type=at_least(0.0), default=momentum, help="for SGD")
    parser.add_argument("--weight_decay", type=at_least(0.0), default=weight_decay, help="the pull towards zero")


def make_optimizer(model: nn.Module, args: Namespace) -> torch.optim.Optimizer:
    """The optimizer that the flags describe, over the model's trainable parameters."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    # BEGIN STAFF
    if args.optimizer == "muon":
        # Muon suits maps between hidden layers, not tables indexed by a token or a class.
        tables: list[nn.Module] = [module for module in model.modules() if isinstance(module, nn.Embedding)]
        tables += [module for name, module in model.named_children() if name in ("embedding", "output")]
        in_tables = {parameter for module in tables for parameter in module.parameters()}
        matrices = {parameter: None for parameter in parameters if parameter.ndim > 1 and parameter not in in_tables}
        rest = [parameter for parameter in parameters if parameter not in matrices]
        return Muon(matrices, rest, args.learning_rate, args.adam_rate, args.momentum, args.weight_decay)
    # END STAFF
    options = {"lr": args.learning_rate, "weight_decay": args.weight_decay}
    if args.optimizer == "sgd":
        options["momentum"] = args.momentum
    return OPTIMIZERS[args.optimizer](parameters, **options)
