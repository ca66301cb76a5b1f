"""Hard-example mining: spend the steps on the names that the model has yet to learn."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from homework.names import NameClassifier, str_to_tensor
from homework.names.evaluation import chunks

FLOOR = 0.05  # how often a name that is known comes up, against one that is quite wrong
NAMES_PER_ROUND = 3  # times the number of names


def hard_batches(
    model: NameClassifier, names_by_class: Sequence[Sequence[str]], columns: Tensor, batch_size: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Inputs and labels without end. The model scores class i in its column `columns[i]`.

    A name's label is drawn as it would be if classes were drawn uniformly. So the best answer for each
    name stays the same, however much more often than the others it comes up.
    """
    names = sorted({name for listed in names_by_class for name in listed}, key=lambda name: (len(name), name))
    row = {name: index for index, name in enumerate(names)}
    joint = torch.zeros(len(names), len(model.classes))  # in proportion to p(name, class)
    for column, listed in zip(columns, names_by_class, strict=True):
        joint[:, column] = torch.tensor([row[name] for name in listed]).bincount(minlength=len(names)) / len(listed)
    mass = joint.sum(1)
    ideal = joint / mass[:, None]  # p(class | name)
    while True:
        with torch.no_grad():
            believed = torch.cat([model.predict(chunk) for chunk in chunks(names)]).exp().cpu()
        error = (believed - ideal).abs().sum(1) / 2  # from 0 to 1
        drawn = torch.multinomial(mass.sqrt() * (error.nan_to_num() + FLOOR), NAMES_PER_ROUND * len(names), True)
        for batch in drawn.split(batch_size):
            inputs = str_to_tensor([names[index] for index in batch.tolist()], model.input_length)
            yield inputs, torch.multinomial(ideal[batch], 1)[:, 0]
