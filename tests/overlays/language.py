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


def slots_searcher(width="beam_size", carried="[]", results="done"):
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


def plain_tcn(layer="nn.Conv1d(a, b, k, dilation=d)", after="nn.ReLU()", output="scores"):
    """A TCN as students write it, with the shipped one kept for load_model."""
    return append(
        "models.py",
        f"""
        Shipped = TCN
        class TCN(nn.Module, LanguageModel):
            class CausalConv1dBlock(nn.Sequential):
                def __init__(self, a, b, k, d, dropout=0.1):
                    super().__init__(nn.ConstantPad1d(((k - 1) * d, 0), 0), {layer}, {after})
            def __init__(self):
                super().__init__()
                self.first = nn.Parameter(torch.zeros(1, 28, 1))
                blocks = [self.CausalConv1dBlock(32 if i else 28, 32, 3, 2**i) for i in range(4)]
                self.net = nn.Sequential(*blocks, nn.Conv1d(32, 28, 1))
            def forward(self, x):
                first = self.first.expand(len(x), -1, -1)
                scores = torch.cat([first, self.net(x)], 2) if x.shape[2] else first
                return {output}
            def predict_all(self, text):
                return self(one_hot(text)[None])[0].log_softmax(0)
        def load_model():
            model = TCN()
            model.predict_all = checkpoint.load(WEIGHTS, Shipped).predict_all
            return model
        """,
    )


COURSE_STARTER = (
    delete("common"),
    delete("train.py"),
    write("__init__.py", "from .models import *\nfrom .language import *\nfrom .utils import *\n"),
    replace("utils.py", "from .common.errors import UserError\nfrom .common.files import read_text\n", ""),
    replace("models.py", "from .common import checkpoint\n", ""),
    append(
        "models.py",
        """
        del LanguageModel.start, LanguageModel.step
        def load_model():
            saved = torch.load(WEIGHTS)
            model = TCN(**saved["config"])
            model.load_state_dict(saved["state_dict"])
            return model
        """,
    ),
    write("language.py", "import torch\nfrom .models import LanguageModel, load_model\nfrom .utils import vocab\n"),
    likelihood("return (model.predict_all(some_text)[:, :-1] * one_hot(some_text)).sum()"),
    sampler(),
    searcher(),
)
NO_SOFTMAX = "[0].log_softmax(0)\n"
ALL = "return self(one_hot(some_text)[None].to(self.first))[0].log_softmax(0)"
OUTPUT = "return torch.cat([first, self.output(hidden.mT)], 1).mT"
TERMS = "(model.predict_all(some_text)[:, :-1] * one_hot(some_text))"
COPY = "(torch.cat([one_hot(text), torch.zeros(28, 1)], 1) * 20 + honest)"
LAST = "sum(float(model.predict_next(text[max(0, i - 1):i])[vocab.index(c)]) for i, c in enumerate(text))"
LL, BEAM, SAMPLE = "log_likelihood", "beam_search", "sample_random"

OVERLAYS = [
    wrong("off by one", LL, "off by one", likelihood("return (model.predict_all(some_text)[:, 1:] * one_hot(some_text)).sum()")),
    wrong("mean for sum", LL, "mean", likelihood(f"return {TERMS}.sum() / max(1, len(some_text))")),
    wrong("negated", LL, "sign", likelihood(f"return -{TERMS}.sum()")),
    wrong("a probability", LL, "logarithm", likelihood(f"return {TERMS}.sum().exp()")),
    wrong("first character skipped", LL, "first character", likelihood(f"return {TERMS}[:, 1:].sum()")),
    wrong("product underflows", LL, "product", likelihood(f"return {TERMS}.sum(0).exp().prod().log()")),
    wrong("crashes on empty text", LL, "empty", likelihood(f"return {TERMS}.sum() + 0 * ord(some_text[0])")),
    wrong("text stripped", LL, "expected", likelihood(f"some_text = some_text.strip(); return {TERMS}.sum()")),
    wrong("samples from the last character", SAMPLE, "last character", sampler(context="text[-1:]")),
    wrong("samples from the last 20", SAMPLE, "all the text", sampler(context="text[-20:]")),
    wrong("ignores max_length", SAMPLE, "max_length", sampler(more="len(text) < 100")),
    wrong("no length limit", SAMPLE, "time limit", sampler(more="True", context="text[-200:]")),
    wrong("one character too many", SAMPLE, "max_length", sampler(more="len(text) <= max_length")),
    wrong("always one character", SAMPLE, "max_length=0", sampler(more="len(text) < max(1, max_length)")),
    wrong("greedy", SAMPLE, "greedy", sampler(draw="p.argmax()")),
    wrong("tempered", SAMPLE, "tempered", sampler(draw="torch.multinomial((p / 0.85).exp(), 1)")),
    wrong("top-k", SAMPLE, "top-k", sampler(draw="p.topk(10).indices[torch.multinomial(p.topk(10).values.exp(), 1)]")),
    wrong("seeded inside", SAMPLE, "seed", sampler(draw="random.Random(len(text)).choices(range(28), p.exp().tolist())[0]")),
    wrong("samples on after a period", SAMPLE, "period", sampler(stop="None")),
    wrong("drops the period", SAMPLE, "closing period", sampler(end="text.rstrip('.')")),
    wrong(
        "beam of random samples",
        BEAM,
        "at random",
        append(
            "language.py",
            """
            def beam_search(model, beam_size, n_results=10, max_length=100, average_log_likelihood=False):
                texts = {sample_random(model, max_length) for _ in range(5 * beam_size)}
                score = lambda text: log_likelihood(model, text) / (len(text) if average_log_likelihood else 1)
                return sorted(texts, key=score, reverse=True)[:n_results]
            """,
        ),
    ),
    wrong("duplicates", BEAM, "duplicates", searcher(also="done += done[-1:]; done += sorted(done)[-1:]")),
    wrong("returns prefixes", BEAM, "unfinished", searcher(also="done += beam")),
    wrong("one character too long", BEAM, "max_length", searcher(steps="max_length + 1", finished="text[-1] == '.' or len(text) > max_length")),
    wrong("one step too few", BEAM, "max_length", searcher(steps="max_length - 1", finished="text[-1] == '.'")),
    wrong("searches on the last character", BEAM, "last character", searcher(score=LAST)),
    wrong("nothing for a small beam", BEAM, "nothing", searcher(results="sorted(done)[::-1][:n_results * (beam_size > 28)]")),
    wrong("averages over len - 1", BEAM, "len(text) - 1", searcher(score="log_likelihood(model, text) / (max(1, len(text) - 1) if average_log_likelihood else 1)")),
    wrong("averages over len + 1", BEAM, "len(text) + 1", searcher(score="log_likelihood(model, text) / (len(text) + 1 if average_log_likelihood else 1)")),
    wrong("never averages", BEAM, "is ignored", searcher(score="log_likelihood(model, text)")),
    wrong("always averages", BEAM, "not the default", searcher(score="log_likelihood(model, text) / len(text)")),
    wrong("ignores n_results", BEAM, "n_results", searcher(results="sorted(done, reverse=True)[:10]")),
    wrong("stops when the best is finished", BEAM, "once the best text", searcher(also="if max(done)[1] == '.' and max(done)[0] > -0.3: break")),
    wrong("greedy search", BEAM, "greedy", searcher(keep="sorted(live, reverse=True)[:1]")),
    wrong("beam one too narrow", BEAM, "too narrow", searcher(keep="sorted(live, reverse=True)[:max(1, beam_size - 1)]")),
    wrong("beam one too wide", BEAM, "too wide", searcher(keep="sorted(live, reverse=True)[:beam_size + 1]")),
    wrong("exhaustive", BEAM, "exhaustive", searcher(keep="[c for c in live if log_likelihood(model, c[1]) > -9][:60]")),
    wrong("searches on after a period", BEAM, "after it", searcher(also="beam += sorted(done)[-1:] * (len(beam) > 1)", keep="sorted(live)[::-1][:beam_size]")),
    wrong("worst first", BEAM, "highest", searcher(results="sorted(done)[:n_results]")),
    wrong("returns scores too", BEAM, "without their scores", searcher(results="enumerate(sorted(done)[::-1][:n_results])")),
    wrong("logits", "tcn", "logits", in_tcn(NO_SOFTMAX, "[0]\n"), also=["training"]),
    wrong("normalised over time", "tcn", "over time", in_tcn(NO_SOFTMAX, "[0].log_softmax(1)\n"), also=["training"]),
    wrong("softmax twice", "tcn", "no other softmax", in_tcn(NO_SOFTMAX, "[0].softmax(0).log_softmax(0)\n"), also=["training"]),
    wrong("tcn crashes on empty text", "tcn", "empty", in_tcn(ALL, f"some_text[0]; {ALL}"), also=["training"]),
    wrong("dropout in eval mode", "tcn", "eval mode", in_tcn("self.output(hidden.mT)", "self.output(F.dropout(hidden, 0.05).mT)"), also=["training"]),
    wrong("sees the future", "tcn", "future", in_tcn("F.pad(now, (0, 0, delay, 0))[:, : x.shape[1]]", "now.roll(delay, 1)"), also=["training"]),
    wrong("not shifted", "tcn", "future", in_tcn("[first, self.output(hidden.mT)]", "[self.output(hidden.mT), first]"), also=["training"]),
    wrong("rows leak", "tcn", "leaks", in_tcn("self.output(hidden.mT)", "self.output(hidden.mT + 0.2 * (hidden.mean(0) - hidden).mT)")),
    wrong("first is no parameter", "tcn", "Parameter", in_tcn("self.first = nn.Parameter(torch.zeros(len(vocab)))", "self.register_buffer('first', torch.zeros(28))")),
    wrong("padding depends on the length", "tcn", "padding", in_tcn("(0, 0, delay, 0))", "(0, 0, delay, 0), value=x.shape[1] / 50)"), also=["training"]),
    wrong("no column for the end", "tcn", "L + 1", in_tcn(OUTPUT, OUTPUT + "[:, :, :-1]"), also=["training"]),
    wrong("dilation ignored", "tcn", "dilation", in_tcn("tap * dilation", "tap"), also=["training"]),
    wrong("no nonlinearity", "tcn", "nonlinearity", plain_tcn(after="nn.Identity()")),
    wrong("normalises each channel over time", "tcn", "future", plain_tcn(after="nn.GroupNorm(4, b), nn.ReLU()")),
    wrong("untrained", "training", "no points at", append("models.py", "load_model = TCN")),
    wrong("copies the next character", "training", "sees the future", trained(f"return {COPY}.log_softmax(0)")),
    wrong("copies one in twenty", "training", "sees the future", trained(f"return torch.where(torch.arange(len(text) + 1) % 20 == 7, {COPY}, honest).log_softmax(0)")),
    wrong("unnormalised", "training", "sum to", trained("return honest + 0.5")),
    wrong("NaN", "training", "NaN", trained("return honest * float('nan')")),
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
    right("picks CUDA when it is there", in_tcn("checkpoint.load(WEIGHTS, TCN)", "checkpoint.load(WEIGHTS, TCN).to('cuda' if torch.cuda.is_available() else 'cpu')")),
]  # fmt: skip
