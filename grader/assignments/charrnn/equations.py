"""One step of a GRU as the judge computes it, with the mistakes that students make in the equations."""

import itertools
from collections.abc import Collection, Iterator

import numpy as np

from ...checking import Slip
from ...probing import Floats

NAMES = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
Blocks = list[list[Floats]]  # for each of NAMES, the blocks of r, z and n

MISTAKES = {
    "swapped": Slip("z and 1 - z are swapped. z keeps the old state, and 1 - z lets the new content in.", 0.35),
    "before": Slip("The reset gate comes before the hidden product. It multiplies the result, W_hn h + b_hn.", 0.25),
    "bias outside": Slip("b_hn is outside the bracket. The reset gate multiplies it too.", 0.4),
    "no reset": Slip("The reset gate r is never used. It multiplies W_hn h + b_hn.", 0.1),
    "z resets": Slip("The update gate z is used where the reset gate r belongs, in n.", 0.25),
    "resets all": Slip("A bracket is misplaced in n: the reset gate multiplies the input's term too.", 0.3),
    "resets input": Slip("The reset gate multiplies the input's term of n. It belongs to the state's term.", 0.25),
    "r added": Slip("The reset gate is added in n. It must multiply the state's term.", 0.25),
    "r with input": Slip("A bracket is misplaced in n: r is added to the input's term before it multiplies.", 0.3),
    "outside tanh": Slip("A bracket is misplaced in n: the state's term is outside the tanh.", 0.3),
    "no product": Slip("In n, the reset gate multiplies h itself. W_hn and b_hn are left out.", 0.2),
    "sigmoid n": Slip("n goes through a sigmoid. Use sigmoid for r and z, and tanh for n.", 0.3),
    "relu n": Slip("n goes through a ReLU. Use tanh for n.", 0.3),
    "linear n": Slip("The tanh of n is missing.", 0.3),
    "tanh r": Slip("The reset gate goes through tanh. A gate needs a sigmoid.", 0.3),
    "tanh z": Slip("The update gate goes through tanh. A gate needs a sigmoid.", 0.3),
    "linear r": Slip("The sigmoid of the reset gate is missing.", 0.3),
    "linear z": Slip("The sigmoid of the update gate is missing.", 0.3),
    "no bias_ih": Slip("bias_ih is never added.", 0.45),
    "no bias_hh": Slip("bias_hh is never added.", 0.45),
    "no b_hn": Slip("b_hn is never added.", 0.45),
    "bias_ih twice": Slip("bias_ih is used where bias_hh belongs.", 0.45),
    "biases swapped": Slip("b_in and b_hn have changed places.", 0.45),
    "transposed": Slip("The blocks of weight_hh are used transposed. W h is h @ W.T, or F.linear(h, W).", 0.35),
    "z from h_r": Slip("The update gate uses the state's term of the reset gate, W_hr h.", 0.35),
    "z from x_r": Slip("The update gate uses the input's term of the reset gate, W_ir x.", 0.35),
    "blind gates": Slip("The gates see the input alone. W_hr h and W_hz h are left out.", 0.15),
    "r mixes": Slip("The reset gate r is used where the update gate z belongs, in the last equation.", 0.25),
    "only n": Slip("The new state is n alone. The update gate must mix it with the old state.", 0.05),
    "n whole": Slip("In the last equation, n is not multiplied by 1 - z.", 0.3),
    "h whole": Slip("In the last equation, h is not multiplied by z.", 0.3),
    "z twice": Slip("In the last equation, n is multiplied by z. It needs 1 - z.", 0.3),
    "no bracket": Slip("In the last equation, 1 - z has no brackets around it.", 0.35),
    "minus": Slip("In the last equation, z * h is subtracted. Add it.", 0.35),
    "stateless": Slip(
        "The hidden state is dropped between steps. Each starts from the state that the last one made.", 0.25
    ),
}
ORDER = Slip("The gates are in the wrong order. Each parameter stacks r, then z, then n.", 0.4)


def cell(blocks: Blocks, x: Floats, h: Floats, made: Collection[str] = ()) -> Floats:
    """The next state, with the mistakes that are `made`."""

    def unless(right: Floats, **wrong: Floats) -> Floats:
        """`right`, unless a keyword names a mistake that is made."""
        return next((value for name, value in wrong.items() if name.replace("_", " ") in made), right)

    def squashed(total: Floats, name: str, usual: str) -> Floats:
        forms = {
            "sigmoid": (1 + np.tanh(total / 2)) / 2,
            "tanh": np.tanh(total),
            "relu": total.clip(0),
            "linear": total,
        }
        return forms[next((form for form in forms if f"{form} {name}" in made), usual)]

    w_i, w_h, b_i, b_h = map(np.array, blocks)
    h, w_h = h * ("stateless" not in made), unless(w_h, transposed=w_h.swapaxes(1, 2))
    b_i, b_h = (b_h, b_i) if "biases swapped" in made else (b_i, b_i if "bias_ih twice" in made else b_h)
    b_i, b_h = b_i * ("no bias_ih" not in made), b_h * ("no bias_hh" not in made)
    b_hn = b_h[2] * ("no b_hn" not in made)
    x_r, x_z, x_n = x @ w_i.swapaxes(1, 2) + b_i[:, None]
    h_r, h_z = (h @ w_h[:2].swapaxes(1, 2) + b_h[:2, None]) * ("blind gates" not in made)
    r = squashed(x_r + h_r, "r", "sigmoid")
    z = squashed((x_r if "z from x_r" in made else x_z) + (h_r if "z from h_r" in made else h_z), "z", "sigmoid")
    r, z, h_n = unless(r, z_resets=z, no_reset=1 + 0 * r), unless(z, r_mixes=r), h @ w_h[2].T + b_hn
    reset = unless(r * h_n, before=(r * h) @ w_h[2].T + b_hn, bias_outside=r * (h_n - b_hn) + b_hn, no_product=r * h)
    total = unless(
        x_n + reset, resets_all=r * (x_n + h_n), resets_input=r * x_n + h_n, r_added=x_n + r + h_n,
        r_with_input=(x_n + r) * h_n, outside_tanh=x_n,
    )  # fmt: skip
    n, z = squashed(total, "n", "tanh") + reset * ("outside tanh" in made), unless(z, swapped=1 - z)
    new = unless((1 - z) * n, n_whole=n, z_twice=z * n, no_bracket=1 - z * n)
    return unless(new + unless(z * h, h_whole=h, minus=-z * h), only_n=n)


def is_bias(weight: Floats, size: int) -> bool:
    return weight.size == max(weight.shape) and not weight.size % size


def readings(weights: dict[str, Floats], width: int, size: int) -> Iterator[Blocks]:
    """Each way in which these parameters could hold one layer. With torch's names, the right one comes first."""
    if set(NAMES) <= weights.keys():
        weights = {name: weights[name] for name in NAMES}
    matrices = [each for each in weights.values() if each.ndim == 2 and not is_bias(each, size)]
    biases = [row for each in weights.values() if is_bias(each, size) for row in each.reshape(-1, size)]
    if any(len(each) % size for each in matrices):  # made for x @ W
        matrices = [each.T for each in matrices]
    if any(len(each) % size for each in matrices):
        return
    pieces = [piece for each in matrices for piece in np.split(each, len(each) // size)]
    zeros: list[Floats] = [np.zeros(size)] * 3
    pairs = [(biases[:3], biases[3:]), (biases[::2], biases[1::2])] if len(biases) == 6 else []
    pairs += [(biases or zeros, zeros)] * (len(biases) in (0, 3))
    pairs = pairs[:1] if weights.keys() == set(NAMES) else pairs + [(b_h, b_i) for b_i, b_h in pairs]
    for order, turn in itertools.product(itertools.permutations(range(3)), (1, -1)):
        cut = [width if turn == 1 else size]  # a matrix may be for x and h joined, in either order
        apart = [half for each in pieces for half in np.split(each, cut if each.shape[1] == width + size else 1, 1)]
        w_i, w_h = ([each for each in apart if each.shape[1] == columns] for columns in (width, size))
        for b_i, b_h in pairs if len(w_i) == len(w_h) == 3 else ():
            yield [[each[gate] for gate in order] for each in (w_i, w_h, b_i, b_h)]
