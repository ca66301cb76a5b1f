import json

import torch

from grader import assignments
from grader.datasets.folders import BUILT_IN, locate
from seqlab.data.names import read_lists
from tests.overlays import append, delete, replace, right, wrong


def editor(file):
    return lambda old, new: replace(f"names/{file}.py", old, new)


in_encoding, in_model, in_training, in_inference = map(editor, ["encoding", "model", "training", "inference"])

PADDED = "row[:length] + [padding] * (length - len(row))"
LAST = "self.output(states[last, torch.arange(len(last))])"
RECURRENT = "recurrent(len(vocabulary), hidden_layer_size, num_layers)"
CONVOLUTION = "nn.Conv1d(channels, hidden_layer_size, kernel_size=3, padding=1), nn.ReLU()"
PREDICTED = "[order.argsort()].log_softmax(1)"
CLIP = "nn.utils.clip_grads_with_norm_(model.parameters(), MAX_GRAD_NORM, grad_norm)"
LABELS = "random.choices(range(len(names_by_class)), k=batch_size)"
USERS_OF_ENCODING = ["inference", "training"]


def built_in_lists():
    return read_lists(locate(assignments.load("names"), BUILT_IN).require())


def write_small_data(folder):
    for label, names in built_in_lists().items():
        (folder / f"{label}.txt").write_text("\n".join(names[::10][:40]), encoding="utf-8")
    (folder / "targets.json").write_text('{"accuracy": {"zero": 0.05, "full": 0.93}}', encoding="utf-8")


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
        in_model("states, _ = self.layers(x)  # (L, B, hidden)", read),
    )


STACK = "states = x\n        for layer in self.layers: states = layer(states)[0]"
ONE_BY_ONE = "[recurrent(hidden_layer_size if i else len(vocabulary), hidden_layer_size) for i in range(num_layers)]"
PACKED = """packed = nn.utils.rnn.pack_padded_sequence(x, x.any(2).sum(0), enforce_sorted=False)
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
        rows = [torch.nn.Softmax(dim=1)(model(str_to_tensor([name], model.input_length)))[0] for name in names]
        return [sorted(zip(model.classes, row), key=lambda pair: -pair[1])[:k] for row in rows]
    """

OVERLAYS = [
    wrong("no $", "encoding", "$ is missing", in_encoding("(name) + END]", "(name) or ' ']"), also=USERS_OF_ENCODING),
    wrong("longest name loses its $", "encoding", "$ is missing", in_encoding("max(map(len, rows))", "max(map(len, rows)) - (len(rows) > 1)"), also=USERS_OF_ENCODING),
    wrong("padding before the $", "encoding", "padding comes before", in_encoding(PADDED, "(row[:-1] + [padding] * (length - len(row)) + row[-1:])[:length]"), also=USERS_OF_ENCODING),
    wrong("padding on the left", "encoding", "padding comes before", in_encoding(PADDED, "[padding] * (length - len(row)) + row[:length]"), also=USERS_OF_ENCODING),
    wrong("padded with $", "encoding", "rows of zeros", in_encoding("padding = len(vocabulary)", "padding = INDEX[END]"), also=USERS_OF_ENCODING),
    wrong("batch and length swapped", "encoding", "swapped", in_encoding("indices.T", "indices"), also=USERS_OF_ENCODING),
    wrong("view for a transpose", "encoding", "row [i, b]", in_encoding("indices.T", "indices.reshape(length, -1)"), also=USERS_OF_ENCODING),
    wrong("input_length ignored", "encoding", "input_length is ignored", in_encoding("input_length or max", "max"), also=USERS_OF_ENCODING),
    wrong("never cut", "encoding", "input_length is ignored", in_encoding("input_length or max(map(len, rows))", "max(input_length or 0, *map(len, rows))"), also=USERS_OF_ENCODING),
    wrong("cut from the start", "encoding", "cut from the end", in_encoding("row[:length]", "row[-length:]"), also=USERS_OF_ENCODING),
    wrong("whole numbers", "encoding", "floats", in_encoding(".long())", ".long()).long()"), also=USERS_OF_ENCODING),
    wrong("accented letters dropped", "encoding", "decompose", in_encoding('normalize("NFD"', 'normalize("NFC"'), also=USERS_OF_ENCODING),
    wrong("lower case", "encoding", "keep the case", in_encoding('"NFD", name)', '"NFD", name.lower())'), also=USERS_OF_ENCODING),
    wrong("keeps all of ASCII", "encoding", "ASCII or not", in_encoding("if character in INDEX", "if character.isascii()"), also=USERS_OF_ENCODING),
    wrong("model ignored", "models", "`model` is ignored", in_model('"lstm": nn.LSTM', '"lstm": nn.GRU')),
    wrong("hidden_layer_size ignored", "models", "`hidden_layer_size` is ignored", in_model("            recurrent = {", "            hidden_layer_size = 128\n            recurrent = {")),
    wrong("num_layers ignored", "models", "`num_layers` is ignored", in_model(RECURRENT, "recurrent(len(vocabulary), hidden_layer_size)")),
    wrong("cnn always has two layers", "models", "`num_layers` is ignored", in_model("* (num_layers - 1)", "* 1")),
    wrong("reads the first layer", "models", "last layer's state", *recurrent_model(f"self.layers = {RECURRENT}", PACKED.format("final[0]"))),
    wrong("layers in a plain list", "models", "attributes", *recurrent_model(f"self.layers = {ONE_BY_ONE}", STACK)),
    wrong("batch_first", "models", "batch and length swapped", in_model(RECURRENT, RECURRENT[:-1] + ", batch_first=True)"), also=["inference"]),
    wrong("cnn views its input", "models", "view for a permute", in_model("x.permute(1, 2, 0)", "x.reshape(x.shape[1], x.shape[2], -1)"), also=["training"]),
    wrong("state after the padding", "models", "over the padding", in_model(LAST, "self.output(states[-1])")),
    wrong("state before the $", "models", "its own end, the $", in_model(".long() - 1", ".long() - 2")),
    wrong("mean over the padding", "models", "over the padding", in_model(LAST, "self.output(states.mean(0))")),
    wrong("state at the first letter", "models", "not read", in_model(LAST, "self.output(states[0])"), also=["inference"]),
    wrong("softmax in forward", "models", "softmax twice", in_model(LAST, f"{LAST}.softmax(1)")),
    wrong("log_softmax of softmax in forward", "models", "softmax twice", in_model(LAST, f"{LAST}.softmax(1).log_softmax(1)")),
    wrong("squeezes a batch of one", "models", "expected shape (1, 5)", in_model(LAST, f"{LAST}.squeeze()"), also=["inference"]),
    wrong("dropout in eval mode", "models", "eval mode", in_model("last = x.sum", "states = nn.functional.dropout(states, 0.1)\n        last = x.sum"), also=["inference"]),
    wrong("filters of width 5", "models", "width", in_model("kernel_size=3, padding=1", "kernel_size=5, padding=2"), also=["training"]),
    wrong("linear cnn", "models", "nonlinearity", in_model("nn.ReLU()", "nn.Identity()"), also=["training"]),
    wrong("gradients never zeroed", "optimization", "never zeroed", in_training("    optimizer.zero_grad()\n", "")),
    wrong("zeroed before the step", "optimization", "did not move", in_training("optimizer.step()", "optimizer.zero_grad(); optimizer.step()")),
    wrong("clipping after the step", "optimization", "after the step", in_training("    optimizer.step()\n", ""), in_training("    if gradient_clipping:", "    optimizer.step()\n    if gradient_clipping:")),
    wrong("clipping ignored", "optimization", "flag is ignored", in_training(CLIP, "pass")),
    wrong("always clips", "optimization", "is off", in_training("if gradient_clipping:", "if True:")),
    wrong("clips values", "optimization", "by itself", in_training(CLIP, "nn.utils.clip_grad_value_(model.parameters(), 1)")),
    wrong("clips each parameter", "optimization", "all the parameters together", in_training(CLIP, "[nn.utils.clip_grad_norm_(each, 1) for each in model.parameters()]")),
    wrong("normalises short gradients", "optimization", "made longer", in_training(CLIP, "[each.grad.div_(grad_norm) for each in model.parameters()]")),
    wrong("softmax before the loss", "optimization", "softmax twice", in_training("cross_entropy(logits,", "cross_entropy(logits.softmax(1),")),
    wrong("summed loss", "optimization", "take the mean", in_training("(logits, labels)", "(logits, labels, reduction='sum')")),
    wrong("steps by hand", "optimization", "momentum", in_training("optimizer.step()", "[w.data.sub_(optimizer.param_groups[0]['lr'] * w.grad) for w in model.parameters()]")),
    wrong("accuracy after the step", "optimization", "before the step", in_training("(logits.argmax(1)", "(model(inputs).argmax(1)")),
    wrong("accuracy as a count", "optimization", "from 0 to 1", in_training(".float().mean()", ".float().sum()")),
    wrong("norm after clipping", "optimization", "before clipping", in_training(CLIP, f"{CLIP}; grad_norm = grad_norm.clamp(max=1)")),
    wrong("batch_size ignored", "optimization", "`batch_size` is ignored", in_training("k=batch_size", "k=1")),
    wrong("names drawn uniformly", "optimization", "class first", in_training("k=batch_size", "list(map(len, names_by_class)), k=batch_size")),
    wrong("one class a batch", "optimization", "for each example", in_training(LABELS, "[random.randrange(len(names_by_class))] * batch_size")),
    wrong("never the last name", "optimization", "the last too", in_training("names_by_class[label])", "names_by_class[label][:-1] or names_by_class[label])")),
    wrong("the same batch each time", "optimization", "new batch", in_training("    labels = random", "    random.seed(0)\n    labels = random")),
    wrong("predict gives logits", "inference", "logits", in_model(PREDICTED, "[order.argsort()]")),
    wrong("predict applies softmax twice", "inference", "softmax twice", in_model(PREDICTED, "[order.argsort()].softmax(1).log_softmax(1)"), also=["training"]),
    wrong("predict loses the order", "inference", "names[i]", in_model(PREDICTED, ".log_softmax(1)"), also=["training"]),
    wrong("predict ignores input_length", "inference", "input_length is ignored", in_model("batch.tolist()], self.input_length)", "batch.tolist()], self.input_length if self.config['model'] == 'cnn' else None)")),
    wrong("top gives log-probabilities", "inference", "exponential", in_inference(".exp()", "")),
    wrong("top applies softmax twice", "inference", "softmax twice", in_inference(".exp()", ".exp().softmax(1)")),
    wrong("top three sum to 1", "inference", "not over the best", in_inference("    return [", "    probabilities /= probabilities.sum(1, keepdim=True)\n    return [")),
    wrong("top ignores k", "inference", "expected 1", in_inference("min(k,", "min(3,")),
    wrong("top needs three classes", "inference", "as many as there are", in_inference("min(k, len(model.classes))", "k")),
    wrong("least likely first", "inference", "likeliest first", in_inference("dim=1)", "dim=1, largest=False)")),
    wrong("no weights", "training", "train the model first", delete("names/weights.th")),
    wrong("untrained", "training", "no points at", trained("NameClassifier(classes).predict(names)")),
    wrong("other classes", "training", "other classes", saved_with(classes=lambda classes: [name[::-1] for name in classes])),
    wrong("another vocabulary", "training", "another vocabulary", saved_with(trained_on=lambda vocabulary: vocabulary[::-1])),
    wrong("look-up table", "training", "look-up table", trained("torch.stack([row(TABLE.get(name, 'Irish')) for name in names])")),
    wrong("table first, then the network", "training", "look-up table", trained("honest(names) + torch.stack([row(TABLE.get(name)) for name in names])")),
    wrong("table kept in a parameter", "training", "look-up table", trained("model.table[[place.get(name, 0) for name in names]]", "place = dict(zip(TABLE, range(len(TABLE)))); model.table = nn.Parameter(torch.stack(list(map(row, TABLE.values()))))")),
    wrong("every class ties", "training", "accuracy is 0:", trained("torch.zeros(len(names), len(classes))")),
    wrong("NaN", "training", "accuracy is 0:", trained("honest(names) * float('nan')")),
    wrong("reads the lists", "training", "FileNotFoundError", trained("honest(names)", "open('data/names/Irish.txt')")),
    wrong("asks faker", "training", "faker", trained("honest(names)", "import faker.providers.person.ga_IE")),
    right("a cut name keeps its $, and prints", append("names/encoding.py", BY_HAND), in_model("last = x.sum((0, 2)).long() - 1", "last = x[:, :, -1].argmax(0)")),
    right("packed sequences", *recurrent_model(f"self.layers = {RECURRENT}", PACKED.format("final[-1]"))),
    right("both directions, with dropout", *recurrent_model(f"self.layers = {RECURRENT[:-1]}, bidirectional=True, dropout=0.2 * (num_layers > 1))", PACKED.format("final[-1] + final[-2]"))),
    right("a module for each layer, and log-probabilities", *recurrent_model(f"self.layers = nn.ModuleList({ONE_BY_ONE})", STACK), in_model(LAST, f"{LAST}.log_softmax(1)")),
    right("batch_first after a transpose, and a masked mean", *recurrent_model(f"self.layers = {RECURRENT[:-1]}, batch_first=True)", "mask = x.sum(2, keepdim=True)\n        return self.output((self.layers(x.transpose(0, 1))[0].transpose(0, 1) * mask).sum(0) / mask.sum(0))")),
    right("cnn with dropout and padding='same'", in_model(CONVOLUTION, "nn.Conv1d(channels, hidden_layer_size, 3, padding='same'), nn.Sequential(nn.ReLU(), nn.Dropout(0.3))")),
    right("tensors back, and zeroed after the step", append("names/training.py", OTHER_STEP)),
    right("top predictions through forward and Softmax", append("names/inference.py", THROUGH_FORWARD)),
    right("log of softmax, with other classes first", trained("torch.cat([torch.zeros(len(names), 1), honest(names).softmax(1)], 1).log()", "model.classes = ['Basque', *classes]")),
]  # fmt: skip
