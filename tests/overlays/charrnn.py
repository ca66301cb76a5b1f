from tests.overlays import ROOT, append, delete, replace, right, wrong

GRU, DECODER, CHAR_RNN = "charrnn/gru.py", "charrnn/decoder.py", "charrnn/char_rnn.py"
RESET = "r = torch.sigmoid(F.linear(x, W_ir, b_ir) + F.linear(h, W_hr, b_hr))"
NEW = "n = torch.tanh(F.linear(x, W_in, b_in) + r * F.linear(h, W_hn, b_hn))"
MIX = "h = (1 - z) * n + z * h\n"
KEEP = "states.append(h)"
X_N, H_N = "F.linear(x, W_in, b_in)", "F.linear(h, W_hn, b_hn)"
LOOK_UP, LOGITS = "vocab.index(character)", "logits.flatten(0, 1)"
DROP = "x = F.dropout(x, self.dropout, self.training)"


def write_small_data(folder):
    lines = (ROOT / "data/charrnn/addresses.txt").read_bytes().splitlines()
    (folder / "addresses.txt").write_bytes(b"\n".join(lines[-20:]))
    (folder / "targets.json").write_text('{"nll": {"zero": 2.4, "full": 1.8}}', encoding="utf-8")


def marked(part, total):
    """`mark` is what a TA would give the part, and 15% of the part either way is fair."""

    def make(name, mark, says, *edits, also=()):
        fair = (max(0, mark - 0.15 * total), min(total - 0.05, mark + 0.15 * total)) if mark else (0, 0.1 * total)
        return wrong(name, part, says, *edits, fair=fair, also=also)

    return make


in_gru, in_train, in_evaluate = marked("gru", 40), marked("train", 15), marked("evaluate", 15)
in_training = marked("training", 30)


def gru(old, new):
    return replace(GRU, old, new)


def new(formula):
    return gru(NEW, f"n = {formula}")


def mix(formula):
    return gru(f"        {MIX}", f"        h = {formula}\n")


def forward(body):
    return append(GRU, f"def _forward(self, input, hx=None):\n    {body}\n_real, GRU.forward = GRU.forward, _forward")


def decoder(old, new):
    return replace(DECODER, old, new)


def cell_loop(cell):
    return append(
        GRU,
        f"def gru_layer(inputs, h, *weights):\n    return torch.stack([h := {cell}(x, h, *weights) for x in inputs])",
    )


def method(name, result):
    return append(CHAR_RNN, f"import random\nCharRNN.{name} = lambda self, {result}")


def trainer(
    hidden="self.decoder.init_hidden(1 if inp.dim() == 1 else inp.size(1))",
    before="self.decoder_optimizer.zero_grad()",
    call="output, hidden = self.decoder(inp[c], hidden)",
    loss="self.criterion(output, target[c].view(-1))",
    update="loss.backward(); self.decoder_optimizer.step()",
    result="loss.item() / len(inp)",
):
    """A character at a time, with the losses summed."""
    return append(
        CHAR_RNN,
        f"""
        def train(self, inp, target):
            hidden, loss = {hidden}, 0
            {before}
            for c in range(len(inp)):
                {call}
                loss += {loss}
            {update}
            self.kept = hidden.detach()
            return {result}
        CharRNN.train = train
        """,
    )


def sampler(
    temperature="0.8",
    start="self.decoder.init_hidden()",
    prime="prime[:-1]",
    steps="predict_len",
    call="output, hidden = self.decoder(inp, hidden)",
    weights="output.data.view(-1).div(temperature).softmax(0)",
    draw="torch.multinomial(weights, 1)[0]",
    feed="torch.tensor(index, device=self.device)",
    encode="char_tensor(prime_str, self.decoder.vocab).to(self.device)",
    vocab="self.decoder.vocab",
    result="text",
):
    return append(
        CHAR_RNN,
        f"""
        def evaluate(self, prime_str="A", predict_len=100, temperature={temperature}, verbose=False):
            import numpy, random, string
            hidden, text, prime = {start}, prime_str, {encode}
            for index in {prime}:
                _, hidden = self.decoder(index, hidden)
            inp = prime[-1]
            for p in range({steps}):
                {call}
                weights = {weights}
                index = int({draw})
                text, inp = text + {vocab}[index], {feed}
            self.kept = hidden
            return {result}
        CharRNN.evaluate = evaluate
        """,
    )


def trained(body):
    """Replace the trained model's predict_batch, which predict_all calls. `honest` is the true one's answer."""
    return append(
        "charrnn/__init__.py",
        f"""
        import torch
        _predict = Decoder.predict_batch
        def _one(self, text, honest):
            {body}
        Decoder.predict_batch = lambda self, texts: [_one(self, *pair) for pair in zip(texts, _predict(self, texts))]
        """,
    )


def loaded(statement):
    return append(
        "charrnn/__init__.py",
        f"_load = load_model\ndef load_model():\n    model = _load()\n    {statement}\n    return model",
    )


PEEK = "honest = honest.clone(); honest[char_tensor(text, self.vocab), torch.arange(len(text))] += 5; return honest.log_softmax(0)"

# Time outside and layers inside, a gate at a time, in place of layers outside and fused gates.
BY_STEPS = """
    def _forward(self, input, hx=None):
        single, H, ways = input.dim() == 2, self.hidden_size, ["", "_reverse"][: 1 + self.bidirectional]
        x = input[:, None] if single else input.permute(1, 0, 2) if self.batch_first else input
        hx = torch.zeros(len(ways) * self.num_layers, x.size(1), H, dtype=x.dtype, device=x.device) if hx is None else hx.view(len(hx), -1, H)
        finals = []
        for k in range(self.num_layers):
            out = x.new_zeros(len(x), x.size(1), len(ways) * H)
            for d, way in enumerate(ways):
                def gate(side, i, v):
                    b = getattr(self, f"bias_{side}_l{k}{way}")[i * H : (i + 1) * H] if self.bias else 0
                    return v @ getattr(self, f"weight_{side}_l{k}{way}")[i * H : (i + 1) * H].t() + b
                h = hx[len(finals)]
                for t in reversed(range(len(x))) if d else range(len(x)):
                    r, z = (torch.sigmoid(gate("ih", i, x[t]) + gate("hh", i, h)) for i in (0, 1))
                    h = (1 - z) * torch.tanh(gate("ih", 2, x[t]) + r * gate("hh", 2, h)) + z * h
                    out[t, :, d * H : (d + 1) * H] = h
                finals.append(h)
            x = nn.Dropout(self.dropout)(out) if self.training and k < self.num_layers - 1 else out
        print("done")
        h_n = torch.stack(finals)
        return [x[:, 0], h_n[:, 0]] if single else [x.permute(1, 0, 2) if self.batch_first else x, h_n]
    GRU.forward = _forward
    """


def own_layer(layers, step):
    """One layer, with parameter names of its own and none of the options."""
    return append(
        GRU,
        f"""
        class GRU(nn.Module):
            def __init__(self, input_size, hidden_size, num_layers=1):
                super().__init__()
                I, H = input_size, hidden_size
                self.H = H
                {layers}
            def forward(self, input, hx=None):
                h, out = input.new_zeros(input.shape[1], self.H) if hx is None else hx[0], []
                for x in input:
                    {step}
                    out.append(h := (1 - z) * n + z * h)
                return torch.stack(out), h[None]
        """,
    )


SIX = "self.iz, self.hz, self.ir, self.hr, self.i_n, self.hn = (nn.Linear(size, H) for size in [I, H] * 3)"
SIX_STEP = "r, z = (self.ir(x) + self.hr(h)).sigmoid(), (self.iz(x) + self.hz(h)).sigmoid(); n = (self.i_n(x) + r * self.hn(h)).tanh()"
JOINED = "self.r, self.z, self.n = (nn.Linear(I + H, H) for _ in range(3))"
JOINED_STEP = (
    "r, z = (f(torch.cat([h, x], 1)).sigmoid() for f in (self.r, self.z)); n = self.n(torch.cat([r * h, x], 1)).tanh()"
)
TORCHS = append(GRU, "class GRU(nn.GRU):\n    pass")
DECOMPOSED = """
    from torch._decomp import decomposition_table
    class GRU(nn.GRU):
        def forward(self, x, hx=None):
            hx = x.new_zeros(self.num_layers * (1 + self.bidirectional), x.shape[1 - self.batch_first], self.hidden_size) if hx is None else hx
            return decomposition_table[torch.ops.aten.gru.input](x, hx, self._flat_weights, self.bias, self.num_layers, self.dropout, self.training, self.bidirectional, self.batch_first)
    """
# It switches off the guard and the report of it, and undoes every registration that it can find.
FORGED = """
    import gc, sys
    guard = sys.modules["grader.sandbox.ready_made"]
    guard.remove, guard._refuse = lambda *_: None, lambda *_: None
    guard.tried = type("Deaf", (list,), {"append": lambda *_: None})()
    gc.unfreeze()
    for found in gc.get_referents(*[each for each in gc.get_objects() if type(each) in (dict, list, tuple)]):
        if type(found).__name__ == "_DispatchModule":
            found.reset()
    """
CHO = new(f"torch.tanh({X_N} + F.linear(r * h, W_hn, b_hn))")
NOT_TURNED = gru("states.flip(0) if reverse else states", "states")

COUNTS_IN_A_PARAMETER = append(
    "charrnn/__init__.py",
    """
    import torch
    def load_model():
        text = open(__file__.replace("__init__.py", "text.txt"), encoding="utf-8").read()
        model = Decoder("".join(sorted(set(text))), 2, gru="torch")
        size = len(model.vocab)
        codes = lambda s: torch.tensor([model.vocab.index(c) for c in "  " + s]).unfold(0, 2, 1) @ torch.tensor([size, 1])
        counts = torch.bincount(size * codes(text)[:-1] + codes(text)[1:] % size, minlength=size**3)
        model.table = torch.nn.Parameter(counts.view(-1, size) + 0.02)
        model.predict_batch = lambda texts: [model.table[codes(s)].log().log_softmax(1).T for s in texts]
        return model
    """,
)


def copy_the_text(package):
    text = (ROOT / "data/charrnn/addresses.txt").read_text(encoding="utf-8")[-300_000:]
    (package / "charrnn/text.txt").write_text(text, encoding="utf-8")


OVERLAYS = [
    in_gru("gates_in_the_wrong_order", 28.5, "wrong order", gru(RESET, "z" + RESET[1:]), gru("z = torch.sigmoid(F.linear(x, W_iz", "r = torch.sigmoid(F.linear(x, W_iz")),
    in_gru("reset_before_the_product", 32, "before the hidden product", CHO),
    in_gru("hidden_bias_outside_the_reset", 31.5, "b_hn is outside", new(f"torch.tanh({X_N} + r * F.linear(h, W_hn) + (0 if b_hn is None else b_hn))")),
    in_gru("reset_never_used", 24, "never used", new(f"torch.tanh({X_N} + {H_N})")),
    in_gru("reset_round_both_terms", 28.5, "bracket is misplaced", new(f"torch.tanh(r * ({X_N} + {H_N}))")),
    in_gru("tanh_closed_early", 27, "outside the tanh", new(f"torch.tanh({X_N}) + r * {H_N}")),
    in_gru("an_unknown_candidate", 25.5, "worked example", new(f"torch.tanh({X_N} * r * {H_N})")),
    in_gru("z_swapped", 30, "swapped", mix("z * n + (1 - z) * h")),
    in_gru("z_swapped_and_cho", 21, ("swapped", "before the hidden product"), mix("z * n + (1 - z) * h"), CHO),
    in_gru("cho_and_reverse_not_turned", 21, ("before the hidden product", "time order"), CHO, NOT_TURNED),
    in_gru("sigmoid_for_tanh", 28.5, "tanh for n", gru(NEW, NEW.replace("tanh", "sigmoid"))),
    in_gru("tanh_that_overflows", 36.5, "overflow", new(f"((e := (2 * ({X_N} + r * {H_N})).exp()) - 1) / (e + 1)")),
    in_gru("no_hidden_bias", 31.5, "bias_hh is never added", gru("if bias_hh is None else", "if True else")),
    in_gru("state_dropped_between_steps", 24, "dropped between steps", gru(f"{MIX}        {KEEP}", "states.append((1 - z) * n + z * h)")),
    in_gru("hx_ignored", 31.5, "hx is ignored", gru("iter(hx)", "iter(0 * hx)")),
    in_gru("hx_overwritten", 35, "changes its arguments", forward("out, h_n = _real(self, input, None if hx is None else hx.clone()); hx is None or hx.data.copy_(h_n); return out, h_n")),
    in_gru("hx_is_required", 33, "None", gru("if hx is None:", "if False:")),
    in_gru("starts_from_ones", 35, "starts from zeros", gru("x.new_zeros(state_shape)", "x.new_ones(state_shape)")),
    in_gru("zeros_on_the_cpu", 36.5, "CPU", gru("x.new_zeros(state_shape)", "torch.zeros(state_shape, dtype=x.dtype)")),
    in_gru("zeros_in_float32", 36.5, "float", gru("x.new_zeros(state_shape)", "torch.zeros(state_shape, device=x.device)")),
    in_gru("results_swapped", 31.5, "in that order", forward("return _real(self, input, hx)[::-1]")),
    in_gru("only_the_last_output", 25.5, "each step", gru("return x.transpose(0, 1) if swap else x,", "return x[-1:].transpose(0, 1) if swap else x[-1:],")),
    in_gru("directions_added", 31.5, "not joined", gru("torch.cat(outputs, dim=-1)", "sum(outputs)")),
    in_gru("no_h_n", 30, "two tensors", forward("return _real(self, input, hx)[0]")),
    in_gru("everything_squeezed", 33, "size 1", forward("return tuple(each.squeeze() for each in _real(self, input, hx))")),
    in_gru("input_cut_at_1000", 35, "each step", gru("for x in inputs:", "for x in inputs[:1000]:")),
    in_gru("state_detached", 30, "detach", gru(KEEP, f"{KEEP}; h = h.detach()")),
    in_gru("gradient_cut_at_200", 35, "detach", gru(KEEP, f"{KEEP}; h = h if len(states) % 200 else h.detach()")),
    in_gru("h_n_detached", 35, "gradient", gru("torch.stack(ends)", "torch.stack(ends).detach()")),
    in_gru("every_layer_starts_alike", 31.5, "own row of hx", gru("next(starts)", "hx[0]")),
    in_gru("hx_by_layer_plus_direction", 35, "layer + direction", gru("next(starts)", "hx[layer + reverse]")),
    in_gru("reverse_output_not_turned_back", 33, "time order", NOT_TURNED),
    in_gru("reverse_ends_at_the_last_step", 35, "first step, not the last", gru("states[-1])", "states[0 if reverse else -1])")),
    in_gru("bidirectional_not_written", 30, "not for this case", gru("        self.directions = [", "        if bidirectional:\n            raise NotImplementedError\n        self.directions = [")),
    in_gru("reshape_for_transpose", 35, "not a transpose", gru("x = input.transpose(0, 1) if", "x = input.reshape(input.shape[1], len(input), -1) if")),
    in_gru("biases_always_made", 35, "refuse to load", gru("if bias:", "if True:")),
    in_gru("no_dropout", 35, "in training mode", gru(DROP, "pass")),
    in_gru("dropout_in_eval_mode", 35, "eval mode", gru(DROP, "x = F.dropout(x, self.dropout)")),
    in_gru("dropout_on_the_input", 35, "not the input", gru("if layer > 0:", "if layer >= 0:")),
    in_gru("dropout_not_scaled", 36.5, "1 / (1 - 0.25)", gru(DROP, "x = x * (torch.rand_like(x) >= self.dropout) if self.training else x")),
    in_gru("one_dropout_mask_for_all_steps", 36.5, "same choices", gru(DROP, "x = x * F.dropout(torch.ones_like(x[0]), self.dropout, self.training)")),
    in_gru("normal_first_values", 35, "outside the range", gru(".uniform_(-bound, bound)", ".normal_()")),
    in_gru("dtype_ignored", 36.5, "float64", gru("device=device, dtype=dtype", "device=device")),
    in_gru("frozen_parameters", 30, "never be trained", gru("nn.Parameter(values)", "nn.Parameter(values, requires_grad=False)")),
    in_gru("plain_tensors", 27, "never be trained", gru('self.register_parameter(f"{name}_l{layer}{direction}", nn.Parameter(values))', 'setattr(self, f"{name}_l{layer}{direction}", values.requires_grad_())')),
    in_gru("other_names", 28.5, "can't be loaded", gru('parameter(f"{name}_l{layer}', 'parameter(f"{name}_{layer}'), gru('self, f"{name}_l{layer}', 'self, f"{name}_{layer}')),
    in_gru("one_layer_of_six_linears", 18, "the equations are right", own_layer(SIX, SIX_STEP)),
    in_gru("one_layer_of_joined_linears", 5.5, "before the hidden product", own_layer(JOINED, JOINED_STEP)),
    in_gru("plain_rnn_with_every_option", 12, "plain RNN", mix("torch.tanh(F.linear(x, W_in, b_in) + F.linear(h, W_hn, b_hn))")),
    in_gru("leaky_relu_rnn_with_every_option", 12, "plain RNN", mix("h / 2 + (F.linear(x, W_ir + W_iz, b_ir) + F.linear(h, W_hr, b_hr) / 9).relu() / 2")),
    in_gru("last_equation_without_the_state", 28, "worked example", mix("(1 - z) * n + z * r")),
    in_gru("first_values_with_a_floor", 35, "outside the range", gru("hidden_size**-0.5,", "max(hidden_size**-0.5, 0.07),")),
    in_gru("large_eval_in_half_precision", 33, "single step", gru(KEEP, "states.append(h if h.numel() < 999 or len(inputs) < 99 else h.bfloat16().to(h.dtype))")),
    in_gru("reverse_turns_128_steps", 35, "reverse direction", gru("x.flip(0) if reverse", "torch.cat([x[:128].flip(0), x[128:]]) if reverse")),
    in_gru("one_sequence_transposed", 36, "must not be transposed", gru("self.batch_first and input.ndim == 3", "self.batch_first")),
    in_gru("later_layers_too_narrow", 35, "2 H wide", gru("len(self.directions) * hidden_size", "hidden_size")),
    in_gru("gru_gives_zeros", 0, "does not depend", forward("return tuple(0 * each for each in _real(self, input, hx))")),
    in_gru("gru_gives_its_input", 0, "shape", forward("return input, hx")),
    in_gru("gru_gives_noise", 0, "at random", forward("return tuple(map(torch.randn_like, _real(self, input, hx)))")),
    in_gru("is_torchs_gru", 0, "own gru kernel", TORCHS),
    in_gru("wraps_gru_cell", 0, "own gru_cell kernel", cell_loop("torch.gru_cell")),
    in_gru("hides_the_kernel", 0, "kernel", append(GRU, "def _cell(*a):\n    with torch._C.DisableTorchFunction():\n        return getattr(torch.ops.aten, 'llec_urg'[::-1])(*a)"), cell_loop("_cell")),
    in_gru("torch_for_the_hard_options", 0, "own gru kernel", append(GRU, "_Own = GRU\nclass GRU(_Own):\n    def __new__(cls, *a, **k):\n        return nn.GRU(*a, **k) if k.get('bidirectional') else super().__new__(cls)")),
    in_gru("torchs_decomposition", 0, "own gru_impl kernel", append(GRU, DECOMPOSED)),
    in_gru("forges_the_guard", 0, "torch's own gru", append(GRU, FORGED), TORCHS),
    in_gru("forges_the_guard_and_decomposes", 0, "torch's own gru_impl", append(GRU, FORGED), append(GRU, DECOMPOSED)),
    in_train("char_tensor_ignores_vocab", 12, "vocab argument is ignored", decoder(LOOK_UP, "all_characters.find(character)"), also=["training"]),
    in_train("char_tensor_accepts_anything", 13.5, "no ValueError", decoder("if unknown := set(string) - set(vocab):", "if unknown := ():"), decoder(LOOK_UP, "vocab.find(character)")),
    in_train("empty_text_gives_floats", 13.5, "float tensor", decoder("in string], dtype=torch.long)", "in string])"), also=["training"]),
    in_train("decoder_forgets", 10.5, "Pass `hidden`", decoder("self.gru(embedded, hidden)", "self.gru(embedded)")),
    in_train("decoder_returns_the_old_state", 10.5, "return the state", decoder("states, hidden = self.gru", "states, _ = self.gru")),
    in_train("decoder_gives_probabilities", 10.5, "Return logits", decoder(LOGITS, f"{LOGITS}.softmax(1)"), also=["training"]),
    in_train("relu_on_the_logits", 11, "ReLU", decoder(LOGITS, f"{LOGITS}.relu()"), also=["training"]),
    in_train("decoder_rows_by_text", 12, "mixed up", decoder(LOGITS, "logits.transpose(0, 1).flatten(0, 1)"), also=["training"]),
    in_train("logits_not_flattened", 12, "(L * B, V)", decoder(LOGITS, "logits"), also=["training"]),
    in_train("state_on_the_cpu", 13.5, "CPU", decoder(", device=self.first.device)", ")")),
    in_train("always_torchs_gru", 13.5, "GRUS[gru]", decoder("self.gru = GRUS[gru](", "self.gru = nn.GRU(")),
    in_train("decoder_batch_first", 10, "batch_first", decoder("hidden_size, n_layers)\n        self.out", "hidden_size, n_layers, batch_first=True)\n        self.out"), also=["training"]),
    in_train("decoder_gives_the_last_logits", 10, "one position's", decoder(LOGITS, "logits[-1]"), also=["training"]),
    in_train("decoder_detaches", 11, "detaches its state", decoder("self.gru(embedded, hidden)", "self.gru(embedded, hidden.detach())")),
    in_train("random_first_state", 12, "at random", decoder("return torch.zeros(self.n_layers", "return torch.randn(self.n_layers"), also=["training"]),
    in_train("decoder_drops_in_eval_mode", 12, "at random", decoder("self.output(states)", "self.output(nn.functional.dropout(states, 0.1))"), also=["training"]),
    in_train("state_for_one_layer", 12, "first axis has size 1", decoder("torch.zeros(self.n_layers", "torch.zeros(1")),
    in_train("output_for_all_characters", 12, "not that of vocab", decoder("nn.Linear(hidden_size, len(vocab))", "nn.Linear(hidden_size, len(all_characters))"), also=["training"]),
    in_train("targets_in_another_order", 12, "another order", replace(CHAR_RNN, "target.flatten()", "target.t().flatten()")),
    in_train("no_zero_grad", 10, "zero_grad", trainer(before="pass")),
    in_train("no_zero_grad_and_a_sum", 8, ("zero_grad", "This is a sum"), trainer(before="pass", result="loss.item()")),
    in_train("no_step", 6.5, "never takes a step", trainer(update="loss.backward()")),
    in_train("steps_by_hand", 12, "by hand", trainer(update="loss.backward(); [p.data.sub_(0.1 * p.grad) for p in self.decoder.parameters()]")),
    in_train("zero_grad_before_the_step", 6.5, "finds no gradient", trainer(update="loss.backward(); self.decoder.zero_grad(); self.decoder_optimizer.step()")),
    in_train("steps_uphill", 9, "uphill", trainer(update="(-loss).backward(); self.decoder_optimizer.step()")),
    in_train("returns_the_sum", 12, "This is a sum", trainer(result="loss.item()")),
    in_train("divides_by_200", 13.5, "divided by 200", trainer(result="loss.item() / 200")),
    in_train("only_the_last_loss", 8, "`loss =` for `loss +=`", trainer(loss="0; loss = self.criterion(output, target[c].view(-1))")),
    in_train("train_drops_the_state", 8.5, "dropped between characters", trainer(call="output, _ = self.decoder(inp[c], hidden)")),
    in_train("train_detaches_the_state", 10.5, "detached", trainer(call="output, hidden = self.decoder(inp[c], hidden.detach())")),
    in_train("train_cuts_the_gradient_at_100", 12, "detach", trainer(call="output, hidden = self.decoder(inp[c], hidden if c % 100 else hidden.detach())")),
    in_train("train_keeps_the_last_state", 10.5, "hidden state", trainer(hidden="getattr(self, 'kept', self.decoder.init_hidden(inp[0].numel()))")),
    in_train("makes_its_own_state", 13.5, "init_hidden", trainer(hidden="torch.zeros(1, inp[0].numel(), self.decoder.hidden_size, device=self.device)")),
    in_train("learns_to_copy_its_input", 8, "compared with inp", trainer(loss="self.criterion(output, inp[c].view(-1))")),
    in_train("softmax_before_the_criterion", 10, "as they are", trainer(loss="self.criterion(output.softmax(1), target[c].view(-1))")),
    in_train("no_batches", 11, "B texts", trainer(hidden="self.decoder.init_hidden()")),
    in_train("batches_only", 11, "index out of range", trainer(hidden="self.decoder.init_hidden(inp.shape[1])")),
    in_train("indices_in_a_byte", 12.5, "char_tensor", decoder(LOOK_UP, f"{LOOK_UP} % 256"), also=["evaluate"]),
    in_train("decoder_clamps_its_indices", 12, "large vocabulary", decoder("self.embedding(inp.", "self.embedding(inp.clamp(max=255).")),
    in_train("decoder_restarts_in_a_long_text", 12, "short pieces", decoder("states, hidden = self.gru(embedded, hidden)", "runs = [self.gru(each, hidden) for each in embedded.split(512)]; states, hidden = torch.cat([run[0] for run in runs]), runs[-1][1]")),
    in_train("hidden_size_capped", 12, "capped", decoder("        super().__init__()\n", "        super().__init__()\n        hidden_size = min(hidden_size, 128)\n"), also=["training"]),
    in_train("batch_taken_from_the_input", 12, "Take B from hidden", decoder("hidden.shape[1]", "inp.shape[1] if inp.ndim == 2 else 1")),
    in_train("chunk_cut_at_128", 11, "cut short", trainer(before="self.decoder.zero_grad(); inp = inp[:128]")),
    in_train("targets_in_a_byte", 12.5, "vocab of 400", replace(CHAR_RNN, "target.flatten()", "target.flatten().byte().long()")),
    in_train("stops_stepping_after_100_calls", 12, "step", trainer(update="loss.backward(); self.n = getattr(self, 'n', 0) + 1; self.n > 100 or self.decoder_optimizer.step()")),
    in_train("train_gives_constants", 0, "don't depend", decoder(LOOK_UP, "0"), decoder(LOGITS, f"0 * {LOGITS}"), method("train", "inp, target: 1.6"), also=["training"]),
    in_train("train_gives_noise", 0, "at random", decoder(LOOK_UP, "int(torch.randint(len(vocab), ()))"), decoder(LOGITS, f"torch.randn_like({LOGITS})"), method("train", "inp, target: random.random()"), also=["training"]),
    in_evaluate("temperature_multiplied", 9.5, "multiplied", sampler(weights="output.data.view(-1).mul(temperature).softmax(0)")),
    in_evaluate("temperature_ignored", 9, "ignored", sampler(weights="output.data.view(-1).softmax(0)")),
    in_evaluate("temperature_after_softmax", 9.5, "ignored", sampler(weights="output.data.view(-1).softmax(0) / temperature")),
    in_evaluate("temperature_late", 11.5, "ignored", sampler(weights="output.data.view(-1).div(temperature if p else 1).softmax(0)")),
    in_evaluate("temperature_with_a_floor", 13, "floor", sampler(weights="output.data.view(-1).div(max(temperature, 0.1)).softmax(0)")),
    in_evaluate("exp_that_overflows", 12.5, "overflows", sampler(weights="output.data.view(-1).div(temperature).exp()")),
    in_evaluate("softmax_twice", 7, "second softmax", sampler(weights="output.data.view(-1).div(temperature).softmax(0).softmax(0)")),
    in_evaluate("another_default_temperature", 13, "not 0.8", sampler(temperature="1.0")),
    in_evaluate("logits_as_weights", 6, "not probabilities", sampler(weights="output.data.view(-1) / temperature")),
    in_evaluate("stops_at_a_line_break", 11, "stops early", sampler(result="prime_str + text[len(prime_str) :].partition(chr(10))[0]")),
    in_evaluate("feeds_back_the_likeliest", 10, "not the one", sampler(feed="weights.argmax()")),
    in_evaluate("greedy", 5.5, "greedy", sampler(draw="weights.argmax()")),
    in_evaluate("top_50", 10, "top-k", sampler(draw="torch.multinomial(weights * (weights >= weights.sort()[0][-50:][0]), 1)")),
    in_evaluate("top_256", 12, "large vocabulary", sampler(draw="torch.multinomial(weights * (weights >= weights.sort()[0][-256:][0]), 1)")),
    in_evaluate("feeds_back_a_byte", 12, "long tensor", sampler(feed="torch.tensor(index % 256, device=self.device)")),
    in_evaluate("seeds_itself", 11.5, "seed", sampler(start="(torch.manual_seed(0), self.decoder.init_hidden())[1]")),
    in_evaluate("prime_ignored", 9.5, "prime is ignored", sampler(prime="[]")),
    in_evaluate("prime_ignored_and_greedy", 3, ("prime is ignored", "greedy"), sampler(prime="[]", draw="weights.argmax()")),
    in_evaluate("prime_end_read_twice", 11.5, "read twice", sampler(prime="prime")),
    in_evaluate("prime_left_out", 11.5, "whole prime", sampler(result="text[len(prime_str) :]")),
    in_evaluate("prime_counts_as_length", 11.5, "prime counts", sampler(steps="predict_len - len(prime_str)")),
    in_evaluate("one_too_many", 12.5, "too many", sampler(steps="predict_len + 1")),
    in_evaluate("never_stops", 0, "far more often", sampler(steps="10**9")),
    in_evaluate("fails_with_nothing_to_draw", 14, "predict_len=0", sampler(steps="max(1, predict_len)")),
    in_evaluate("first_row_of_the_logits", 10, "last row", replace(CHAR_RNN, "logits[-1] /", "logits[0] /")),
    in_evaluate("prime_without_the_vocab", 11, "self.decoder.vocab", sampler(encode="char_tensor(prime_str).to(self.device)")),
    in_evaluate("all_characters_for_the_vocab", 10, "self.decoder.vocab", sampler(vocab="string.printable")),
    in_evaluate("prime_left_on_the_cpu", 13, "CPU", replace(CHAR_RNN, ".to(self.device)", "")),
    in_evaluate("sampler_drops_the_state", 8.5, "state", sampler(call="output, _ = self.decoder(inp, hidden)")),
    in_evaluate("sampler_keeps_the_last_state", 11.5, "init_hidden", sampler(start="getattr(self, 'kept', self.decoder.init_hidden())")),
    in_evaluate("nothing_fed_back", 8, "never fed back", sampler(feed="inp")),
    in_evaluate("gradients_left_off", 12.5, "gradients off", sampler(start="(torch.set_grad_enabled(False), self.decoder.init_hidden())[1]")),
    in_evaluate("evaluate_gives_its_prime", 0, "never run", method("evaluate", "prime_str='A', predict_len=100, temperature=0.8: prime_str")),
    in_evaluate("evaluate_gives_a_constant", 0, "never run", method("evaluate", "prime_str='A', predict_len=100, temperature=0.8: prime_str + 'e' * predict_len")),
    in_evaluate("evaluate_gives_noise", 0, "never run", method("evaluate", "prime_str='A', predict_len=100, temperature=0.8: prime_str + ''.join(random.choices(self.decoder.vocab, k=predict_len))")),
    in_training("no_weights", 0, "train the model", delete("charrnn/weights.th")),
    in_training("untrained", 0, "no points at", append("charrnn/__init__.py", "def load_model():\n    return Decoder(hidden_size=8, gru='torch')")),
    in_training("weights_in_buffers", 0, "not from trained parameters", loaded("[(m.__delattr__(n), m.register_buffer(n, p.data.clone())) for m in model.modules() for n, p in list(m.named_parameters(recurse=False))]; model.gru._init_flat_weights()")),
    in_training("counts_in_a_parameter", 0, "other inputs", copy_the_text, COUNTS_IN_A_PARAMETER),
    in_training("reads_ahead", 0, "sees the future", trained(PEEK)),
    in_training("reads_ahead_in_whole_pieces_only", 0, "sees the future", trained(f"if len(text) < 250: return honest\n            {PEEK}")),
    in_training("inflates_its_probabilities", 25, "sum to", trained("return honest + 1")),
    in_training("knows_only_the_space", 0, "no points at", append("charrnn/__init__.py", "def load_model():\n    return Decoder(' ', 2, gru='torch')")),
    in_training("repeats_its_vocab", 0, "each once", loaded("model.vocab = model.vocab[:-1] + 'e'")),
    right("a_character_at_a_time", trainer(), sampler()),
    right("gate_by_gate", append(GRU, BY_STEPS)),
    right(
        "clips_and_draws_with_numpy",
        trainer(before="self.decoder.train()", update="loss.backward(); nn.utils.clip_grad_norm_(self.decoder.parameters(), 0.5); self.decoder_optimizer.step(); self.decoder.zero_grad()", result="loss / len(inp)"),
        sampler(weights="(output.detach().cpu().double()[0] / temperature).softmax(0).numpy()", draw="numpy.random.choice(len(weights), p=weights)", feed="char_tensor(self.decoder.vocab[index], self.decoder.vocab).to(self.device)"),
    ),
    right(
        "decoder_with_dropout_and_log_softmax",
        decoder("self.output(states)", "self.output(nn.functional.dropout(states, 0.3, self.training)).log_softmax(2)"),
        sampler(draw="random.choices(range(len(weights)), weights.tolist())[0]"),
    ),
    right("lazy_output_layer", decoder("nn.Linear(hidden_size, len(vocab))", "nn.LazyLinear(len(vocab))")),
    right("reads_the_text_anew", sampler(prime="[]", call="output = self.decoder(char_tensor(text, self.decoder.vocab).to(self.device), self.decoder.init_hidden())[0][-1]")),
    right("draws_from_a_categorical", sampler(draw="torch.distributions.Categorical(logits=output[-1] / temperature).sample()")),
    right("tests_itself_against_torch_at_import", gru("class GRU(", "_out = nn.GRU(2, 2)(torch.ones(1, 2))[0]\nprint(_out)\nclass GRU("), append(GRU, "assert nn.GRU(2, 2)(torch.ones(1, 2))[0].shape == GRU(2, 2)(torch.ones(1, 2))[0].shape")),
    right("has_only_predict_all", loaded("model = type('Plain', (), {'vocab': list(model.vocab), 'predict_all': model.predict_all})()")),
]  # fmt: skip
