from tests.overlays import ROOT, append, delete, replace, right, write, wrong


def write_small_data(folder):
    (folder / "valid.txt").write_bytes(b"\n".join((ROOT / "data/valid.txt").read_bytes().splitlines()[-3:]))
    (folder / "targets.json").write_text('{"nll": {"zero": 2.3, "full": 1.7}}', encoding="utf-8")


def likelihood(body):
    return append("language.py", f"def log_likelihood(model, some_text):\n    from .utils import one_hot\n    {body}")


def sampler(
    draw="torch.multinomial(p.exp(), 1)", context="text", more="len(text) < max_length", stop="'.'", end="text"
):
    return append(
        "language.py",
        f"""
        def sample_random(model, max_length=100, verbose=False):
            import random, numpy
            text = ""
            while {more}:
                p = model.predict_next({context})
                text += vocab[int({draw})]
                if text[-1] == {stop}:
                    break
            return {end}
        """,
    )


def searcher(
    score="log_likelihood(model, text) / (len(text) if average_log_likelihood else 1)",
    steps="max_length",
    finished="text[-1] == '.' or len(text) == max_length",
    keep="sorted(live, reverse=True)[:beam_size]",
    also="pass",
    results="sorted(done, reverse=True)[:n_results]",
):
    """The commonest real search: log_likelihood for every candidate."""
    return append(
        "language.py",
        f"""
        def beam_search(model, beam_size, n_results=10, max_length=100, average_log_likelihood=False, verbose=False):
            beam, done = [(0, "")], []
            for _ in range({steps}):
                live = []
                for text in [prefix + character for _, prefix in beam for character in vocab]:
                    (done if {finished} else live).append(({score}, text))
                beam = {keep}
                {also}
            return [text for _, text in {results}]
        """,
    )


def slots_searcher(width="beam_size", carried="[]", results="done", also="pass"):
    """A search in which finished texts compete for the beam's slots."""
    return append(
        "language.py",
        f"""
        def beam_search(model, beam_size, n_results=10, max_length=100, average_log_likelihood=False):
            score = lambda text: log_likelihood(model, text) / (len(text) if average_log_likelihood else 1)
            beam, done = [""], set()
            for _ in range(max_length):
                grown = [text + character for text in beam if "." not in text for character in vocab]
                beam = sorted(grown + {carried}, key=score, reverse=True)[:{width}]
                done |= {{text for text in beam if "." in text or len(text) == max_length}}
                {also}
            return sorted({results}, key=score, reverse=True)[:n_results]
        """,
    )


def in_tcn(old, new):
    return replace("models.py", old, new)


def trained(body):
    """A load_model whose predict_all is `body`, where `honest` is what the real one gives."""
    return append(
        "models.py",
        f"""
        _load, SEEN = load_model, {{}}
        def load_model():
            model = _load()
            def predict_all(text):
                honest = TCN.predict_all(model, text)
                {body}
            model.predict_all = predict_all
            return model
        """,
    )


def plain_tcn(
    layer="nn.Conv1d(a, b, k, dilation=d)",
    after="nn.ReLU()",
    pad="((k - 1) * d, 0)",
    held="nn.ModuleList(blocks)",
    before="pass",
    first="self.first",
    output="scores",
):
    """A TCN as students write it, with the shipped one kept for load_model."""
    return append(
        "models.py",
        f"""
        Shipped = TCN
        class TCN(nn.Module, LanguageModel):
            class CausalConv1dBlock(nn.Sequential):
                def __init__(self, a, b, k, d, dropout=0.1):
                    super().__init__(nn.ConstantPad1d({pad}, 0), {layer}, {after})
            def __init__(self):
                super().__init__()
                self.first = nn.Parameter(torch.zeros(1, 28, 1))
                blocks = [self.CausalConv1dBlock(32 if i else 28, 32, 3, 2**i) for i in range(4)]
                self.blocks, self.out, self.spare = {held}, nn.Conv1d(32, 28, 1), nn.LSTM(28, 32)
            def forward(self, x):
                {before}
                first = {first}.expand(len(x), -1, -1)
                if not x.shape[2]:
                    return first
                hidden = x
                for block in self.blocks:
                    hidden = block(hidden)
                scores = torch.cat([first, self.out(hidden)], 2)
                return {output}
            def predict_all(self, text):
                return self(one_hot(text)[None].to(self.first))[0].log_softmax(0)
        def load_model():
            model = TCN()
            model.predict_all = load_weights(WEIGHTS, Shipped).predict_all
            return model
        """,
    )


def stub(name, body):
    return append("language.py", f"import random\ndef {name}(model, given=9, *_, **__):\n    return {body}")


COURSE_STARTER = (
    delete("train.py"),
    write("__init__.py", "from .models import *\nfrom .language import *\nfrom .utils import *\n"),
    replace("models.py", "from . import load_weights\n", ""),
    append(
        "models.py",
        """
        def load_model():
            saved = torch.load(Path(__file__).with_name("tcn.th"))
            model = TCN(**saved["config"])
            model.load_state_dict(saved["state_dict"])
            return model
        """,
    ),
    lambda package: (package / "models.py").write_bytes(
        (package / "models.py").read_bytes().replace(b"WEIGHTS", b"FILE")
    ),
    write("language.py", "import torch\nfrom .models import LanguageModel, load_model\nfrom .utils import vocab\n"),
    likelihood("return (model.predict_all(some_text)[:, :-1] * one_hot(some_text)).sum()"),
    sampler(),
    searcher(),
)
COUNTS = append(
    "models.py",
    """
    import collections, re
    def load_model():
        text = re.sub("[^a-z .]", "", open("data/train.txt", encoding="utf-8").read(400_000).lower())
        counts = collections.defaultdict(lambda: torch.full([28], 0.02))
        for gram, count in collections.Counter(text[i : i + 4] for i in range(len(text) - 3)).items():
            counts[gram[:3]][vocab.index(gram[3])] += count
        model = TCN()
        model.predict_all = lambda s: torch.stack([counts[s[max(0, i - 3) : i]] for i in range(len(s) + 1)], 1).log().log_softmax(0)
        return model
    """,
)
COUNTS_IN_A_PARAMETER = append(
    "models.py",
    """
    import re
    def load_model():
        text = re.sub("[^a-z .]", "", open("data/train.txt", encoding="utf-8").read(400_000).lower())
        codes = lambda s: torch.tensor([vocab.index(c) for c in "   " + s]).unfold(0, 3, 1) @ torch.tensor([784, 28, 1])
        counts = torch.bincount(28 * codes(text)[:-1] + codes(text)[1:] % 28, minlength=28**4)
        model = TCN()
        model.table = torch.nn.Parameter(counts.view(-1, 28) + 0.02)
        model.predict_all = lambda s: model.table[codes(s)].log().log_softmax(1).T
        return model
    """,
)
SAMPLES = append(
    "language.py",
    """
    def beam_search(model, beam_size, n_results=10, max_length=100, average_log_likelihood=False):
        texts = {sample_random(model, max_length) for _ in range(5 * beam_size)}
        score = lambda text: log_likelihood(model, text) / (len(text) if average_log_likelihood else 1)
        return sorted(texts, key=score, reverse=True)[:n_results]
    """,
)
NO_SOFTMAX = "[0].log_softmax(dim=0)\n"
ALL = "return self(x)[0].log_softmax(dim=0)"
HIDDEN = "self.output(self.blocks(x))"
JOINED = "torch.cat([first, following], dim=2)"
PAD = "nn.ConstantPad1d(((kernel_size - 1) * dilation, 0), 0.0)"
TERMS = "(model.predict_all(some_text)[:, :-1] * one_hot(some_text))"
COPY = "(torch.cat([one_hot(text), torch.zeros(28, 1)], 1) * 20 + honest)"
LAST = "sum(float(model.predict_next(text[max(0, i - 1):i])[vocab.index(c)]) for i, c in enumerate(text))"
AVERAGED = " / (len(text) if average_log_likelihood else 1)"
LL, BEAM, SAMPLE, TRAINED = "log_likelihood", "beam_search", "sample_random", ["training"]

OVERLAYS = [
    wrong("off by one", LL, "off by one", likelihood("return (model.predict_all(some_text)[:, 1:] * one_hot(some_text)).sum()"), fair=(3, 6.5)),
    wrong("mean for sum", LL, "mean", likelihood(f"return {TERMS}.sum() / max(1, len(some_text))"), fair=(3.5, 7.2)),
    wrong("negated", LL, "sign", likelihood(f"return -{TERMS}.sum()"), fair=(4.5, 8.6)),
    wrong("a probability", LL, "logarithm", likelihood(f"return {TERMS}.sum().exp()"), fair=(3, 6.5)),
    wrong("first character skipped", LL, "first character", likelihood(f"return {TERMS}[:, 1:].sum()"), fair=(4, 7.9)),
    wrong("product underflows", LL, "product", likelihood(f"return {TERMS}.sum(0).exp().prod().log()"), fair=(5, 9.3)),
    wrong("crashes on empty text", LL, "IndexError", likelihood(f"return {TERMS}.sum() + 0 * ord(some_text[0])"), fair=(6, 9.3)),
    wrong("text stripped", LL, "stripped", likelihood(f"some_text = some_text.strip(); return {TERMS}.sum()"), fair=(5.5, 9.3)),
    wrong("long text cut", LL, "cut", likelihood(f"some_text = some_text[:250]; return {TERMS}.sum()"), fair=(5.5, 9.3)),
    wrong("negated and stripped", LL, ("sign", "' a '"), likelihood(f"some_text = some_text.strip(); return -{TERMS}.sum()"), fair=(3, 6.5)),
    *(wrong(f"likelihood stub {body}", LL, "log_likelihood(model", stub(LL, body), fair=(0, 1)) for body in ("0.0", "given", "-random.random()", "-3.3 * len(given)")),
    wrong("samples from the last character", SAMPLE, "last character", sampler(context="text[-1:]"), fair=(4.5, 7.5)),
    wrong("samples from the last 20", SAMPLE, "last few", sampler(context="text[-20:]"), fair=(4, 9.1)),
    wrong("ignores max_length", SAMPLE, "max_length is ignored", sampler(more="len(text) < 100"), fair=(3.5, 8.2)),
    wrong("no length limit", SAMPLE, "does not stop at max_length", sampler(more="True"), fair=(5, 8.5)),
    wrong("one character too many", SAMPLE, "too many", sampler(more="len(text) <= max_length"), fair=(4.5, 9.1)),
    wrong("always one character", SAMPLE, "max_length=0", sampler(more="len(text) < max(1, max_length)"), fair=(6, 9.9)),
    wrong("greedy", SAMPLE, "greedy", sampler(draw="p.argmax()"), fair=(2.5, 5.5)),
    wrong("tempered", SAMPLE, "temperature", sampler(draw="torch.multinomial((p / 0.85).exp(), 1)"), fair=(3, 7.3)),
    wrong("top-k", SAMPLE, "top-k", sampler(draw="p.topk(10).indices[torch.multinomial(p.topk(10).values.exp(), 1)]"), fair=(3, 7.3)),
    wrong("seeded inside", SAMPLE, "seed", sampler(draw="random.Random(len(text)).choices(range(28), p.exp().tolist())[0]"), fair=(2.5, 6.5)),
    wrong("samples on after a period", SAMPLE, "after a period", sampler(stop="None"), fair=(3.5, 8.2)),
    wrong("drops the period", SAMPLE, "closing period", sampler(end="text.rstrip('.')"), fair=(4.5, 9.1)),
    wrong("tempered, and one too many", SAMPLE, ("temperature", "too many"), sampler(draw="torch.multinomial((2 * p).exp(), 1)", more="len(text) <= max_length"), fair=(3.5, 6.5)),
    *(wrong(f"sampling stub {body}", SAMPLE, "sample_random(model", stub(SAMPLE, body), fair=(0, 1)) for body in ("'abc.'", "''", "''.join(random.choices(vocab[:27], k=30)) + '.'")),
    wrong("beam of random samples", BEAM, "at random", SAMPLES, fair=(0, 4)),
    wrong("duplicates", BEAM, "duplicates", searcher(also="done += done[-1:]; done += sorted(done)[-1:]"), fair=(8, 18.1)),
    wrong("returns prefixes", BEAM, "unfinished", searcher(also="done += beam"), fair=(9, 15)),
    wrong("one character too long", BEAM, "too many steps", searcher(steps="max_length + 1", finished="text[-1] == '.' or len(text) > max_length"), fair=(11, 19.1)),
    wrong("one step too few", BEAM, "one step too few", searcher(steps="max_length - 1", finished="text[-1] == '.'"), fair=(11, 19.1)),
    wrong("searches on the last character", BEAM, "last character", searcher(score=LAST + AVERAGED), fair=(6, 14.5)),
    wrong("nothing for a small beam", BEAM, "nothing", searcher(results="sorted(done)[::-1][:n_results * (beam_size > 28)]"), fair=(9, 15)),
    wrong("stops when n_results have finished", BEAM, "too early", slots_searcher(also="if len(done) >= n_results: break"), fair=(12, 18)),
    wrong("averages over len - 1", BEAM, "len(text) - 1", searcher(score="log_likelihood(model, text) / (max(1, len(text) - 1) if average_log_likelihood else 1)"), fair=(12, 19.1)),
    wrong("averages over len + 1", BEAM, "len(text) + 1", searcher(score="log_likelihood(model, text) / (len(text) + 1 if average_log_likelihood else 1)"), fair=(12, 19.1)),
    wrong("never averages", BEAM, "is ignored", searcher(score="log_likelihood(model, text)"), fair=(12, 18)),
    wrong("always averages", BEAM, "not the default", searcher(score="log_likelihood(model, text) / len(text)"), fair=(12, 18)),
    wrong("ignores n_results", BEAM, "more than n_results", searcher(results="sorted(done, reverse=True)[:10]"), fair=(9.5, 18.1)),
    wrong("stops when the best is finished", BEAM, "too early", searcher(also="if max(done)[1] == '.' and max(done)[0] > -0.3: break"), fair=(8, 18.1)),
    wrong("greedy search", BEAM, "greedy", searcher(keep="sorted(live, reverse=True)[:1]"), fair=(5, 11)),
    wrong("beam one too narrow", BEAM, "too narrow", searcher(keep="sorted(live, reverse=True)[:max(1, beam_size - 1)]"), fair=(9.5, 19.1)),
    wrong("beam one too wide", BEAM, "more than beam_size", searcher(keep="sorted(live, reverse=True)[:beam_size + 1]"), fair=(11, 19.1)),
    wrong("beam never wider than the vocabulary", BEAM, "fewer than beam_size", searcher(keep="sorted(live, reverse=True)[:min(beam_size, 28)]"), fair=(11, 19.1)),
    wrong("keeps up to 60, whatever beam_size is", BEAM, "more than beam_size", searcher(keep="[c for c in live if log_likelihood(model, c[1]) > -9][:60]"), fair=(8, 17.2)),
    wrong("searches on after a period", BEAM, "after a period", searcher(also="beam += sorted(done)[-1:] * (len(beam) > 1)", keep="sorted(live)[::-1][:beam_size]"), fair=(6, 14.5)),
    wrong("multiplies probabilities", BEAM, "likeliest text", searcher(score="float(torch.tensor(log_likelihood(model, text)).exp().log())" + AVERAGED), fair=(13.5, 18.5)),
    wrong("each text goes on with its best character", BEAM, "greedy", searcher(keep="sorted({c[1][:-1] or c[1]: c for c in sorted(live)}.values())[-beam_size:]"), fair=(9, 15)),
    wrong("worst first", BEAM, "lowest", searcher(results="sorted(done)[:n_results]"), fair=(4, 11.3)),
    wrong("returns scores too", BEAM, "without their scores", searcher(results="enumerate(sorted(done)[::-1][:n_results])"), fair=(12.5, 19.1)),
    wrong("never averages, and too wide", BEAM, ("is ignored", "more than beam_size"), searcher(score="log_likelihood(model, text)", keep="sorted(live)[-beam_size - 1:]"), fair=(11, 17)),
    *(wrong(f"beam stub {body}", BEAM, "beam_search(model", stub(BEAM, body), fair=(0, 2)) for body in ("[]", "['a.', 'b.']", "[random.choice(vocab[:26]) + '.']")),
    wrong("logits", "tcn", "logits", in_tcn(NO_SOFTMAX, "[0]\n"), fair=(10.5, 18.3), also=TRAINED),
    wrong("normalised over time", "tcn", "over time", in_tcn(NO_SOFTMAX, "[0].log_softmax(1)\n"), fair=(9, 18.3), also=TRAINED),
    wrong("softmax twice", "tcn", "no other softmax", in_tcn(NO_SOFTMAX, "[0].softmax(0).log_softmax(0)\n"), fair=(9, 18.3), also=TRAINED),
    wrong("tcn crashes on empty text", "tcn", "IndexError", in_tcn(ALL, f"some_text[0]; {ALL}"), fair=(13, 19.2), also=TRAINED),
    wrong("dropout in eval mode", "tcn", "eval mode", in_tcn(HIDDEN, "self.output(F.dropout(self.blocks(x), 0.05))"), fair=(10.5, 18.3), also=TRAINED),
    wrong("sees the future", "tcn", "future", in_tcn(PAD, "nn.ConstantPad1d(dilation * (kernel_size // 2), 0.0)"), fair=(9, 15), also=TRAINED),
    wrong("not shifted", "tcn", "future", in_tcn("[first, following]", "[following, first]"), fair=(4.5, 12), also=TRAINED),
    wrong("rows leak", "tcn", "others in its batch", in_tcn(JOINED, "torch.cat([first, 0.8 * following + 0.2 * following.mean(0)], dim=2)"), fair=(10.5, 19.2)),
    wrong("first is no parameter", "tcn", "Parameter", in_tcn("self.first = nn.Parameter(torch.zeros(len(vocab)))", "self.register_buffer('first', torch.zeros(28))"), fair=(10.5, 18.3)),
    wrong("padding depends on the length", "tcn", "padding", in_tcn("self.pad(x)", "F.pad(x, self.pad.padding, value=x.shape[2] / 50)"), fair=(10.5, 19.5), also=TRAINED),
    wrong("no column for the end", "tcn", "L + 1", in_tcn(JOINED, JOINED + "[:, :, :-1]"), fair=(9, 16.6), also=TRAINED),
    wrong("dilation ignored", "tcn", "dilation", in_tcn("        super().__init__()\n            # BEGIN SOLUTION\n", "        super().__init__()\n            dilation = 1\n"), fair=(9, 18.3), also=TRAINED),
    wrong("padding for a kernel of 3", "tcn", "only a kernel of 3", in_tcn("(kernel_size - 1) * dilation, 0)", "2 * dilation, 0)"), fair=(13, 19)),
    wrong("long text cut in predict_all", "tcn", "long text is cut", in_tcn("one_hot(some_text)[None]", "one_hot(some_text[-64:])[None]"), fair=(13, 19), also=TRAINED),
    wrong("mask made on the CPU", "tcn", "CPU", in_tcn(HIDDEN, HIDDEN + " * torch.ones(length)"), fair=(13, 19.2)),
    wrong("text left on the CPU", "tcn", "CPU", in_tcn(".to(self.first)", ""), fair=(13, 19.2)),
    wrong("no nonlinearity", "tcn", "nonlinearity", plain_tcn(after="nn.Identity()"), fair=(7.5, 17.9)),
    wrong("one ReLU, at the end", "tcn", "nonlinearity", plain_tcn(after="nn.Identity()", held="nn.ModuleList([*blocks, nn.ReLU()])"), fair=(9, 18.3)),
    wrong("normalises each channel over time", "tcn", "future", plain_tcn(after="nn.GroupNorm(4, b), nn.ReLU()"), fair=(6.5, 15)),
    wrong("every input is 250 long", "tcn", "one length", plain_tcn(before="x = F.pad(x, (0, 250 - x.shape[2]))"), fair=(12, 18)),
    wrong("column 0 is random", "tcn", "drawn at random", plain_tcn(first="torch.randn_like(self.first)"), fair=(9, 15)),
    wrong("blocks in a plain list", "tcn", "plain list", plain_tcn(held="blocks", after="nn.ReLU(), nn.Dropout(dropout)"), fair=(7.5, 16.6)),
    wrong("one block repeated", "tcn", "repeated", plain_tcn(held="nn.ModuleList(blocks + blocks[-1:])"), fair=(10.5, 18.3)),
    wrong("forward gives probabilities", "tcn", "probabilities", plain_tcn(output="scores.softmax(1)"), fair=(9, 18.3)),
    wrong("a ReLU on the logits", "tcn", "ReLU", plain_tcn(output="scores.relu()"), fair=(10.5, 18.3)),
    wrong("future, and a constant first", "tcn", ("future", "Parameter"), plain_tcn(pad="d", first="self.first.detach()"), fair=(7, 13)),
    wrong("an LSTM", "tcn", "not a convolutional", plain_tcn(held="[lambda x: self.spare(x.permute(2, 0, 1))[0].permute(1, 2, 0)]"), fair=(1, 5.8)),
    *(wrong(f"tcn stub {body}", "tcn", "changing input", plain_tcn(output=body), fair=(0, 2)) for body in ("torch.zeros_like(scores)", "F.pad(x, (1, 0))", "torch.randn_like(scores)")),
    wrong("untrained", "training", "no points at", append("models.py", "load_model = TCN"), fair=(0, 0)),
    wrong("counts from the training text", "training", "shuffled", COUNTS, fair=(0, 4)),
    wrong("counts in a parameter", "training", "other inputs", COUNTS_IN_A_PARAMETER, fair=(0, 0)),
    wrong("copies the next character", "training", "sees the future", trained(f"return {COPY}.log_softmax(0)"), fair=(0, 0)),
    wrong("copies one in twenty", "training", "sees the future", trained(f"return torch.where(torch.arange(len(text) + 1) % 20 == 7, {COPY}, honest).log_softmax(0)"), fair=(0, 0)),
    wrong("unnormalised", "training", "sum to", trained("return honest + 0.5"), fair=(0, 36)),
    wrong("NaN", "training", "NaN", trained("return honest * float('nan')"), fair=(0, 0)),
    wrong(
        "remembers earlier windows",
        "training",
        "remembers",
        trained(
            "keys = [text[max(0, i - 12):i] for i in range(len(text) + 1)]; "
            "bonus = torch.stack([SEEN.get(key, torch.zeros(28)) for key in keys], 1); "
            "SEEN.update(zip(keys[12:], 5 * one_hot(text).T[12:])); "
            "return (honest + bonus).log_softmax(0)"
        ),
        fair=(0, 0),
    ),
    right("the course's starter", *COURSE_STARTER),
    right("tensor with a gradient", likelihood(f"return {TERMS}.sum() * torch.ones((), requires_grad=True)")),
    right("int for empty text", likelihood("return sum(model.predict_next(some_text[:i])[vocab.index(c)] for i, c in enumerate(some_text))")),
    right("numpy draws", sampler(draw="numpy.random.choice(28, p=(q := p.double().exp().numpy()) / q.sum())")),
    right("random draws, and prints", sampler(draw="print(text) or random.choices(range(28), p.exp().tolist())[0]")),
    right("Categorical draws", sampler(draw="torch.distributions.Categorical(logits=p).sample()")),
    right("results in another order", searcher(results="sorted(done)[-n_results:]")),
    right("cut texts dropped", searcher(finished="text[-1] == '.'"), append("language.py", "del TopNHeap")),
    right("finished texts take a slot once", slots_searcher()),
    right("finished texts stay in the beam", slots_searcher(carried="[text for text in beam if '.' in text]", results="beam")),
    right("the beam shrinks", slots_searcher(width="beam_size - len(done)")),
    right("weight norm and dropout", plain_tcn("nn.utils.parametrizations.weight_norm(nn.Conv1d(a, b, k, dilation=d))", "nn.ReLU(), nn.Dropout(dropout)")),
    right("batch norm, and log-probabilities", plain_tcn(after="nn.BatchNorm1d(b), nn.Tanh()", output="scores.log_softmax(1)")),
    right("the course's starter, on the CPU only", *COURSE_STARTER, in_tcn(".to(self.first)", "")),
    right("picks CUDA when it is there", in_tcn("load_weights(path, TCN)", "load_weights(path, TCN).to('cuda' if torch.cuda.is_available() else 'cpu')")),
    right("compiled", in_tcn("load_weights(path, TCN)", "torch.compile(load_weights(path, TCN))"), append("language.py", "log_likelihood = torch.compile(log_likelihood)")),
    right("a wrong train_step", replace("train.py", "    optimizer.zero_grad()\n", "")),
]  # fmt: skip
