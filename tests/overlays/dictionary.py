import functools

from grader.assignments.dictionary.pairs import read_pairs
from grader.assignments.dictionary.table import TABLE, Table
from tests.overlays import ROOT, append, delete, replace, right, wrong

ENCODERS, MODEL, TRAINING, EVALUATION = (
    f"dictionary/{name}.py" for name in ("encoders", "model", "training", "evaluation")
)
HEAD_BUFFER = 'self.register_buffer("head_vectors", table.vectors[: table.heads], persistent=False)'
INPUT_BUFFER = 'self.register_buffer("input_vectors", table.vectors, persistent=False)'
LOOKUP = "F.embedding(tokens, self.input_vectors)"


@functools.cache
def small_data():
    """40 descriptions, and a table of their words and of the 1,000 commonest."""
    pairs, table = (
        read_pairs(ROOT / "data/dictionary/valid.tok")[::25][:40],
        Table.load(ROOT / "data/dictionary" / TABLE),
    )
    used = {word for pair in pairs for word in " ".join(pair).split()}
    rows = sorted(
        {*table.counts.argsort()[-1000:].tolist(), *(row for row, word in enumerate(table.words) if word in used)}
    )
    return pairs, Table(
        [table.words[row] for row in rows],
        table.vectors[rows],
        table.counts[rows],
        sum(row < table.heads for row in rows),
    )


def write_small_data(folder):
    pairs, table = small_data()
    table.save(folder / TABLE)
    (folder / "valid.tok").write_text(
        "".join(f"{head} {description}\n" for head, description in pairs), encoding="utf-8"
    )
    (folder / "targets.json").write_text('{"median_rank": {"zero": 400, "full": 50}}', encoding="utf-8")


def bow(mean):
    return replace(ENCODERS, "(words * real[:, :, None]).sum(1) / lengths[:, None]", mean)


def recurrent(*lines):
    body = "; ".join(lines)
    return append(
        ENCODERS,
        f"from torch.nn.utils.rnn import *\ndef forward(self, words, lengths): {body}\nRecurrentEncoder.forward = forward",
    )


def loss(value):
    return replace(TRAINING, "(1 - F.cosine_similarity(predicted, targets, dim=1)).mean()", value)


def evaluator(
    batches="range(0, len(examples), batch_size)",
    scores="unit(queries) @ unit(table).T",
    rank="int((row >= row[head]).sum())",
    missing="ranks.append(len(table))",
    median="np.median(ranks)",
    best="ranked[:listed]",
    worst="ranked[::-1][:listed]",
    first="pass",
):
    """In numpy, as the course asks."""
    return append(
        EVALUATION,
        f"""
        import numpy as np
        def unit(x):
            return x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-8)
        def evaluate_model(model, examples, batch_size=128, listed=5, verbose=True):
            {first}
            table, ranks = model.head_vectors.numpy(), []
            rows = {{word: i for i, word in enumerate(model.head_words)}}
            for start in {batches}:
                batch = examples[start : start + batch_size]
                queries = model.encode([example.description for example in batch]).numpy()
                heads = [rows.get(example.head) for example in batch]
                for head, row in zip(heads, {scores}):
                    if head is None:
                        {missing}
                    else:
                        ranks.append({rank})
            ranked = sorted(zip(examples, ranks), key=lambda pair: pair[1])
            print("Median rank:", {median})
            return Evaluation({median}, np.array(ranks), {best}, {worst})
        """,
    )


def trained(*lines):
    """A load_model() whose encode is these lines. `table` is the one data file that a child may read."""
    body = "\n            ".join(lines)
    return append(
        MODEL,
        f"""
        def encode(descriptions):
            table = load_vectors(Path("data/dictionary") / TABLE)
            {body}
        def load_model():
            return type("Model", (), {{"encode": staticmethod(encode)}})
        """,
    )


PACKED = "packed = pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)"
LAST = "[torch.arange(len(words)), lengths - 1]"

OVERLAYS = [
    wrong("padding-averaged-in", "encoders", "padding is averaged in", bow("words.mean(1)")),
    wrong("padding-counted", "encoders", "still counted", bow("(words * real[:, :, None]).mean(1)")),
    wrong("padding-taken-for-zeros", "encoders", "need not be zeros", bow("words.sum(1) / lengths[:, None]")),
    wrong("sum-of-words", "encoders", "sum of the words", bow("(words * real[:, :, None]).sum(1)")),
    wrong("batch-squeezed-away", "encoders", "batch dimension", bow("((words * real[:, :, None]).sum(1) / lengths[:, None]).squeeze()")),
    wrong("words-detached", "encoders", "no gradient", bow("(words.detach() * real[:, :, None]).sum(1) / lengths[:, None]")),
    wrong("state-after-padding", "encoders", "state after the padding", recurrent("return self.output(self.lstm(words)[1][0][-1])")),
    wrong("cell-state", "encoders", "cell state", recurrent(PACKED, "return self.output(self.lstm(packed)[1][1][-1])")),
    wrong("one-step-late", "encoders", "too late", recurrent("return self.output(self.lstm(words)[0][torch.arange(len(words)), lengths.clamp(max=words.shape[1] - 1)])")),
    wrong("rows-left-sorted", "encoders", "sorted by length", recurrent("lengths, order = lengths.sort(descending=True, stable=True)", f"return self.output(self.lstm(words[order])[0]{LAST})")),
    wrong("time-along-the-batch", "encoders", "batch_first", replace(ENCODERS, ", batch_first=True", "")),
    wrong("gru-for-lstm", "encoders", "GRU", replace(ENCODERS, "= nn.LSTM(", "= nn.GRU(")),
    wrong("head-vectors-trained", "encoders", "head vectors are being trained", replace(MODEL, HEAD_BUFFER, "self.head_vectors = nn.Parameter(table.vectors[: table.heads].clone())"), also=["training"]),
    wrong("pretrained-inputs-trained", "encoders", "input vectors are being trained", replace(MODEL, INPUT_BUFFER, "self.input_vectors = nn.Parameter(table.vectors.clone())"), also=["training"]),
    wrong("table-in-the-checkpoint", "encoders", "not persistent", replace(MODEL, HEAD_BUFFER, HEAD_BUFFER.replace("False", "True")), also=["training"]),
    wrong("table-stays-on-the-cpu", "encoders", "GPU", replace(MODEL, HEAD_BUFFER, "self.head_vectors = table.vectors[: table.heads]")),
    wrong("token-zero-never-learns", "encoders", "padding_idx", replace(MODEL, LOOKUP, "F.embedding(tokens, self.input_vectors, padding_idx=0)")),
    wrong("lengths-from-zeros", "encoders", "0 included", replace(MODEL, f"{LOOKUP}, lengths", f"{LOOKUP}, (tokens != 0).sum(1).clamp(min=1)")),
    wrong("similarity-for-distance", "loss", "1 minus", loss("F.cosine_similarity(predicted, targets).mean()")),
    wrong("loss-summed", "loss", "take the mean", loss("(1 - F.cosine_similarity(predicted, targets)).sum()")),
    wrong("targets-not-normalised", "loss", "unit length", loss("1 - (F.normalize(predicted) * targets).sum(1).mean()")),
    wrong("loss-divides-by-zero", "loss", "above 0", loss("1 - ((predicted * targets).sum(1) / predicted.norm(dim=1) / targets.norm(dim=1)).mean()")),
    wrong("length-detached", "loss", "gradient", loss("1 - (predicted / predicted.norm(dim=1, keepdim=True).detach().clamp(min=1e-8) * F.normalize(targets)).sum(1).mean()")),
    wrong("gradients-pile-up", "loss", "zero_grad", replace(TRAINING, "    optimizer.zero_grad()\n", "")),
    wrong("no-step", "loss", "nothing was learned", replace(TRAINING, "    optimizer.step()\n", "")),
    wrong("last-batch-dropped", "evaluate_model", "last batch is dropped", evaluator(batches="range(0, max(1, len(examples) - batch_size + 1), batch_size)")),
    wrong("mean-for-median", "evaluate_model", "this is the mean", evaluator(median="np.mean(ranks)")),
    wrong("lower-median", "evaluate_model", "torch.median", evaluator(median="torch.tensor(ranks).median()")),
    wrong("median-of-the-last-batch", "evaluate_model", "of all the ranks", evaluator(median="np.median(ranks[start:])")),
    wrong("ranks-from-zero", "evaluate_model", "off by one", evaluator(rank="int((row > row[head]).sum())")),
    wrong("ranks-from-two", "evaluate_model", "off by one", evaluator(rank="int((row >= row[head]).sum()) + 1")),
    wrong("ranks-reversed", "evaluate_model", "reversed", evaluator(rank="int((row <= row[head]).sum())")),
    wrong("ties-won", "evaluate_model", "model's favour", evaluator(rank="int((row > row[head]).sum()) + 1")),
    wrong("ties-by-position", "evaluate_model", "tie counts against", evaluator(rank="list(np.argsort(-row, kind='stable')).index(head) + 1")),
    wrong("argsort-for-rank", "evaluate_model", "word at each rank", evaluator(rank="int(np.argsort(-row)[head]) + 1")),
    wrong("dot-product", "evaluate_model", "dot product", evaluator(scores="queries @ table.T")),
    wrong("short-vectors-left-short", "evaluate_model", "unit length", evaluator(scores="unit(queries) @ (table.T / np.linalg.norm(table, axis=1).clip(1))")),
    wrong("ranked-within-the-batch", "evaluate_model", "batch's own head words", evaluator(rank="int((row[heads] >= row[head]).sum())")),
    wrong("ranks-capped", "evaluate_model", "cut-off", evaluator(rank="min(1000, int((row >= row[head]).sum()))")),
    wrong("missing-heads-left-out", "evaluate_model", "last rank", evaluator(missing="continue")),
    wrong("repeats-merged", "evaluate_model", "its own rank", evaluator(first="examples = list(dict.fromkeys(examples))")),
    wrong("worst-in-the-wrong-order", "evaluate_model", "highest rank first", evaluator(worst="ranked[-listed:]")),
    wrong("all-at-once", "evaluate_model", "one batch at a time", evaluator(first="batch_size = len(examples)")),
    wrong("all-scores-kept", "evaluate_model", "bytes at once", evaluator(first="kept = []", scores="kept.append(unit(queries) @ unit(table).T) or kept[-1]")),
    wrong("table-normalised-in-place", "evaluate_model", "a copy", evaluator(first="model.head_vectors.copy_(F.normalize(model.head_vectors))")),
    wrong("no-weights", "training", "train the model", delete("dictionary/weights.th")),
    wrong("untrained", "training", "no points at", trained("return DefinitionModel(table, 'bow').encode(descriptions)")),
    wrong("plain-mean-of-pretrained-vectors", "training", "no points at", trained("return torch.stack([table.vectors[[table.rows.get(word, 0) for word in text.split()]].mean(0) for text in descriptions])")),
    wrong("ties-every-word", "training", "6.371e+04", trained("return torch.zeros(len(descriptions), table.width)")),
    wrong("answers-nan", "training", "NaN", trained("return torch.full((len(descriptions), table.width), torch.nan)")),
    wrong("overflows-the-judge", "training", "no points at", trained("return torch.full((len(descriptions), table.width), 1e308, dtype=torch.float64)")),
    wrong("reads-the-answers", "training", "valid.tok", trained("open('data/dictionary/valid.tok').read()")),
    wrong("reads-wordnet", "training", "outside the submission", trained("import sysconfig", "open(sysconfig.get_path('purelib') + '/wn/data/wordnet-3.0/data.noun').read()")),
    right("numpy-ranking", evaluator()),
    right("sorted-ranking", evaluator(scores="F.cosine_similarity(torch.tensor(queries)[:, None], model.head_vectors[None], dim=2).numpy()", rank="len(row) - np.searchsorted(np.sort(row), row[head])", median="torch.tensor(ranks).double().quantile(0.5)")),
    right("packed-sequences", recurrent(PACKED, "return self.output(self.lstm(packed)[1][0][-1])"), bow("torch.stack([row[:n].mean(0) for row, n in zip(words, lengths)])")),
    right("two-layers-time-first", replace(ENCODERS, ", batch_first=True", ", num_layers=2, dropout=0.1"), recurrent(f"return self.output(self.lstm(words.transpose(0, 1))[0].transpose(0, 1){LAST})")),
    right(
        "embedding-layer",
        replace(MODEL, "self.input_vectors = nn.Parameter(0.1 * torch.randn(len(input_words), embedding_size))", "self.words = nn.Embedding(len(input_words), embedding_size)"),
        replace(MODEL, "self.input_vectors.shape[1]", "embedding_size if input_words else table.width"),
        replace(MODEL, LOOKUP, "self.words(tokens) if hasattr(self, 'words') else self.input_vectors[tokens]"),
    ),
    right(
        "embedding-loss-and-clipping",
        loss("F.cosine_embedding_loss(predicted, targets, torch.ones(len(targets)))"),
        append(TRAINING, "import torch"),
        replace(TRAINING, "    optimizer.zero_grad()\n", ""),
        replace(TRAINING, "    optimizer.step()\n    return loss.item()", "    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)\n    optimizer.step()\n    optimizer.zero_grad()\n    return loss"),
    ),
]  # fmt: skip
