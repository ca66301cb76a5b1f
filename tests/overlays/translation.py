import shutil

from grader.assignments.translation.builtin import build
from tests.overlays import append, delete, replace, right, write, wrong

USERS = ("model", "training")  # the parts that run the student's attention and masks


def write_small_data(folder):
    build(folder, lambda sequence, description: sequence[:10])
    lines = (folder / "valid.tsv").read_bytes().splitlines(keepends=True)
    (folder / "valid.tsv").write_bytes(b"".join(lines[:12]))
    (folder / "targets.json").write_text('{"bleu": {"zero": 5, "full": 50}}', encoding="utf-8")


def swap(file, old, new):
    return replace(f"translation/{file}.py", old, new)


def add(file, code):
    return append(f"translation/{file}.py", code)


def in_attention(name, says, old, new):
    return wrong(name, "attention", says, swap("attention", old, new), also=USERS)


def in_model(name, says, old, new):
    return wrong(name, "model", says, swap("transformer", old, new), also=["training"])


def in_training_code(name, says, old, new):
    return wrong(name, "model", says, swap("training", old, new))


def in_data(name, says, old, new):
    return wrong(name, "data", says, swap("data", old, new))


def in_decoding(name, says, old, new):
    return wrong(name, "decoding", says, swap("decoding", old, new), also=["training"])


def translating(body):
    return add("translator", f"def _translate(self, sentences):\n    {body}\n\nTranslator.translate = _translate\n")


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
MASKED = "scores = scores.masked_fill(~mask, -math.inf)"
SPLIT = "x.unflatten(2, (self.heads, -1)).transpose(1, 2).contiguous()"
CAUSAL = "subsequent_mask(target.shape[1])[None].to(x.device)"
CROSS = "self.cross_attention(self.cross_norm(x), memory, source_mask, cache)"
ENCODER_ATTENTION = "x + self.dropout(self.self_attention(normed, normed, source_mask))"
MEAN = "losses[target != PAD].mean()"
RANK = "total / length**alpha, translation"

OVERLAYS = [
    in_attention("no-scaling", "not scaled", SCALED, "query @ key.mT"),
    in_attention("scaled-by-d", "not by its square root", SCALED, "query @ key.mT / query.shape[-1]"),
    in_attention("scaled-by-values", "wrong size", "query.shape[-1])", "value.shape[-1])"),
    in_attention("softmax-over-queries", "wrong axis", "scores.softmax(-1)", "scores.softmax(-2)"),
    in_attention("softmax-on-axis-1", "last axis", "scores.softmax(-1)", "scores.softmax(1)"),
    in_attention("softmax-overflows", "overflow", "scores.softmax(-1)", "(scores.exp() / scores.exp().sum(-1, keepdim=True))"),
    in_attention("mask-inverted", "inverted", "masked_fill(~mask", "masked_fill(mask"),
    in_attention("mask-after-softmax", "after the softmax", MASKED, "return scores.softmax(-1) * mask @ value"),
    in_attention("mask-multiplied", "minus infinity", MASKED, "scores = scores * mask"),
    in_attention("mask-not-kept", "ignored", MASKED, "scores.masked_fill(~mask, -math.inf)"),
    in_attention("weights-detached", "gradient", "scores.softmax(-1)", "scores.softmax(-1).detach()"),
    in_attention("split-without-transpose", "transpose", SPLIT, "x.reshape(len(x), self.heads, x.shape[1], x.shape[2] // self.heads)"),
    in_attention("merged-without-transpose", "transpose", "heads.transpose(1, 2).flatten(2)", "heads.reshape(x.shape)"),
    in_attention("keys-as-values", "self.value", "self.value(context)", "self.key(context)"),
    in_attention("mask-on-heads-axis", "axis for the heads", "else mask[:, None])", "else mask)"),
    in_attention("empty-cache-unused", "falsy", "if cache is not None:", "if cache:"),
    in_attention("cache-forgets", "cache[self]", "if cache is not None:", "if cache is not None and self not in cache:"),
    in_attention("padding-mask-all-true", "padding be attended", "(tokens != PAD)", "(tokens >= 0)"),
    in_attention("padding-mask-hides-eos", "padding_mask", "(tokens != PAD)", "(tokens > 2)"),
    in_attention("future-mask-transposed", "shows the future", ".tril()", ".triu()"),
    in_attention("future-mask-off-by-one", "one step of the future", ".tril()", ".tril(1)"),
    in_attention("torchs-attention", "ready-made", f"scores = {SCALED}", "return nn.functional.scaled_dot_product_attention(query, key, value, mask)"),
    in_attention("torchs-attention-in-the-heads", "ready-made", "heads = attention(", "heads = torch._C._nn.scaled_dot_product_attention("),
    in_model("sine-and-cosine-swapped", "swapped", "angles.sin(), angles.cos()", "angles.cos(), angles.sin()"),
    in_model("sines-then-cosines", "take turns", "angles.cos()], 2)", "angles.cos()], 1)"),
    in_model("frequencies-halved", "frequencies", "torch.arange(0, d_model, 2)", "torch.arange(d_model // 2)"),
    in_model("embedding-unscaled", "square root of d_model", " * math.sqrt(self.d_model)", ""),
    in_model("start-ignored", "`start` is ignored", "[start : start + tokens.shape[1]]", "[: tokens.shape[1]]"),
    in_model("no-residual", "residual", ENCODER_ATTENTION, ENCODER_ATTENTION[4:]),
    in_model("residual-from-the-norm", "residual", ENCODER_ATTENTION, "normed" + ENCODER_ATTENTION[1:]),
    in_model("no-dropout", "dropout", ENCODER_ATTENTION, "x + self.self_attention(normed, normed, source_mask)"),
    in_model("norm-shared", "own norm", "self.cross_norm(x)", "self.self_norm(x)"),
    in_model("encoder-attends-to-padding", "padding is attended", "normed, normed, source_mask", "normed, normed"),
    in_model("decoder-attends-to-padding", "padding is attended", CROSS, CROSS.replace("source_mask", "None")),
    in_model("decoder-sees-the-future", "sees the future", CAUSAL, "padding_mask(target)"),
    in_model("layer-drops-the-target-mask", "sees the future", "normed, normed, target_mask", "normed, normed, None"),
    in_model("memory-detached", "gradient", "return self.encoder_norm(x)", "return self.encoder_norm(x).detach()"),
    in_model("one-encoder-layer", "every layer", "for layer in self.encoder:", "for layer in self.encoder[:1]:"),
    in_model("no-last-norm", "own norm", "return self.decoder_norm(x)\n", "return x\n"),
    in_model("cache-not-handed-on", "hand the cache", "target_mask, cache))", "target_mask))"),
    in_training_code("padding-in-the-loss", "padding is counted in the loss", MEAN, "losses.mean()"),
    in_training_code("padding-in-the-mean", "number of real tokens", MEAN, "(losses * (target != PAD)).mean()"),
    in_training_code("smoothing-ignored", "smoothing is ignored", "log_probs.mean(-1)", "of_target"),
    in_training_code("smoothing-skips-the-target", "all V tokens", "log_probs.mean(-1)", "(log_probs.sum(-1) - of_target) / (logits.shape[-1] - 1)"),
    in_training_code("rate-never-falls", "equation 3", "min(step**-0.5,", "min(warmup**-0.5,"),
    in_training_code("no-zero-grad", "zero_grad", "    optimizer.zero_grad()\n", ""),
    in_training_code("reads-the-answers", "never read target_out", "batch.source, batch.target_in", "batch.source, batch.target_out"),
    in_training_code("smoothing-not-handed-on", "this smoothing", "batch.target_out, smoothing)", "batch.target_out)"),
    in_data("order-lost", "order", "return list(kept),", "return sorted(kept),"),
    in_data("limit-off-by-one", "exactly max_words", "longer > max_words", "longer >= max_words"),
    in_data("ratio-one-way", "either side", "longer > max_ratio * shorter", "len(source) > max_ratio * len(target)"),
    in_data("other-translations-dropped", "no repeat", "pair in kept:", "pair[0] in dict(list(kept)):"),
    in_data("english-leaks", "leaks", " and english not in targets", ""),
    in_data("target-not-shifted", "reads BOS", "[BOS, *target]", "[*target, EOS]"),
    in_data("examples-changed", "new lists", "[[*target, EOS] for", "[target.append(EOS) or target for"),
    in_decoding("greedy-runs-past-the-end", "past the end token", "enumerate(best) if token != EOS]", "enumerate(best)]"),
    in_decoding("greedy-stops-with-the-first-row", "too soon", "if not rows or", "if len(rows) < len(best) or"),
    in_decoding("greedy-mixes-up-rows", "greedy_decode", "live = [live[row] for row in rows]", "live = live[: len(rows)]"),
    in_decoding("beam-keeps-the-end-token", "past the end token", "tokens[:-1] if tokens[-1] == EOS else tokens", "tokens"),
    in_decoding("beam-ignores-alpha", "length^alpha", RANK, "total, translation"),
    in_decoding("beam-length-without-eos", "EOS in both", RANK, "total / max(1, len(translation)) ** alpha, translation"),
    in_decoding("beam-forgets-the-total", "sum each", "(total + log_prob, row", "(log_prob, row"),
    in_decoding("beam-stops-at-the-first-ending", "beam_search", "places[sentence] -= 1", "places[sentence] = 0"),
    in_decoding("beam-widens-at-each-ending", "too wide", "places[sentence] -= 1", "places[sentence] += 1"),
    in_decoding("beam-narrows-twice-at-each-ending", "too narrow", "places[sentence] -= 1", "places[sentence] -= 2"),
    wrong("beam-too-wide", "decoding", "too wide", plain_beam(width="beam_size + 1"), also=["training"]),
    wrong("beam-is-greedy", "decoding", "too narrow", add("decoding", "def beam_search(model, source, max_length, beam_size=4, alpha=1.0):\n    return greedy_decode(model, source, max_length)"), also=["training"]),
    wrong("no-weights", "training", "no weights", delete("translation/weights.th")),
    wrong("copies-the-spanish", "training", "bleu is", translating("return sentences")),
    wrong("answers-only-some", "training", "one English string for each", translating("return ['Hello.']")),
    wrong("floods-the-judge", "training", "bleu is", translating("return ['the ' * 3000] * len(sentences)")),
    wrong("reads-the-references", "training", "valid.tsv", translating("return [dict(line.strip().split('\\t')[::-1] for line in open('data/translation/valid.tsv', encoding='utf-8'))[s] for s in sentences]")),
    wrong("runs-the-grammar", "training", "grader", translating("from grader.assignments.translation.grammar import Grammar; g = Grammar(2017); known = dict(g.pair() for _ in range(2000)); return [known[s] for s in sentences]")),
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
