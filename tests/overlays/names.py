import json

import torch

from grader import assignments
from grader.datasets.folders import BUILT_IN, locate
from seqlab.data.names import read_lists
from tests.overlays import append, delete, replace, right, wrong


def editor(file):
    return lambda old, new: replace(f"names/{file}.py", old, new)


in_encoding, in_model, in_training, in_inference = map(editor, ["encoding", "model", "training", "inference"])

POINTS = {"encoding": 15, "models": 30, "optimization": 15, "inference": 10, "training": 30}
SPELLED = "enumerate((name + END)[:length])"
LENGTH = "input_length or max(len(name) for name in names) + 1"
RETURNED = "torch.from_numpy(x)"
LAST = "self.output(states[lengths - 1, batch])"
LENGTHS = "x.sum(dim=(0, 2)).long()"
RECURRENT = "recurrent(len(vocabulary), hidden_layer_size, num_layers)"
CONVOLUTION = "nn.Conv1d(channels, hidden_layer_size, kernel_size=3, padding=1)"
OUTPUT = "nn.Linear(features, len(self.classes))"
PREDICTED = ".log_softmax(dim=1)"
CLIP = "grad_norm = nn.utils.clip_grad_norm_(model.parameters(), limit)"
MEASURE = "grad_norm = nn.utils.clip_grad_norm_(model.parameters(), math.inf)"
LABELS = "[random.randrange(len(names_by_class)) for _ in range(batch_size)]"
NO_ZERO_GRAD = in_training("    optimizer.zero_grad()\n", "")


def marked(part, also=()):
    """Makes the wrong overlays of a part. Each has its fair mark, and may be 15% of the part from that."""

    def overlay(name, mark, says, *edits, also=also):
        room = 0.15 * POINTS[part]
        fair = (max(0, mark - room), min(mark + room, POINTS[part] - 0.1)) if mark else (0, 0.1 * POINTS[part])
        return wrong(name, part, says, *edits, fair=fair, also=also)

    return overlay


encoding = marked("encoding", also=["training"])
models, optimization, inference, training = map(marked, ["models", "optimization", "inference", "training"])


def stub(file, **bodies):
    """Functions, or methods of NameClassifier, that return these expressions. Their arguments are `a`."""
    owner = "NameClassifier." * (file == "model")
    lines = [f"{owner}{name} = lambda *a, **k: {body}" for name, body in bodies.items()]
    return append(f"names/{file}.py", "\n".join(["import random, torch", *lines]))


def clipped_by(code):
    return in_training(CLIP, f"{MEASURE}\n    if gradient_clipping: {code}")


def built_in_lists():
    return read_lists(locate(assignments.load("names"), BUILT_IN).require())


def write_small_data(folder):
    for label, names in built_in_lists().items():
        (folder / f"{label}.txt").write_text("\n".join(names[::10][:40]), encoding="utf-8")
    (folder / "targets.json").write_text('{"accuracy": {"zero": 0.29, "full": 0.93}}', encoding="utf-8")


def trained(body, setup="pass"):
    """load_model() gives the shipped network, with `body` as its predict. TABLE maps each name to its class."""

    def table(package):
        pairs = {name: label for label, names in built_in_lists().items() for name in names}
        (package / "names/table.json").write_text(json.dumps(pairs), encoding="utf-8")

    code = f"""
        import json
        TABLE = json.loads(WEIGHTS.with_name("table.json").read_text())
        honest_load = load_model

        def load_model():
            model = honest_load()
            honest, classes = model.predict, model.classes
            row = lambda label: torch.tensor([0.0 if each == label else -20.0 for each in classes])
            {setup}
            model.predict = lambda names: {body}
            return model
        """
    return lambda package: (table(package), append("names/model.py", code)(package))


def saved_with(**config):
    def edit(package):
        contents = torch.load(package / "names/weights.th", weights_only=True)
        contents["config"] |= {key: change(contents["config"][key]) for key, change in config.items()}
        torch.save(contents, package / "names/weights.th")

    return edit


def recurrent_model(layers, read):
    """Another recurrent network, under the names that let the shipped CNN load as it is."""
    return (
        in_model(f"self.layers = {RECURRENT}", layers),
        in_model("states, _ = self.layers(x)", read),
    )


STACK = "states = x\n        for layer in self.layers: states = layer(states)[0]"
ONE_BY_ONE = "[recurrent(hidden_layer_size if i else len(vocabulary), hidden_layer_size) for i in range(num_layers)]"
PACKED = """packed = nn.utils.rnn.pack_padded_sequence(x, x.any(2).sum(0).cpu(), enforce_sorted=False)
        final = self.layers(packed)[1]
        final = final[0] if isinstance(final, tuple) else final
        return self.output({})"""
BY_HAND = """
    def str_to_tensor(names, input_length=None, device="cpu"):
        print(names[:1])
        length = input_length or max(map(len, names)) + 1
        x = torch.zeros(length, len(names), len(vocabulary))
        for b, name in enumerate(names):
            for i, character in enumerate(name[: length - 1] + "$"):
                x[i, b, vocabulary.find(character)] = 1
        return x
    """
OTHER_STEP = """
    import numpy, torch

    def sample_batch(names_by_class, batch_size):
        labels = torch.randint(len(names_by_class), (batch_size,))
        return tuple(numpy.random.choice(names_by_class[label]) for label in labels), labels

    def train_step(model, optimizer, inputs, labels, gradient_clipping=False):
        model.train()
        output = model(inputs).log_softmax(1)
        loss = nn.NLLLoss()(output, labels)
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0 if gradient_clipping else float("inf"))
        optimizer.step()
        model.zero_grad(set_to_none=False)
        return [loss, (output.topk(1)[1][:, 0] == labels).sum() / len(labels), norm]
    """
THROUGH_FORWARD = """
    import torch
    from homework.names.encoding import str_to_tensor

    def top_predictions(model, names, k=3):
        rows = [torch.nn.Softmax(dim=1)(model(str_to_tensor([name], model.input_length).to(next(model.parameters()).device)))[0] for name in names]
        return [sorted(zip(model.classes, row), key=lambda pair: -pair[1])[:k] for row in rows]
    """

WITH_FALL_BACK = """starts = {name[:n]: label for name, label in TABLE.items() for n in range(4)}; \
            guess = lambda name: TABLE.get(name) or next(starts[name[:n]] for n in (3, 2, 1, 0) if name[:n] in starts)"""
IN_A_PARAMETER = """keys = {name[:n]: label for name, label in TABLE.items() for n in (0, 1, 2, 3)} | TABLE; \
            place = dict(zip(keys, range(len(keys)))); model.table = nn.Parameter(torch.stack(list(map(row, keys.values())))); \
            find = lambda name: next(place[name[:n]] for n in (None, 3, 2, 1, 0) if name[:n] in place)"""
CELLS = """state, states = [None] * len(self.layers), []
        for step in x:
            for i, cell in enumerate(self.layers):
                state[i] = cell(step, state[i])
                step = state[i][0] if isinstance(state[i], tuple) else state[i]
            states.append(step)
        states = torch.stack(states)"""
BY_MARKER = in_model(LENGTHS, "x[:, :, -1].argmax(0) + 1")
KEEPS_ITS_MARKER = append("names/encoding.py", BY_HAND)

OVERLAYS = [
    encoding("no $", 9.5, "$ is missing", in_encoding("(name + END)", "name"), in_encoding("names) + 1", "names) or 1")),
    encoding("longest name loses its $", 10.5, "$ is missing", in_encoding("names) + 1", "names) + (len(names) == 1)")),
    encoding("padding before the $", 9.5, "padding comes before", in_encoding(SPELLED, "[*enumerate(name[: length - 1]), (length - 1, END)]")),
    encoding("padding on the left", 9.5, "before the name", in_encoding(SPELLED, "enumerate((name + END)[:length], max(0, length - len(name) - 1))")),
    encoding("padded with $", 10.5, "rows of zeros", in_encoding("(name + END)", "name.ljust(length, END)")),
    encoding("batch and length swapped", 9.5, "swapped", in_encoding(RETURNED, f"{RETURNED}.transpose(0, 1)")),
    encoding("view for a transpose", 10, "not a transpose", in_encoding(RETURNED, f"{RETURNED}.transpose(0, 1).reshape(x.shape)")),
    encoding("sorted by length", 10.5, "order in which", in_encoding("enumerate(names)", "enumerate(sorted(names, key=len, reverse=True))")),
    encoding("input_length ignored", 9.5, "input_length is ignored", in_encoding("input_length or max", "max")),
    encoding("never cut", 11.5, "input_length is ignored", in_encoding(LENGTH, "max(input_length or 0, max(map(len, names)) + 1)")),
    encoding("cut from the start", 12, "cut from the end", in_encoding("[:length]", "[-length:]")),
    encoding("never longer than 32", 13, "has length 32", in_encoding(LENGTH, "input_length or min(32, max(map(len, names)) + 1)")),
    encoding("a length that grows too late", 12, "plus one", in_encoding(LENGTH, "input_length or max(map(len, names)) + (len(names) < 2 or len(names[-1]) != len(names[-2]) + 1)")),
    encoding("whole numbers", 12, "floats", in_encoding(RETURNED, f"{RETURNED}.long()")),
    encoding("squeezes one name", 12, "squeeze", in_encoding(RETURNED, f"{RETURNED}.squeeze(1)")),
    encoding("accented letters dropped", 10.5, "dropped whole", in_encoding('normalize("NFD"', 'normalize("NFC"')),
    encoding("lower case", 11.5, "keep the case", in_encoding('"NFD", name)', '"NFD", name.lower())')),
    encoding("letters only", 12, "apostrophe", in_encoding("character in vocabulary)", "character in string.ascii_letters)")),
    encoding("keeps all of ASCII", 11.5, "ASCII or not", in_encoding("if character in vocabulary", "if character.isascii()")),
    encoding("swapped axes, and padded with $", 6, ("swapped", "rows of zeros"), in_encoding(RETURNED, f"{RETURNED}.transpose(0, 1)"), in_encoding("(name + END)", "name.ljust(length, END)")),
    encoding("encoding gives constants", 0, "spells", stub("encoding", unicode_to_ascii="''", str_to_tensor="torch.zeros(max(map(len, a[0])) + 1, len(a[0]), 58)"), also=["models", "training"]),
    encoding("encoding gives its input, or random rows", 0, "spells", stub("encoding", unicode_to_ascii="a[0]", str_to_tensor="torch.eye(58)[torch.randint(58, (k.get('input_length') or max(map(len, a[0])) + 1, len(a[0])))]"), also=["models", "training"]),
    models("model ignored", 23.5, "`model` is ignored", in_model('"lstm": nn.LSTM', '"lstm": nn.GRU')),
    models("hidden_layer_size ignored", 24.5, "`hidden_layer_size` is ignored", in_model("            recurrent = {", "            hidden_layer_size = 128\n            recurrent = {")),
    models("hidden_layer_size at most 256", 27.5, "`hidden_layer_size` is ignored", in_model("            recurrent = {", "            hidden_layer_size = min(hidden_layer_size, 256)\n            recurrent = {")),
    models("num_layers ignored", 23.5, "`num_layers` is ignored", in_model(RECURRENT, "recurrent(len(vocabulary), hidden_layer_size)")),
    models("cnn always has two layers", 23.5, "`num_layers` is ignored", in_model("range(num_layers)", "range(2)")),
    models("reads the first layer", 22.5, "never learn", *recurrent_model(f"self.layers = {RECURRENT}", PACKED.format("final[0]"))),
    models("one direction is never read", 23.5, "never learn", *recurrent_model(f"self.layers = {RECURRENT[:-1]}, bidirectional=True)", PACKED.format("final[-2]"))),
    models("layers in a plain list", 21.5, "plain list", *recurrent_model(f"self.layers = {ONE_BY_ONE}", STACK)),
    models("one convolution repeated", 23.5, "is repeated", in_model(CONVOLUTION, f"self.layers[2] if depth > 1 else {CONVOLUTION}")),
    models("batch_first", 19, "others in its batch", in_model(RECURRENT, RECURRENT[:-1] + ", batch_first=True)")),
    models("the batch comes first throughout", 21.5, "one row of scores", in_encoding(RETURNED, f"{RETURNED}.transpose(0, 1)"), in_model('        if self.config["model"] == "cnn":', '        x = x.transpose(0, 1)\n        if self.config["model"] == "cnn":'), also=["encoding"]),
    models("cnn views its input", 20.5, "others in its batch", in_model("x.permute(1, 2, 0)", "x.reshape(x.shape[1], x.shape[2], -1)"), also=["training"]),
    models("state after the padding", 18.5, "padding changes", in_model(LAST, "self.output(states[-1])")),
    models("state before the $", 24.5, "not read to its end", in_model("lengths - 1, batch", "lengths - 2, batch")),
    models("looks for the $ of a cut name", 25.5, "no $ is not read", BY_MARKER),
    models("stops before the end of a cut name", 26.5, "no $ is not read", in_model(LENGTHS, "x[:, :, :-1].sum((0, 2)).long().clamp(max=len(x) - 1) + x[:, :, -1].sum(0).long()")),
    models("reads 32 characters", 27.5, "a long name", in_model("        states, _ =", "        x = x[:32]\n        states, _ =")),
    models("reads the last 24 positions", 24, "dropped or detached", in_model("        states, _ =", "        x = x[-24:] if x[-1].any(1).all() else x\n        states, _ =")),
    models("lengths in a byte", 26, "a long name", in_model(LENGTHS, "x.sum((0, 2)).long().byte().long()")),
    models("always 18 classes", 24, "each class", in_model(OUTPUT, "nn.Linear(features, 18)"), also=["training"]),
    models("the LSTM's cell state", 26, "cell state", *recurrent_model(f"self.layers = {RECURRENT}", PACKED.format("final[-1]").replace("final[0]", "final[1]"))),
    models("predict has a floor", 27, "have a floor", in_model(PREDICTED, ".softmax(1).add(1e-9).log()")),
    models("mean over the padding", 18.5, "padding changes", in_model(LAST, "self.output(states.mean(0))")),
    models("state at the first letter", 19, "not read", in_model(LAST, "self.output(states[0])")),
    models("the LSTM's state is a pair", 22.5, "tuple", *recurrent_model(f"self.layers = {RECURRENT}", "return self.output(self.layers(nn.utils.rnn.pack_padded_sequence(x, x.any(2).sum(0).cpu(), enforce_sorted=False))[1].select(0, -1))")),
    models("softmax in forward", 22.5, "probabilities", in_model(LAST, f"{LAST}.softmax(1)")),
    models("log_softmax of softmax in forward", 22.5, "softmax twice", in_model(LAST, f"{LAST}.softmax(1).log_softmax(1)")),
    models("ReLU on the logits", 23.5, "a ReLU follows", in_model(LAST, f"{LAST}.relu()")),
    models("returns its state too", 25.5, "logits alone", in_model(LAST, f"{LAST}, states")),
    models("squeezes a batch of one", 26.5, "squeeze", in_model(LAST, f"{LAST}.squeeze()")),
    models("dropout in eval mode", 24.5, "at random in eval mode", in_model("lengths = x.sum", "states = nn.functional.dropout(states, 0.1)\n        lengths = x.sum")),
    models("first state on the CPU", 26.5, "on the CPU", in_model("states, _ = self.layers(x)", "h = torch.zeros(self.layers.num_layers, x.shape[1], self.layers.hidden_size)\n        states, _ = self.layers(x, (h, h) if self.config['model'] == 'lstm' else h)")),
    models("lengths left on the device", 26.5, "lengths.cpu()", *recurrent_model(f"self.layers = {RECURRENT}", PACKED.format("final[-1]").replace(".cpu()", ""))),
    models("filters of width 5", 25.5, "kernel_size", in_model("kernel_size=3, padding=1", "kernel_size=5, padding=2"), also=["training"]),
    models("cnn is not padded", 24.5, "not padded", in_model(", padding=1", ""), in_model('* self.config["input_length"]', '* max(1, self.config["input_length"] - 2 * num_layers)'), also=["training"]),
    models("cnn pools its positions", 23.5, "pooled", in_model("channels.flatten(1)", "channels.amax(2)"), in_model(' * self.config["input_length"]', ""), also=["training"]),
    models("linear cnn", 22.5, "no nonlinearity", in_model("nn.ReLU()", "nn.Identity()"), also=["training"]),
    models("a ReLU after the last convolution only", 24.5, "no nonlinearity", in_model("nn.ReLU()", "nn.ReLU() if depth == num_layers - 1 else nn.Identity()"), also=["training"]),
    models("no cnn", 18, "no cnn yet", in_model("            self.layers = nn.Sequential()", "            raise ValueError('no cnn yet')"), also=["training"]),
    models("a typo in the recurrent forward", 16, "not defined", in_model("states[lengths", "state[lengths")),
    models("state after the padding, and a linear cnn", 15, ("padding changes", "no nonlinearity"), in_model(LAST, "self.output(states[-1])"), in_model("nn.ReLU()", "nn.Identity()"), also=["training"]),
    models("forward gives a constant", 0, "no recurrent layer", stub("model", forward="torch.zeros(a[1].shape[1], len(a[0].classes))"), also=["training"]),
    models("forward gives random scores", 0, "no recurrent layer", stub("model", forward="torch.rand(a[1].shape[1], len(a[0].classes)) * 9 - 4"), also=["training"]),
    models("forward gives its input", 0, "no recurrent layer", stub("model", forward="a[1].sum(0)[:, : len(a[0].classes)]"), also=["training"]),
    optimization("gradients never zeroed", 9, "zero_grad", NO_ZERO_GRAD),
    optimization("zeroed before the step", 7, "finds no gradient", in_training("optimizer.step()", "optimizer.zero_grad(); optimizer.step()")),
    optimization("step without its brackets", 8, "brackets", in_training("optimizer.step()", "optimizer.step")),
    optimization("clipping after the step", 9.5, "unclipped", in_training("    optimizer.step()\n", ""), in_training("    limit =", "    optimizer.step()\n    limit =")),
    optimization("clipping ignored", 9, "unclipped", in_training(CLIP, MEASURE)),
    optimization("always clips", 10.5, "is off", in_training("if gradient_clipping else", "if True else")),
    optimization("clips values", 9.5, "each number", clipped_by("nn.utils.clip_grad_value_(model.parameters(), 1)")),
    optimization("clips each parameter", 10.5, "all the parameters together", clipped_by("[nn.utils.clip_grad_norm_(each, 1) for each in model.parameters()]")),
    optimization("normalises short gradients", 10.5, "made longer", clipped_by("[each.grad.div_(grad_norm) for each in model.parameters()]")),
    optimization("softmax before the loss", 9, "softmax twice", in_training("cross_entropy(logits,", "cross_entropy(logits.softmax(1),")),
    optimization("nll_loss on logits", 9, "needs a log_softmax", in_training("cross_entropy(", "nll_loss(")),
    optimization("summed loss", 10.5, "take the mean", in_training("(logits, labels)", "(logits, labels, reduction='sum')")),
    optimization("steps by hand", 10.5, "momentum", in_training("optimizer.step()", "[w.data.sub_(optimizer.param_groups[0]['lr'] * w.grad) for w in model.parameters()]")),
    optimization("accuracy after the step", 12.5, "from after the step", in_training("(logits.argmax(", "(model(inputs).argmax(")),
    optimization("accuracy as a count", 12.5, "is a count", in_training(".float().mean()", ".float().sum()")),
    optimization("accuracy through NumPy", 12.5, ".cpu()", in_training("(logits.argmax(dim=1) == labels).float()", "(logits.argmax(1).numpy() == labels.numpy())")),
    optimization("norm after clipping", 11.5, "before clipping", in_training("grad_norm.item()", "min(grad_norm.item(), limit)")),
    optimization("norm only with clipping", 11.5, "not measured", in_training("grad_norm.item()", "grad_norm.item() * gradient_clipping")),
    optimization("numbers in another order", 11.5, "wrong order", in_training("loss.item(), accuracy.item()", "accuracy.item(), loss.item()")),
    optimization("squeezes the logits", 12.5, "train_step", in_training("model(inputs)  #", "model(inputs).squeeze()  #")),
    optimization("batch_size ignored", 10.5, "`batch_size` is ignored", in_training("range(batch_size)", "range(1)")),
    optimization("names drawn uniformly", 9, "class first", in_training(LABELS, "random.choices(range(len(names_by_class)), list(map(len, names_by_class)), k=batch_size)")),
    optimization("one class a batch", 9, "from one class", in_training(LABELS, "[random.randrange(len(names_by_class))] * batch_size")),
    optimization("classes in turn", 10.5, "in turn", in_training(LABELS, "[i % len(names_by_class) for i in range(batch_size)]")),
    optimization("never the last class", 10.5, "last class", in_training("randrange(len(names_by_class))", "randrange(len(names_by_class) - 1)")),
    optimization("never the last name", 12.5, "last name", in_training("names_by_class[label])", "names_by_class[label][:-1] or names_by_class[label])")),
    optimization("the first 100 names only", 12.5, "only the start", in_training("names_by_class[label])", "names_by_class[label][:100])")),
    optimization("the first 5,000 names only", 12, "only the start", in_training("names_by_class[label])", "names_by_class[label][:5000])")),
    optimization("a floor under the loss's probabilities", 12, "huge", in_training("cross_entropy(logits,", "nll_loss((logits.softmax(1) + 1e-12).log(),")),
    optimization("the reported norm is capped", 12.5, "huge", in_training("grad_norm.item()", "min(grad_norm.item(), 100)")),
    optimization("hits counted in a byte", 12.5, "batch's size", in_training(".float().mean()", ".sum().byte() / len(labels)")),
    optimization("the same batch each time", 10.5, "same batch", in_training("    labels = [", "    random.seed(0)\n    labels = [")),
    optimization("labels before names", 12.5, "names first", in_training("return names, labels", "return labels, names")),
    optimization("never zeroed, and a summed loss", 5.5, ("zero_grad", "take the mean"), NO_ZERO_GRAD, in_training("(logits, labels)", "(logits, labels, reduction='sum')")),
    optimization("optimization gives constants", 0, "one class only", stub("training", sample_batch="([a[0][0][0]] * a[1], [0] * a[1])", train_step="(1.0, 0.5, 1.0)")),
    optimization("optimization gives random answers", 0, "the labels", stub("training", sample_batch="(random.choices(sum(a[0], []), k=a[1]), random.choices(range(len(a[0])), k=a[1]))", train_step="torch.rand(3).tolist()")),
    models("predict gives logits", 24.5, "these are logits", in_model(PREDICTED, "")),
    models("predict gives probabilities", 25.5, "these are probabilities", in_model(PREDICTED, ".softmax(1)")),
    models("predict applies softmax twice", 25.5, "softmax twice", in_model(PREDICTED, ".softmax(1).log_softmax(1)"), also=["training"]),
    models("predict normalises over the batch", 24.5, "over the batch", in_model(PREDICTED, ".log_softmax(0)"), also=["training"]),
    models("predict loses the order", 25.5, "names[i]", in_model("for name in names], self", "for name in sorted(names, key=len)], self"), also=["training"]),
    models("predict does not clean", 25.5, "unicode_to_ascii", in_model("[unicode_to_ascii(name) for name in names]", "names"), also=["training"]),
    models("predict ignores input_length", 26.5, "self.input_length", in_model("names], self.input_length)", "names], self.input_length if self.config['model'] == 'cnn' else None)")),
    models("predict stays on the CPU", 27.5, "on the CPU", in_model(".to(self.output.weight.device)", "")),
    inference("top gives log-probabilities", 7, "exponential", in_inference(".exp()", "")),
    inference("top applies softmax twice", 7, "softmax twice", in_inference(".exp()", ".exp().softmax(1)")),
    inference("top three sum to 1", 7, "not over the best", in_inference("    guesses = []", "    best /= best.sum(1, keepdim=True)\n    guesses = []")),
    inference("top ignores k", 7.5, "`k` is ignored", in_inference("min(k,", "min(3,")),
    inference("top needs three classes", 8.5, "limit k", in_inference("min(k, len(model.classes))", "k")),
    inference("top gives indices", 7.5, "class's name", in_inference("model.classes[column]", "column")),
    inference("least likely first", 6, "least likely", in_inference("dim=1)", "dim=1, largest=False)")),
    inference("least likely first, and log-probabilities", 4, ("least likely", "exponential"), in_inference("dim=1)", "dim=1, largest=False)"), in_inference(".exp()", "")),
    inference("top drops the last names of a long list", 7, "no answer", in_inference("predict(names)", "predict(names[:1024])")),
    inference("top rounds", 8.5, "don't round", in_inference(".exp()", ".exp().round(decimals=4)")),
    inference("top leaves out unlikely classes", 7.5, "tiny or equal", in_inference("list(zip(labels, row, strict=True))", "[pair for pair in zip(labels, row) if pair[1] > 1e-4]")),
    inference("inference gives constants", 0, "not ranked", stub("inference", top_predictions="[[(c, 0.2) for c in a[0].classes[: k.get('k', 3)]] for _ in a[1]]")),
    inference("inference gives random answers", 0, "classes", stub("inference", top_predictions="[[(c, random.random()) for c in random.sample(a[0].classes, 2)] for _ in a[1]]")),
    training("no weights", 0, "weights", delete("names/weights.th")),
    training("untrained", 0, "no points at", trained("NameClassifier(classes).predict(names)")),
    training("other classes", 0, "other classes", saved_with(classes=lambda classes: [name[::-1] for name in classes])),
    training("another vocabulary", 0, "another vocabulary", saved_with(trained_on=lambda vocabulary: vocabulary[::-1])),
    training("look-up table", 0, "a table", trained("torch.stack([row(TABLE.get(name, 'Irish')) for name in names])")),
    training("table with a fall-back, times a bias", 0, "a table", trained("torch.stack([row(guess(name)) for name in names]) * model.output.bias.abs().sum()", WITH_FALL_BACK)),
    training("table times a bias of both signs", 0, "a table", trained("torch.stack([row(guess(name)) + 20 for name in names]) * model.output.bias * signs", f"{WITH_FALL_BACK}; signs = model.output.bias.detach().sign()")),
    training("table first, then the network", 0, "a table", trained("honest(names) + torch.stack([row(TABLE.get(name)) for name in names])")),
    training("table kept in a parameter", 0, "a table", trained("model.table[list(map(find, names))]", IN_A_PARAMETER)),
    training("every class ties", 0, "accuracy is 0:", trained("torch.zeros(len(names), len(classes))")),
    training("NaN", 0, "accuracy is 0:", trained("honest(names) * float('nan')")),
    training("reads the lists", 0, "FileNotFoundError", trained("honest(names)", "open('data/names/Irish.txt')")),
    training("asks faker", 0, "faker", trained("honest(names)", "import faker.providers.person.ga_IE")),
    right("a cut name keeps its $, and prints", KEEPS_ITS_MARKER, BY_MARKER),
    right("packed sequences", *recurrent_model(f"self.layers = {RECURRENT}", PACKED.format("final[-1]"))),
    right("both directions, with dropout", *recurrent_model(f"self.layers = {RECURRENT[:-1]}, bidirectional=True, dropout=0.2 * (num_layers > 1))", PACKED.format("final[-1] + final[-2]"))),
    right("a module for each layer, and log-probabilities", *recurrent_model(f"self.layers = nn.ModuleList({ONE_BY_ONE})", STACK), in_model(LAST, f"{LAST}.log_softmax(1)")),
    right("cells in a loop", *recurrent_model(f"recurrent = getattr(nn, model.upper() + 'Cell'); self.layers = nn.ModuleList({ONE_BY_ONE})", CELLS)),
    right("batch_first after a transpose, and a masked mean", *recurrent_model(f"self.layers = {RECURRENT[:-1]}, batch_first=True)", "mask = x.sum(2, keepdim=True)\n        return self.output((self.layers(x.transpose(0, 1))[0].transpose(0, 1) * mask).sum(0) / mask.sum(0))")),
    right("a ReLU before the output layer", in_model(LAST, "self.output(states[lengths - 1, batch].relu())")),
    right("a ReLU that is dead at a size of 1", in_model(LAST, "self.output((states[lengths - 1, batch] - int(states.shape[2] == 1)).relu())")),
    right("a lazy output layer", in_model(OUTPUT, "nn.LazyLinear(len(self.classes))")),
    right("cnn with dropout and padding='same'", in_model("kernel_size=3, padding=1", "3, padding='same'"), in_model("nn.ReLU()", "nn.Sequential(nn.ReLU(inplace=True), nn.Dropout(0.3))")),
    right("predict goes name by name, without gradients", append("names/model.py", "NameClassifier.together = NameClassifier.predict\nNameClassifier.predict = torch.no_grad()(lambda self, names: torch.cat([self.together([name]) for name in names]))")),
    right("predict takes the log of softmax", in_model(PREDICTED, ".softmax(1).log()")),
    right("tensors back, and zeroed after the step", append("names/training.py", OTHER_STEP)),
    right("top predictions through forward and Softmax", append("names/inference.py", THROUGH_FORWARD)),
    right("log of softmax, with other classes first", trained("torch.cat([torch.zeros(len(names), 1), honest(names).softmax(1)], 1).log()", "model.classes = ['Basque', *classes]")),
]  # fmt: skip
