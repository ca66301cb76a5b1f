"""What only staff need of the charrnn assignment. The handout leaves it out."""

from pathlib import Path

from seqlab.data.charrnn import Corpus, text_files

from ...staff.assignment_setup import AssignmentSetup, Download, addresses_credit
from ...staff.calibrate.baselines import bigram_nll
from ...staff.data.splitting import split_text

RECIPE = (
    "--hidden_size 128 --batch_size 32 --chunk_len 32 --optimizer adamw --learning_rate 0.01 --weight_decay 0.2"
    " --schedule decay --print_every 500"
)


def baseline(folder: Path) -> dict[str, float]:
    corpus = Corpus(folder)
    return {"nll": bigram_nll(corpus.training, corpus.pieces)}


setup = AssignmentSetup(
    files=lambda folder: {path.name: path for path in text_files(folder)},
    split=split_text,
    baseline=baseline,
    recipe=tuple(RECIPE.split()),
    fills_the_time=False,
    credits=addresses_credit,
    download=Download("https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"),
)
