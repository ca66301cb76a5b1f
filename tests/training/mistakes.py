"""Mistakes that keep a run from learning, each a few lines laid over the reference.

To try another, add a row and run pytest tests/training/test_health.py -k "its name".
"""

# fmt: off
from typing import NamedTuple

from tests.overlays import replace


class Mistake(NamedTuple):
    assignment: str
    name: str
    says: str  # in the first warning or error
    at: str  # in the line that it points to, or "" if it points to none
    stops: bool
    edits: list
    flags: tuple = ()


def rows(assignment, file):
    """stop and doubt make a row from pairs of old and new text in one file."""

    def row(stops, name, says, at, *texts, flags=()):
        edits = [replace(file, old, new) for old, new in zip(texts[::2], texts[1::2], strict=True)]
        MISTAKES.append(Mistake(assignment, name, says, at, stops, edits, flags))

    return lambda *given, **more: row(True, *given, **more), lambda *given, **more: row(False, *given, **more)


MISTAKES = []
ZERO, BACKWARD, STEP = "optimizer.zero_grad()", "loss.backward()", "optimizer.step()"

stop, doubt = rows("language", "train.py")
stop("no zero_grad", "never cleared", "backward", ZERO, "pass")
stop("zero_grad without ()", "never cleared", "zero_grad", ZERO, "optimizer.zero_grad")
stop("step without ()", "optimizer.step() is not called", "optimizer.step", STEP, "optimizer.step")
stop("backward without ()", "backward() is never called", "loss.backward", BACKWARD, "loss.backward")
stop("zero_grad before step", "between backward and step", "zero_grad", ZERO, "pass", STEP, f"{ZERO}; {STEP}")
stop("step before backward", "comes before", "step", STEP, "pass", BACKWARD, f"{STEP}; {BACKWARD}")
stop("targets shifted", "has just read", "cross_entropy", "logits = model(batch)[:, :, :-1]", "logits = model(batch)[:, :, 1:]")
stop("targets ahead", "after the next", "cross_entropy", "(logits, targets)", "(logits[:, :, :-1], targets[:, 1:])")
stop("softmax twice", "applied twice", "cross_entropy", "(logits, targets)", "(logits.softmax(1), targets)")
stop("nll of logits", "raw logits", "nll_loss", "F.cross_entropy", "F.nll_loss")
stop("reshaped logits", "different orders", "cross_entropy", "(logits, targets)", "(logits.reshape(-1, 28), targets.flatten())")
stop("negative loss", "wrong sign", "cross_entropy", "F.cross_entropy", "-F.cross_entropy")
stop("detached loss", "has no gradient", "detach", "(logits, targets)", "(logits.detach(), targets)")
doubt("summed loss", "a sum", "cross_entropy", "(logits, targets)", "(logits, targets, reduction='sum')")
doubt("own optimizer", "not by the optimizer", "SGD", STEP, "torch.optim.SGD(model.parameters(), 0.1).step()")
doubt("rate too low", "too low", "", flags=("--learning_rate=1e-5",))
doubt("rate too high", "too high", "", flags=("--optimizer=adam", "--learning_rate=0.5"))

stop, doubt = rows("language", "models.py")
LEFT = "((kernel_size - 1) * dilation, 0)"
stop("padding on both sides", "sees the future", "ConstantPad1d", LEFT, "(dilation, dilation)")
stop("no shift", "its own label", "cat", "[first, following]", "[following, first]")
stop("plain list", "self.blocks is a plain list", "self.blocks", "nn.Sequential()", "[]", "self.blocks(x)", "nn.Sequential(*self.blocks)(x)")
stop("plain tensor", "nn.Parameter", "self.first", "nn.Parameter(torch.zeros(len(vocab)))", "torch.zeros(28, requires_grad=True)")
stop("layer in forward", "new at each call", "Conv1d", "self.output(self", "nn.Conv1d(self.config['channels'], 28, 1)(self")
stop("probabilities", "returns probabilities", "softmax", "following], dim=2)", "following], dim=2).softmax(1)")
stop("detached blocks", "detached", "detach", "self.blocks(x))", "self.blocks(x).detach())")
doubt("relu on logits", "ReLU", "relu", "self.output(self.blocks(x))", "self.output(self.blocks(x)).relu()")
doubt("large weights", "first loss", "randn", "torch.zeros(len(vocab)))\n        self.blocks", "500 * torch.randn(28))\n        self.blocks")
doubt("constant first", "plain tensor", "self.first", "nn.Parameter(torch.zeros(len(vocab)))", "torch.zeros(28)")
doubt("unused layer", "never used", "self.norm", "self.blocks = ", "self.norm = nn.LayerNorm(8)\n        self.blocks = ")

stop, doubt = rows("names", "names/training.py")
stop("no zero_grad", "never cleared", "backward", ZERO, "pass", flags=("--gradient_clipping",))
stop("softmax over the batch", "over the batch", "nll_loss", "F.cross_entropy(logits,", "F.nll_loss(logits.log_softmax(0),")
doubt("one class a batch", "the same label", "", "[random.randrange(len(names_by_class)) for _ in range(batch_size)]", "[random.randrange(len(names_by_class))] * batch_size")
doubt("one seed", "batches are the same", "", "labels = [random", "random.seed(0)\n    labels = [random")

stop, doubt = rows("names", "names/model.py")
doubt("first state", "first position", "states[0]", "states[lengths - 1, batch]", "states[0]")
doubt("last state", "padding changes", "states[-1]", "states[lengths - 1, batch]", "states[-1]")
doubt("batch_first", "others in its batch", "forward", "hidden_layer_size, num_layers)", "hidden_layer_size, num_layers, batch_first=True)")
doubt("zero weights", "", "", "self.output = nn.Linear(features, len(self.classes))", "self.output = nn.Linear(features, len(self.classes))\n        for each in self.parameters():\n            nn.init.zeros_(each)")

stop, doubt = rows("acceptability", "acceptability/training.py")
LOSS = "F.binary_cross_entropy(model(tokens), labels)\n"
stop("sigmoid twice", "applied twice", "with_logits", LOSS, "F.binary_cross_entropy_with_logits(model(tokens), labels)\n")
stop("labels flipped", "label 0 for 1", "cross_entropy", LOSS, "F.binary_cross_entropy(model(tokens), 1 - labels)\n")

stop, doubt = rows("acceptability", "acceptability/model.py")
stop("no sigmoid", "sigmoid", "return", ".sigmoid()", " - 1")
doubt("relu before sigmoid", "ReLU", "relu", ".sigmoid()", ".relu().sigmoid()")

stop, doubt = rows("charrnn", "charrnn/char_rnn.py")
stop("input as target", "has just read", "criterion", "target.flatten()", "inp.flatten()")
ALL = "logits, _ = self.decoder(inp, hidden)"
stop("fresh state", "fresh hidden state", "criterion", ALL, "logits = torch.cat([self.decoder(x, hidden)[0] for x in inp])")
doubt("detached state", "detached", "detach", ALL, "logits = torch.cat([(hidden := self.decoder(x, (hidden[1] if i else hidden).detach()))[0] for i, x in enumerate(inp)])")
stop("last position", "only the last", "criterion", "(logits, target.flatten())", "(logits[-1:], target.flatten()[-1:])")

stop, doubt = rows("charrnn", "charrnn/decoder.py")
doubt("no recurrence", "not passed on", "forward", "states, hidden = self.gru(embedded, hidden)", "states = torch.cat([self.gru(x[None], hidden)[0] for x in embedded])")

stop, doubt = rows("translation", "translation/transformer.py")
stop("no mask", "sees the future", "self_attention", "[None].to(x.device)", "[None].to(x.device) | True")
doubt("no positions", "add the positions", "forward", " + positions)", ")")
doubt("source ignored", "do not depend on the input", "forward", "x = layer(x, memory, source_mask,", "x = layer(x, 0 * memory, source_mask,")

stop, doubt = rows("translation", "translation/data.py")
stop("no shift", "shifted by one", "", "[[BOS, *target] for", "[[*target, EOS] for")

stop, doubt = rows("translation", "translation/training.py")
doubt("max for min", "the schedule", "", "* min(step", "* max(step")

stop, doubt = rows("dictionary", "dictionary/training.py")
stop("similarity", "wrong sign", "cosine_loss", "(1 - F.cosine_similarity", "(F.cosine_similarity")
doubt("similarity, only reported", "wrong cosine distance", "cosine_similarity", "(1 - F.cosine_similarity", "(F.cosine_similarity", flags=("--loss=softmax",))
doubt("AdamW's decay with Adam", "outweigh the loss", "", flags=("--optimizer=adam", "--weight_decay=0.1"))
stop("wrong axis", "over the batch", "cosine_loss", "dim=1", "dim=0")
doubt("very little data", "very little of the data", "", flags=("--max_examples=500",))
doubt("tiny vocabulary", "most words are unknown", "", flags=("--vocab_size=50",))
doubt("two words", "cuts off", "", flags=("--max_seq_len=2",))
doubt("words dropped", "--word_dropout 0.9", "", flags=("--word_dropout=0.9",))
doubt("Adam's rate for SGD", "too low", "", flags=("--optimizer=sgd",))

stop, doubt = rows("dictionary", "dictionary/evaluation.py")
doubt("rank of some words", "wrong ranks", "count_nonzero", "(scores < scores[rows[head]])", "(scores[: rows[head]] < scores[rows[head]])")
doubt("rank by dot product", "wrong ranks", "", "F.normalize(model.head_vectors)", "model.head_vectors")
doubt("mean rank", "wrong median rank", "mean", "statistics.median", "statistics.mean")

stop, doubt = rows("dictionary", "dictionary/model.py")
doubt("other rows", "another's vector", "head_vectors", "table.vectors[: table.heads],", "table.vectors[: table.heads].flip(0),")

stop, doubt = rows("names", "names/training.py")
stop("names shuffled alone", "wrong labels", "shuffle", "return names, labels", "random.shuffle(names)\n    return names, labels")
doubt("last class never drawn", "never draws", "randrange", "randrange(len(names_by_class))", "randrange(len(names_by_class) - 1)")
doubt("first names only", "same few names", "", "random.choice(names_by_class[label])", "names_by_class[label][0]")
doubt("accuracy as a count", "wrong accuracy", "argmax", ".float().mean()", ".float().sum()")
doubt("never clipped", "is clipped to", "clip_", "(), limit)", "(), math.inf)", flags=("--gradient_clipping",))
stop("own guesses", "own guesses", "cross_entropy", "(logits, labels)", "(logits, logits.argmax(1))")
doubt("three letters", "cuts off", "", flags=("--input_length=3",))
doubt("short run", "too short", "", flags=("--samples=100",))
doubt("two units", "too small", "", flags=("--hidden_layer_size=2",))

stop, doubt = rows("names", "names/encoding.py")
doubt("columns reversed", "its own column", "x[i, -1", "x[i, b,", "x[i, -1 - b,")

stop, doubt = rows("acceptability", "acceptability/data.py")
stop("labels sorted alone", "wrong labels", "sorted", "torch.tensor(labels,", "torch.tensor(sorted(labels),")
doubt("no shuffle", "does not shuffle", "DataLoader", "batch_size, shuffle, collate", "batch_size, False, collate")
doubt("split for tokenize", "reads back as", "split", "UNKNOWN) for word in tokenize(sentence)", "UNKNOWN) for word in sentence.split()")
doubt("rare words kept", "build_vocabulary drops", "min_count", ">= min_count", "< min_count")
doubt("min_count as a size", "--min_count 5000", "", flags=("--min_count=5000",))

stop, doubt = rows("acceptability", "acceptability/training.py")
doubt("accuracy by batches", "wrong accuracy", "", "correct / count", "correct / len(loader)")

stop, doubt = rows("charrnn", "charrnn/char_rnn.py")
stop("target as input", "its own labels", "criterion", ALL, "logits, _ = self.decoder(target, hidden)")
doubt("tiny chunks", "--chunk_len 4", "", flags=("--chunk_len=4",))

stop, doubt = rows("charrnn", "charrnn/decoder.py")
doubt("index in the text", "char_tensor", "index", "vocab.index(character)", "string.index(character) % 9")

stop, doubt = rows("translation", "translation/training.py")
stop("target_out as input", "its own labels", "loss", "batch.source, batch.target_in", "batch.source, batch.target_out")
stop("target_in as labels", "its own labels", "loss", "batch.target_out, smoothing", "batch.target_in, smoothing")
doubt("long warm-up", "--warmup 40000", "", flags=("--warmup=40000",))
doubt("smoothing", "--label_smoothing 0.9", "", flags=("--label_smoothing=0.9",))

stop, doubt = rows("translation", "translation/data.py")
stop("sources sorted alone", "another's target", "Batch(", "pad([source for source, _ in examples])", "pad(sorted([source for source, _ in examples], key=len))")
doubt("overlap kept", "too good to be true", "return", "sources and english", "sources or english")

stop, doubt = rows("translation", "translation/attention.py")
doubt("padding unmasked", "padding_mask is wrong", "PAD", "(tokens != PAD)", "(tokens >= PAD)")
doubt("no scale", "not scaled", "scores", " / math.sqrt(query.shape[-1])", "")

stop, doubt = rows("translation", "translation/transformer.py")
doubt("no residual", "residual", "feed_forward", "source_mask))\n        return x + ", "source_mask))\n        return ")
doubt("small embeddings", "sqrt(d_model)", "embedding", " * math.sqrt(self.d_model)", "")
doubt("start ignored", "step by step", "positions", "[start : start + tokens", "[: tokens")

stop, doubt = rows("translation", "translation/decoding.py")
doubt("least likely token", "greedy_decode gives", "argmin", "argmax", "argmin")
