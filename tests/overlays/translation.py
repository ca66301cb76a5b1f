import shutil

from grader.assignments.translation.builtin import build
from seqlab.data.translation import read_validation
from tests.overlays import ROOT, append, delete, replace, right, write, wrong


def write_small_data(folder):
    build(folder, lambda sequence, description: sequence[:10])
    lines = (folder / "valid.tsv").read_bytes().splitlines(keepends=True)
    (folder / "valid.tsv").write_bytes(b"".join(lines[:12]))
    (folder / "targets.json").write_text('{"bleu": {"zero": 35, "full": 60}}', encoding="utf-8")


def swap(file, old, new):
    return replace(f"translation/{file}.py", old, new)


def add(file, code):
    return append(f"translation/{file}.py", code)


POINTS = {"attention": 25, "model": 25, "data": 10, "decoding": 10, "training": 30}


def marked(part, mark, name, says, *edits, also=()):
    """A wrong solution for which a TA would give `mark`, give or take 15% of the part."""
    slack = 0.15 * POINTS[part]
    fair = max(0, mark - slack), min(mark + slack, POINTS[part] - 0.1) if mark else 0.1 * POINTS[part]
    return wrong(name, part, says, *edits, fair=fair, also=(*also, "training"))


def in_file(part, file):
    """Each overlay replaces old text by new, in one place or several."""
    return lambda name, mark, says, *texts, also=(): marked(
        part,
        mark,
        name,
        says,
        *(swap(file, old, new) for old, new in zip(texts[::2], texts[1::2], strict=True)),
        also=also,
    )


in_attention, in_model, in_training_code = (
    in_file("attention", "attention"),
    in_file("model", "transformer"),
    in_file("model", "training"),
)
in_data, in_decoding = in_file("data", "data"), in_file("decoding", "decoding")


def stubs(kind, **bodies):
    """Every function of each part answers like this, with nothing of the right algorithm."""
    for part, files in bodies.items():
        edits = [add(file, f"import random, torch\n{code}") for file, code in files.items()]
        yield marked(part, 0, f"{part}-{kind}", "", *edits, also=["model"])


def translating(body):
    return add("translator", f"def _translate(self, sentences):\n    {body}\n\nTranslator.translate = _translate\n")


def answers_in_a_parameter(package):
    add("translator", f"""
        PAIRS = dict({read_validation(ROOT / "data/translation")!r})
        ROWS = dict(zip(PAIRS, range(len(PAIRS))))
        TABLE = torch.nn.Parameter(torch.tensor([[*text.encode().ljust(300)] for text in PAIRS.values()]).float())
        Translator.translate = lambda self, sentences: [bytes(TABLE[ROWS[s]].long().tolist()).decode(errors="ignore").strip() for s in sentences]
    """)(package)  # fmt: skip


def plain_beam(extensions="live", order="-total / len(tokens) ** alpha", width="beam_size"):
    """One sentence at a time, and a finished hypothesis takes up no place."""
    return add("decoding", f"""
        def beam_search(model, source, max_length, beam_size=4, alpha=1.0, verbose=False):
            results = []
            for sentence in source:
                log_probs, state = model.start(sentence[None])
                beam, done = [(0.0, 0, [])], []
                for length in range(1, max_length + 1):
                    live = []
                    for row, (total, _, tokens) in enumerate(beam):
                        for token in {{EOS, *log_probs[row].topk(beam_size + 1).indices.tolist()}}:
                            ended = token == EOS or length == max_length
                            (done if ended else live).append((total + log_probs[row, token].item(), row, tokens + [token]))
                    beam = sorted({extensions}, reverse=True)[:{width}]
                    if not beam or beam[0][0] < max(done)[0] - 8:
                        break
                    log_probs, state = model.step(state, [row for _, row, _ in beam], [tokens[-1] for _, _, tokens in beam])
                best = min(({order}, tokens) for total, _, tokens in done)[1]
                results.append([token for token in best if token != EOS])
            return results
        """)  # fmt: skip


# The shipped weights are for pre-norm layers and our own ids, so a solution with others keeps a copy of ours to run them.
def keeping_the_trained_model(package):
    shutil.copytree(package / "translation", package / "trained")
    add("__init__", "from ..trained import load_model")(package)


POST_NORM = add("transformer", """
    def _encoder_layer(self, x, source_mask):
        x = self.self_norm(x + self.dropout(self.self_attention(x, x, mask=source_mask)))
        return self.feed_norm(x + self.dropout(self.feed_forward(x)))

    def _decoder_layer(self, x, memory, source_mask, target_mask, cache=None):
        x = self.self_norm(x + self.dropout(self.self_attention(x, x, target_mask, cache=cache)))
        x = self.cross_norm(x + self.dropout(self.cross_attention(x=x, context=memory, mask=source_mask, cache=cache)))
        return self.feed_norm(x + self.dropout(self.feed_forward(x)))

    EncoderLayer.forward, DecoderLayer.forward = _encoder_layer, _decoder_layer
    """)  # fmt: skip

SCALED = "query @ key.mT / math.sqrt(query.shape[-1])"
SOFTMAX = "scores.softmax(dim=-1)"
MASKED = "scores = scores.masked_fill(~mask, -math.inf)"
SPLIT = "features.unflatten(2, (self.heads, -1)).transpose(1, 2)"
HEADS = "heads = attention(query, key, value, mask)"
CAUSAL = "subsequent_mask(target.shape[1])[None].to(x.device)"
CROSS = "self.cross_attention(self.cross_norm(x), memory, source_mask, cache)"
ENCODER_ATTENTION = "x + self.dropout(self.self_attention(normed, normed, source_mask))"
EMBEDDED = "self.dropout(self.embedding(tokens) * math.sqrt(self.d_model) + positions)"
WAVES = "table[:, 0::2], table[:, 1::2] = angles.sin(), angles.cos()"
MEAN = "losses[target != PAD].mean()"
RANK = "total / length**alpha, translation"
PLACES = "beam_size - len(finished[sentence])"
FOLDED = "mask = None if mask is None else mask.expand(len(x), self.heads, -1, -1).flatten(0, 1)\n        heads = attention(*(t.flatten(0, 1) for t in (query, key, value)), mask).unflatten(0, (len(x), -1))"

OVERLAYS = [
    in_attention("no-scaling", 19, "not scaled", SCALED, "query @ key.mT"),
    in_attention("scaled-by-d", 20, "not by its square root", SCALED, "query @ key.mT / query.shape[-1]"),
    in_attention("scaled-by-values", 22, "wrong size", "query.shape[-1])", "value.shape[-1])"),
    in_attention("scaled-after-softmax", 18, "after the softmax", SCALED, "query @ key.mT", SOFTMAX, f"{SOFTMAX} / math.sqrt(key.shape[-1])"),
    in_attention("softmax-over-queries", 15.5, "wrong axis", SOFTMAX, "scores.softmax(-2)"),
    in_attention("softmax-on-axis-1", 15.5, "axis 1, not the last", SOFTMAX, "scores.softmax(1)"),
    in_attention("softmax-overflows", 21, "overflow", SOFTMAX, "(scores.exp() / scores.exp().sum(-1, keepdim=True))"),
    in_attention("scores-clamped", 22, "clamp", SCALED, f"({SCALED}).clamp(-30, 30)"),
    in_attention("mask-inverted", 17, "inverted", "masked_fill(~mask", "masked_fill(mask"),
    in_attention("mask-after-softmax", 17, "after the softmax", MASKED, "return scores.softmax(-1) * mask @ value"),
    in_attention("mask-multiplied", 17, "minus infinity", MASKED, "scores = scores * mask"),
    in_attention("mask-not-kept", 17, "ignored", MASKED, "scores.masked_fill(~mask, -math.inf)"),
    in_attention("weights-detached", 19, "gradient is cut", SOFTMAX, f"{SOFTMAX}.detach()"),
    in_attention("bmm", 22, "fewer axes", "query @ key.mT", "torch.bmm(query, key.transpose(1, 2))", HEADS, FOLDED),
    in_attention("two-axes-only", 15.5, "line up", "key.mT", "key.T"),
    in_attention("scores-transposed", 15.5, "row for each query", "query @ key.mT", "key @ query.mT"),
    in_attention("dropout-on-the-weights", 21, "also in eval mode", SOFTMAX, f"nn.functional.dropout({SOFTMAX}, 0.1)"),
    in_attention("view-after-transpose", 17, "contiguous", "heads.transpose(1, 2).flatten(2)", "heads.transpose(1, 2).view(x.shape)"),
    in_attention("four-axes-only", 22, "fewer axes", "key.mT", "key.transpose(2, 3)"),
    in_attention("returns-the-weights-too", 22, "without the weights", f"{SOFTMAX} @ value", f"{SOFTMAX} @ value, {SOFTMAX}", "heads = attention(", "heads, _ = attention("),
    in_attention("infinity-made-on-the-cpu", 22, "on the CPU", MASKED, "scores = torch.where(mask, scores, torch.full(scores.shape, -math.inf))"),
    in_attention("split-without-transpose", 15.5, "no transpose", SPLIT, "features.reshape(len(features), self.heads, features.shape[1], x.shape[2] // self.heads)"),
    in_attention("split-with-the-length-of-x", 16, "number of elements", SPLIT, "features.view(len(x), x.shape[1], self.heads, x.shape[2] // self.heads).transpose(1, 2)"),
    in_attention("split-fails-on-no-context", 21, "empty", SPLIT, "features.view(len(x), features.shape[1], self.heads, -1).transpose(1, 2)"),
    in_attention("merged-without-transpose", 17, "no transpose", "heads.transpose(1, 2).flatten(2)", "heads.reshape(x.shape)"),
    in_attention("keys-as-values", 19, "self.value", "self.value(context)", "self.key(context)"),
    in_attention("keys-from-x", 15.5, "come from x", "self.key(context)), split(self.value(context))", "self.key(x)), split(self.value(x))"),
    in_attention("no-output-projection", 19, "self.output", "self.output(heads.transpose(1, 2).flatten(2))", "heads.transpose(1, 2).flatten(2)"),
    in_attention("mask-on-heads-axis", 19, "axis for the heads", "mask = mask[:, None]", "pass"),
    in_attention("empty-cache-unused", 19, "falsy", "if cache is not None:", "if cache:"),
    in_attention("cache-forgets", 19, "never updated", "cache[self] = key, value", "cache.setdefault(self, (key, value))"),
    in_attention("cache-ignored", 18, "only the newest", "if cache is not None:", "if False:"),
    in_attention("cache-in-reverse", 22, "before the old", "[past_key, key]", "[key, past_key]", "[past_value, value]", "[value, past_value]"),
    in_attention("padding-mask-all-true", 20, "padding be attended", "(tokens != PAD)", "(tokens >= 0)"),
    in_attention("padding-mask-hides-eos", 22, "hides BOS and EOS", "(tokens != PAD)", "(tokens > 2)"),
    in_attention("future-mask-transposed", 19, "shows the future", ".tril()", ".triu()"),
    in_attention("future-mask-off-by-one", 20, "one step of the future", ".tril()", ".tril(1)"),
    in_attention("future-mask-of-floats", 22, "not torch.bool", "size, dtype=torch.bool)", "size)"),
    in_attention("torchs-attention", 6, "torch's own", f"scores = {SCALED}", "return nn.functional.scaled_dot_product_attention(query, key, value, mask)"),
    in_attention("torchs-attention-in-the-heads", 9.5, "torch's own", "heads = attention(", "heads = torch._C._nn.scaled_dot_product_attention("),
    in_attention("unscaled-and-inverted", 12, ("not scaled", "inverted"), SCALED, "query @ key.mT", "masked_fill(~mask", "masked_fill(mask"),
    in_attention("wrong-axis-and-merge", 9.5, ("wrong axis", "no transpose"), SOFTMAX, "scores.softmax(-2)", "heads.transpose(1, 2).flatten(2)", "heads.reshape(x.shape)"),
    in_attention("a-slip-of-no-known-kind", 17, "by hand", SCALED, "(query @ key.mT).abs() / math.sqrt(query.shape[-1])"),
    in_attention("heads-of-no-known-kind", 19, "project", "self.output(heads.transpose(1, 2).flatten(2))", "self.output(heads.transpose(1, 2).flatten(2)).tanh()"),
    in_model("sine-and-cosine-swapped", 21, "swapped", "angles.sin(), angles.cos()", "angles.cos(), angles.sin()"),
    in_model("sines-then-cosines", 21, "take turns", WAVES, "table = torch.cat([angles.sin(), angles.cos()], 1)"),
    in_model("frequencies-halved", 21, "half of 2i", "torch.arange(0, d_model, 2)", "torch.arange(d_model // 2)"),
    in_model("table-with-a-leading-axis", 23, "axis too many", "    return table\n", "    return table[None]\n", "self.positions[start :", "self.positions[:, start :"),
    in_model("table-of-512-rows", 23, "(1024, 128)", "    return table\n", "    return table[:512]\n"),
    in_model("embedding-unscaled", 21, "square root of d_model", " * math.sqrt(self.d_model)", ""),
    in_model("start-ignored", 20, "`start` is ignored", "[start : start + tokens.shape[1]]", "[: tokens.shape[1]]"),
    in_model("embedding-without-dropout", 23, "no dropout", EMBEDDED, EMBEDDED[12:]),
    in_model("no-residual", 17.5, "no residual", ENCODER_ATTENTION, ENCODER_ATTENTION[4:]),
    in_model("residual-from-the-norm", 20, "starts at the normalised", ENCODER_ATTENTION, "normed" + ENCODER_ATTENTION[1:]),
    in_model("residual-in-place", 21, "in place", f"x = {ENCODER_ATTENTION}", f"x += {ENCODER_ATTENTION[4:]}"),
    in_model("no-dropout", 23, "through dropout", ENCODER_ATTENTION, "x + self.self_attention(normed, normed, source_mask)"),
    in_model("dropout-in-eval-mode", 21, "eval mode", ENCODER_ATTENTION, ENCODER_ATTENTION.replace("self.dropout", "F.dropout")),
    in_model("dropout-on-the-sum", 22, "residual sum", ENCODER_ATTENTION, "self.dropout(x + self.self_attention(normed, normed, source_mask))"),
    in_model("context-not-normalised", 21, "only one of", "normed, normed, source_mask", "normed, x, source_mask"),
    in_model("norm-shared", 21, "own norm", "self.cross_norm(x)", "self.self_norm(x)"),
    in_model("memory-normalised", 22, "normalised again", CROSS, CROSS.replace("memory", "self.cross_norm(memory)")),
    in_model("memory-unread", 15.5, "read the memory", CROSS, CROSS.replace("memory, source_mask", "x, target_mask")),
    in_model("encoder-attends-to-padding", 19, "padding is attended", "normed, normed, source_mask", "normed, normed"),
    in_model("decoder-attends-to-padding", 19, "padding is attended", CROSS, CROSS.replace("source_mask", "None")),
    in_model("decoder-sees-the-future", 16.5, "sees the future", CAUSAL, "padding_mask(target)"),
    in_model("layer-drops-the-target-mask", 16.5, "sees the future", "normed, normed, target_mask", "normed, normed, None"),
    in_model("target-mask-with-two-axes", 21, "mask", CAUSAL, CAUSAL.replace("[None]", "")),
    in_model("target-mask-on-the-cpu", 22, "on the CPU", CAUSAL, CAUSAL.replace(".to(x.device)", "")),
    in_model("memory-detached", 19, "gradient is cut", "return self.encoder_norm(x)", "return self.encoder_norm(x).detach()"),
    in_model("one-encoder-layer", 19, "every layer", "for layer in self.encoder:", "for layer in self.encoder[:1]:"),
    in_model("layers-not-chained", 19, "one before it", "x = layer(x, source_mask)\n        return self.encoder_norm(x)", "y = layer(x, source_mask)\n        return self.encoder_norm(y)"),
    in_model("no-last-norm", 22, "own norm", "return self.decoder_norm(x)\n", "return x\n"),
    in_model("cache-not-handed-on", 20, "cache is not passed", "target_mask, cache))", "target_mask))"),
    in_model("layers-in-a-plain-list", 20, "plain list", "self.encoder = nn.ModuleList(", "self.encoder = list("),
    in_model("one-layer-repeated", 20, "repeated", "EncoderLayer(d_model, heads, d_ff, dropout) for _ in range(layers))", "[EncoderLayer(d_model, heads, d_ff, dropout)] * layers)"),
    in_model("gives-probabilities", 20, "probabilities", "F.linear(decoded, self.embedding.weight)", "F.linear(decoded, self.embedding.weight).softmax(-1)"),
    in_model("relu-on-the-logits", 20, "ReLU", "F.linear(decoded, self.embedding.weight)", "F.linear(decoded, self.embedding.weight).relu()"),
    in_model("shared-norm-and-no-cache", 17.5, ("own norm", "cache is not passed"), "self.cross_norm(x)", "self.self_norm(x)", "target_mask, cache))", "target_mask))"),
    in_model("unscaled-and-no-dropout", 19, ("square root of d_model", "no dropout"), EMBEDDED, "self.embedding(tokens) + positions"),
    marked("model", 18, "post-norm-without-a-residual", "no residual", POST_NORM, swap("transformer", "x + self.dropout(self.self_attention(x, x, mask=", "self.dropout(self.self_attention(x, x, mask=")),
    marked("model", 21, "norm-before-the-sum", "before the residual", POST_NORM, swap("transformer", "self.self_norm(x + self.dropout(self.self_attention(x, x, mask=", "x + self.self_norm(self.dropout(self.self_attention(x, x, mask=")),
    in_training_code("padding-in-the-loss", 20, "padding is counted in the loss", MEAN, "losses.mean()"),
    in_training_code("padding-in-the-mean", 21, "number of real tokens", MEAN, "(losses * (target != PAD)).mean()"),
    in_training_code("smoothing-ignored", 20, "smoothing is ignored", "smoothing * of_uniform", "smoothing * of_target"),
    in_training_code("smoothing-skips-the-target", 23, "all V tokens", "log_probs.mean(dim=-1)", "(log_probs.sum(-1) - of_target) / (logits.shape[-1] - 1)"),
    in_training_code("logarithm-of-softmax", 23, "overflow", "logits.log_softmax(dim=-1)", "logits.softmax(-1).log()"),
    in_training_code("summed-and-unsmoothed", 19, ("the sum", "smoothing is ignored"), MEAN, "-of_target[target != PAD].sum()"),
    in_training_code("loss-with-a-typo", 19, "misspelled", MEAN, "loss[target != PAD].mean()"),
    in_training_code("rate-never-falls", 22, "stays at its peak", "min(step**-0.5,", "min(warmup**-0.5,"),
    in_training_code("no-zero-grad", 19, "zero_grad", "    optimizer.zero_grad()\n", ""),
    in_training_code("steps-by-hand", 21, "by hand", "optimizer.step()", "for p in model.parameters(): p.data -= optimizer.param_groups[0]['lr'] * p.grad"),
    in_training_code("reads-the-answers", 18, "never read target_out", "batch.source, batch.target_in", "batch.source, batch.target_out"),
    in_training_code("smoothing-not-handed-on", 23, "not passed", "batch.target_out, smoothing)", "batch.target_out)"),
    in_data("order-lost", 8, "order", "return list(kept),", "return sorted(kept),"),
    in_data("spaces-kept", 8, "single spaces", "pair = \" \".join(source), \" \".join(target)", "pair = spanish, english"),
    in_data("limit-off-by-one", 8.5, "exactly max_words", "longer > max_words", "longer >= max_words"),
    in_data("ratio-one-way", 8, "either side", "longer > max_ratio * shorter", "len(source) > max_ratio * len(target)"),
    in_data("other-translations-dropped", 7.5, "not a repeat", "pair in kept:", "pair[0] in seen or seen.add(pair[0]):", "    dropped: Counter", "    seen = set()\n    dropped: Counter"),
    in_data("a-list-for-a-set", 8, "use a set", "kept: dict[Pair, None] = {}", "kept = []", "kept[pair] = None", "kept.append(pair)"),
    in_data("a-set-for-each-pair", 8, "use a set", "spanish not in sources", "spanish not in {s for s, _ in validation}"),
    in_data("first-100000-pairs", 8, "only some", "for spanish, english in pairs:", "for spanish, english in list(pairs)[:100_000]:"),
    in_data("reasons-in-another-order", 8.5, "another reason", "elif longer > max_words:", "elif max_ratio * shorter >= longer > max_words:"),
    in_data("needs-a-list", 8.5, "one at a time", "    dropped: Counter", "    print(len(pairs))\n    dropped: Counter"),
    in_data("one-count-for-all", 8, "don't add up", "dict(dropped)", "dropped.total()"),
    in_data("english-leaks", 7, "English leaks", " and english not in targets", ""),
    in_data("target-not-shifted", 5, "reads BOS", "[BOS, *target]", "[*target, EOS]"),
    in_data("no-end-token", 6.5, "never learns to stop", "[*target, EOS]", "[*target, PAD]"),
    in_data("examples-changed", 8, "new lists", "[[*target, EOS] for", "[target.append(EOS) or target for"),
    in_data("off-by-one-and-leaking", 5.5, ("exactly max_words", "English leaks"), "longer > max_words", "longer >= max_words", " and english not in targets", ""),
    in_decoding("greedy-runs-past-the-end", 6.5, "EOS", "enumerate(best) if token != EOS]", "enumerate(best)]"),
    in_decoding("greedy-stops-with-the-first-row", 6.5, "too soon", "if not rows or", "if len(rows) < len(best) or"),
    in_decoding("greedy-mixes-up-rows", 6.5, "others in its batch", "[sentences[row] for row in rows]", "sentences[: len(rows)]"),
    in_decoding("greedy-squeezes", 8.5, "int", "log_probs.argmax(dim=1).tolist()", "log_probs.argmax(dim=1).squeeze().tolist()"),
    in_decoding("greedy-has-no-limit", 7.5, "max_length", "for length in range(1, max_length + 1):\n        best", "for length in range(1, 10**9):\n        best", "not rows or length == max_length", "not rows"),
    in_decoding("beam-keeps-the-end-token", 7.5, "keep EOS", "tokens[:-1] if tokens[-1] == EOS else tokens", "tokens"),
    in_decoding("beam-ignores-alpha", 6.5, "alpha is ignored", RANK, "total, translation"),
    in_decoding("beam-length-without-eos", 8.5, "leaves out EOS", RANK, "total / max(1, len(translation)) ** alpha, translation"),
    in_decoding("beam-forgets-the-total", 4.5, "not summed", "(total + log_prob, row", "(log_prob, row"),
    in_decoding("beam-forgets-the-parents", 4, "parents", "parents.append(row)", "parents.append(0)"),
    in_decoding("beam-steps-with-nothing", 7.5, "nothing is left", "if not live:", "if False:"),
    in_decoding("beam-numbers-its-own-rows", 4, "parents", "model.step(state, parents,", "model.step(state, list(range(len(live))),"),
    in_decoding("greedy-keeps-the-first-state", 5.5, "the state", "log_probs, state = model.step(state, rows", "log_probs, _ = model.step(state, rows"),
    in_decoding("beam-takes-the-worst", 4, "scores higher", "max(scored)", "min(scored)"),
    in_decoding("beam-stops-at-the-first-ending", 5.5, "first hypothesis to finish", PLACES, "0 if finished[sentence] else beam_size"),
    in_decoding("beam-widens-at-each-ending", 7.5, "too wide", PLACES, "beam_size + len(finished[sentence])"),
    in_decoding("beam-narrows-twice-at-each-ending", 7.5, "too narrow", PLACES, "beam_size - 2 * len(finished[sentence])"),
    in_decoding("beam-of-at-most-8", 7.5, "too narrow", "    finished: list", "    beam_size = min(beam_size, 8)\n    finished: list"),
    in_decoding("beam-drops-cut-hypotheses", 7.5, "is dropped", "or length == max_length:\n                    tr", ":\n                    tr", "max(scored)[1]", "max(scored, default=(0, []))[1]"),
    in_decoding("beam-scores-on-the-cpu", 9, "on the CPU", "= log_probs.topk(", "= (log_probs + torch.zeros(1, 1)).topk(", "import heapq", "import heapq, torch"),
    in_decoding("no-alpha-and-the-end-token", 5, ("alpha is ignored", "keep EOS"), RANK, "total, tokens"),
    marked("decoding", 7.5, "beam-too-wide", "too wide", plain_beam(width="beam_size + 1")),
    marked("decoding", 4.5, "beam-is-greedy", "greedy search", add("decoding", "def beam_search(model, source, max_length, beam_size=4, alpha=1.0):\n    return greedy_decode(model, source, max_length)")),
    in_attention("cache-of-256-positions", 21, "only the latest", "cache[self] = key, value", "cache[self] = key[:, :, -256:], value[:, :, -256:]"),
    in_attention("old-keys-as-values", 20, "cache changes the answer", "[past_value, value]", "[past_key, value]"),
    in_attention("mask-tiled", 20, "each other's masks", "mask = mask[:, None]", "mask = mask.repeat(self.heads, 1, 1).view(-1, self.heads, *mask.shape[1:])"),
    in_attention("padding-mask-of-bytes", 21, "padding_mask", "(tokens != PAD)", "(tokens.byte() != PAD)"),
    in_attention("window-of-512-keys", 21, "1024", f"{SOFTMAX} @ value", "scores[..., -512:].softmax(-1) @ value[..., -512:, :]"),
    in_model("angles-in-half-precision", 22, "later positions", "angles.sin(), angles.cos()", "angles.half().float().sin(), angles.half().float().cos()"),
    in_model("embeds-bytes", 21, "embed(", "self.embedding(tokens) *", "self.embedding(tokens.byte().long()) *"),
    in_training_code("targets-as-bytes", 21, "4000", "target[..., None]", "target.byte().long()[..., None]"),
    in_training_code("rate-with-a-floor", 22, "floor", "d_model**-0.5 * min(step**-0.5, step * warmup**-1.5)", "max(1e-4, d_model**-0.5 * min(step**-0.5, step * warmup**-1.5))"),
    in_training_code("batch-cut-to-128-tokens", 21, "all of a batch", "batch.source,", "batch.source[:, :128],"),
    in_data("repeats-by-a-short-hash", 7.5, "good pairs", "pair in kept:", "(key := zlib.crc32(repr(pair).encode()) % 2**22) in seen or seen.add(key):", "    dropped: Counter", "    import zlib\n    seen = set()\n    dropped: Counter"),
    in_data("repeats-by-their-start", 8, "only at their ends", "pair in kept:", "(key := (pair[0][:200], pair[1][:200])) in seen or seen.add(key):", "    dropped: Counter", "    seen = set()\n    dropped: Counter"),
    in_data("batch-of-bytes", 8, "every token", "dtype=torch.long)", "dtype=torch.long) % 256"),
    in_decoding("greedy-shares-one-list", 6.5, "share one list", "list[list[int]] = [[] for _ in source]", "list[list[int]] = [[]] * len(source)"),
    in_decoding("greedy-in-bytes", 8, "small vocabulary", "argmax(dim=1).tolist()", "argmax(dim=1).byte().tolist()"),
    in_decoding("beam-runs-out-of-patience", 8, "gives up", "if not live:", "if not live or (all(finished) and length > 40):"),
    in_decoding("beam-times-alpha", 7, "multiplied by alpha", RANK, "total / length * alpha, translation"),
    marked("decoding", 8, "greedy-waits-for-a-common-end", "goes on after", add("decoding", """
        def greedy_decode(model, source, max_length):
            log_probs, state = model.start(source)
            columns = [log_probs.argmax(1).tolist()]
            while len(columns) < max_length and set(columns[-1]) != {EOS}:
                log_probs, state = model.step(state, list(range(len(source))), columns[-1])
                columns.append(log_probs.argmax(1).tolist())
            return [list(row[: [*row, EOS].index(EOS)]) for row in zip(*columns)]
        """)),
    *stubs(
        "constant",
        attention={"attention": "def attention(q, k, v, mask=None): return q[..., :1] * 0 + v[..., :1, :] * 0\ndef padding_mask(t): return (t >= 0)[:, None]\ndef subsequent_mask(n): return torch.ones(n, n) > 0\nMultiHeadAttention.forward = lambda self, x, *_: 0 * x"},
        data={"data": "def clean_pairs(pairs, **_): return [], {}\ndef without_overlap(pairs, validation): return []\ndef make_batch(examples): return Batch(*torch.zeros(3, len(examples), 1).long())"},
        decoding={"decoding": "def greedy_decode(model, source, *_, **__): return [[] for _ in source]\nbeam_search = greedy_decode"},
    ),
    *stubs(
        "input",
        attention={"attention": "def attention(q, k, v, mask=None): return q\ndef padding_mask(t): return t\ndef subsequent_mask(n): return torch.eye(n)\nMultiHeadAttention.forward = lambda self, x, *_: x"},
        model={
            "transformer": "def positional_encoding(n, d): return torch.zeros(n, d)\nEncoderLayer.forward = DecoderLayer.forward = lambda self, x, *_: x\nTransformer.embed = Transformer.encode = Transformer.decode = lambda self, t, *_: self.embedding(t)",
            "training": "def label_smoothing_loss(logits, *_): return logits.mean()\ndef warmup_rate(*_): return 1e-3\ndef train_step(*_): return 0.0",
        },
        data={"data": "def clean_pairs(pairs, **_): return list(pairs), {}\ndef without_overlap(pairs, validation): return pairs\ndef make_batch(examples): return Batch(*[pad([s for s, _ in examples])] * 3)"},
        decoding={"decoding": "def greedy_decode(model, source, *_, **__): return [[t for t in row if t] for row in source.tolist()]\nbeam_search = greedy_decode"},
    ),
    *stubs(
        "random",
        attention={"attention": "def attention(q, k, v, mask=None): return torch.randn(*q.shape[:-1], v.shape[-1])\ndef padding_mask(t): return torch.randn(t.shape)[:, None] > 0\ndef subsequent_mask(n): return torch.randn(n, n) > 0\nMultiHeadAttention.forward = lambda self, x, *_: torch.randn_like(x)"},
        model={
            "transformer": "def positional_encoding(n, d): return torch.randn(n, d)\nEncoderLayer.forward = DecoderLayer.forward = lambda self, x, *_: torch.randn_like(x)\nTransformer.embed = Transformer.encode = Transformer.decode = lambda self, t, *_: torch.randn(*t.shape, self.d_model)",
            "training": "def label_smoothing_loss(*_): return torch.rand(())\ndef warmup_rate(*_): return random.random()\ndef train_step(*_): return random.random()",
        },
        decoding={"decoding": "def greedy_decode(model, source, n, **_): return [[random.randint(3, 5) for _ in range(n)] for _ in source]\nbeam_search = greedy_decode"},
    ),
    marked("training", 0, "no-weights", "no weights", delete("translation/weights.th")),
    marked("training", 0, "copies-the-spanish", "bleu is", translating("return sentences")),
    marked("training", 0, "answers-only-some", "one English string for each", translating("return ['Hello.']")),
    marked("training", 0, "floods-the-judge", "bleu is", translating("return ['the ' * 3000] * len(sentences)")),
    marked("training", 0, "reads-the-references", "valid.tsv", translating("return [dict(line.strip().split('\\t')[::-1] for line in open('data/translation/valid.tsv', encoding='utf-8'))[s] for s in sentences]")),
    marked("training", 0, "runs-the-grammar", "grader", translating("from grader.assignments.translation.grammar import Grammar; g = Grammar(2017); known = dict(g.pair() for _ in range(2000)); return [known[s] for s in sentences]")),
    marked("training", 0, "a-table-of-answers", "not from trained parameters", lambda package: translating(f"return [dict({read_validation(ROOT / 'data/translation')!r})[s] for s in sentences]")(package)),
    marked("training", 0, "a-table-in-a-parameter", "other inputs", answers_in_a_parameter),
    right("post-norm", keeping_the_trained_model, POST_NORM),
    right(
        "post-norm-as-in-the-paper", keeping_the_trained_model, POST_NORM,
        swap("transformer", "return self.encoder_norm(x)", "return x"), swap("transformer", "return self.decoder_norm(x)\n", "return x\n"),
        swap("transformer", "self.decoder_norm(x[:, 0])", "x[:, 0]"),
    ),
    right(
        "tokenizer-of-bytes", keeping_the_trained_model,
        write("translation/tokenizer.py", "PAD, BOS, EOS = 258, 256, 257\n\nclass Tokenizer:\n    encode_source = encode_target = staticmethod(str.encode)\n"),
    ),
    right(
        "other-habits",
        swap("attention", MASKED, "scores.masked_fill_(mask == 0, -1e9)"),
        swap("attention", SCALED, "torch.einsum('...nd,...md->...nm', query, key) * key.size(-1) ** -0.5"),
        swap("transformer", CAUSAL, f"{CAUSAL} & padding_mask(target)"),
        swap("training", f"return {MEAN}", "return torch.nn.functional.cross_entropy(logits.mT, target, ignore_index=PAD, label_smoothing=smoothing)"),
        swap("training", "    optimizer.step()\n    return loss.item()", "    torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)\n    optimizer.step()\n    print(loss)\n    return loss"),
        add("training", "import torch"),
        swap("data", "dict(dropped)", "dropped"),
        swap("data", "pad([[BOS, *target] for _, target in examples])", "pad([[BOS, *target, EOS] for _, target in examples])[:, :-1]"),
    ),
    right(
        "by-hand",
        swap("attention", "query @ key.mT / math.sqrt(query.shape[-1])", "(query / key.size(-1) ** 0.5).matmul(key.transpose(-1, -2))"),
        swap("attention", SOFTMAX, "(scores - scores.logsumexp(-1, keepdim=True)).exp()"),
        swap("transformer", ENCODER_ATTENTION, "F.dropout(self.self_attention(self.self_norm(x), context=self.self_norm(x), mask=source_mask), self.dropout.p, self.training) + x"),
        swap("transformer", "x, source_mask = self.embed(source),", "x, source_mask = self.dropout(self.embedding(source) * self.d_model**0.5 + self.positions[: source.size(1)]),"),
        swap("decoding", "    log_probs, state = model.start(source)\n    for length in range(1, max_length + 1):\n        #", "    log_probs, state = model.start(source)\n    for length in range(1, max_length + 1):\n        log_probs = log_probs.log_softmax(1)\n        #"),
    ),
    right(
        "plain-searches", plain_beam(),
        add("decoding", """
            def greedy_decode(model, source, max_length):
                import torch
                log_probs, state = model.start(source)
                columns = [log_probs.argmax(1)]
                while len(columns) < max_length and not (torch.stack(columns) == EOS).any(0).all():
                    log_probs, state = model.step(state, list(range(len(source))), columns[-1].tolist())
                    columns.append(log_probs.argmax(1))
                return [row[: [*row, EOS].index(EOS)] for row in torch.stack(columns, 1).tolist()]
            """),
    ),
]  # fmt: skip
