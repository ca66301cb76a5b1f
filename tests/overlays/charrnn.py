from tests.overlays import ROOT, append, delete, replace, right, wrong

GRU, DECODER, CHAR_RNN = "charrnn/gru.py", "charrnn/decoder.py", "charrnn/char_rnn.py"
RZ = "r, z = torch.sigmoid(input_rz + hidden_rz).chunk(2, 1)"
NEW = "n = torch.tanh(torch.addcmul(input_n, r, hidden_n))"
MIX = "h = torch.lerp(n, h, z)"
DROP = "x = F.dropout(x, self.dropout, self.training)"


def write_small_data(folder):
    lines = (ROOT / "data/charrnn/addresses.txt").read_bytes().splitlines()
    (folder / "addresses.txt").write_bytes(b"\n".join(lines[-20:]))
    (folder / "targets.json").write_text('{"nll": {"zero": 2.4, "full": 1.8}}', encoding="utf-8")


def wrong_gru(name, says, old, new):
    """The shipped weights run on FusedGRU, which inherits from GRU, so some faults reach them too."""
    return wrong(name, "gru", says, replace(GRU, old, new), also=["training"])


def scan(body):
    return append(GRU, f"def _scan(from_input, h, weight, bias):\n    {body}\nGRU.scan = staticmethod(_scan)")


def cell_loop(cell):
    return scan(
        f"return torch.stack([h := {cell}(x, h, torch.eye(len(weight)), weight, None if bias is None else 0 * bias, bias) for x in from_input])"
    )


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
        def _train(self, inp, target):
            hidden, loss = {hidden}, 0
            {before}
            for c in range(len(inp)):
                {call}
                loss += {loss}
            {update}
            self.kept = hidden.detach()
            return {result}
        CharRNN.train = _train
        """,
    )


def sampler(
    temperature="0.8",
    start="self.decoder.init_hidden()",
    prime="prime[:-1]",
    steps="predict_len",
    call="output, hidden = self.decoder(inp, hidden)",
    weights="output.data.view(-1).div(temperature).exp()",
    draw="torch.multinomial(weights, 1)[0]",
    feed="torch.tensor(index)",
    vocab="self.decoder.vocab",
    result="text",
):
    return append(
        CHAR_RNN,
        f"""
        def _evaluate(self, prime_str="A", predict_len=100, temperature={temperature}, verbose=False):
            import numpy, random, string
            hidden, text, prime = {start}, prime_str, char_tensor(prime_str, self.decoder.vocab)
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
        CharRNN.evaluate = _evaluate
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
        hx = torch.zeros(len(ways) * self.num_layers, x.size(1), H, dtype=x.dtype) if hx is None else hx.view(len(hx), -1, H)
        finals = []
        for k in range(self.num_layers):
            out = torch.zeros(len(x), x.size(1), len(ways) * H, dtype=x.dtype)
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

OVERLAYS = [
    wrong_gru("gates_in_the_wrong_order", "wrong order", RZ, RZ.replace("r, z", "z, r")),
    wrong_gru("reset_before_the_product", "before the hidden product", NEW, "n = torch.tanh(input_n + F.linear(r * h, weight, bias)[:, sizes[0] :])"),
    wrong_gru("hidden_bias_outside_the_reset", "b_hn", NEW, "b = 0 if bias is None else bias[sizes[0] :]; n = torch.tanh(input_n + r * (hidden_n - b) + b)"),
    wrong_gru("z_swapped", "swapped", MIX, "h = torch.lerp(h, n, z)"),
    wrong_gru("sigmoid_for_tanh", "tanh for n", NEW, NEW.replace("tanh", "sigmoid")),
    wrong_gru("tanh_that_overflows", "NaN", NEW, "e = (2 * (input_n + r * hidden_n)).exp(); n = (e - 1) / (e + 1)"),
    wrong_gru("no_hidden_bias", "bias_hh_l0 is never added", "F.linear(h, weight, bias)", "F.linear(h, weight)"),
    wrong_gru("state_dropped_between_steps", "dropped between steps", f"{MIX}  # (1 - z) * n + z * h\n            states.append(h)", "states.append(torch.lerp(n, h, z))"),
    wrong_gru("hx_ignored", "hx is ignored", "iter(hx)", "iter(0 * hx)"),
    wrong_gru("hx_overwritten", "changes its arguments", "h_n = torch.stack(ends)", "h_n = torch.stack(ends); hx.data.copy_(h_n)"),
    wrong_gru("starts_from_ones", "starts from zeros", "x.new_zeros(state_shape)", "x.new_ones(state_shape)"),
    wrong_gru("state_detached", "detach", "states.append(h)", "states.append(h); h = h.detach()"),
    wrong_gru("gradient_cut_at_200", "detach", "states.append(h)", "states.append(h); h = h if len(states) % 200 else h.detach()"),
    wrong_gru("h_n_detached", "gradient", "torch.stack(ends)", "torch.stack(ends).detach()"),
    wrong_gru("every_layer_starts_alike", "own row of hx", "next(starts)", "hx[0]"),
    wrong_gru("reverse_output_not_turned_back", "time order", "states.flip(0) if direction else states", "states"),
    wrong_gru("reverse_ends_at_the_last_step", "h_n is not", "states[-1])", "states[0 if direction else -1])"),
    wrong_gru("reshape_for_transpose", "no transpose", "x = input.transpose(0, 1) if", "x = input.reshape(input.shape[1], len(input), -1) if"),
    wrong_gru("biases_always_made", "refuse to load", "if bias:", "if True:"),
    wrong_gru("no_dropout", "in training mode", DROP, "pass"),
    wrong_gru("dropout_in_eval_mode", "eval mode", DROP, "x = F.dropout(x, self.dropout)"),
    wrong_gru("dropout_on_the_input", "not the input", "if layer > 0:", "if layer >= 0:"),
    wrong_gru("dropout_not_scaled", "1 / (1 - 0.25)", DROP, "x = x * (torch.rand_like(x) >= self.dropout) if self.training else x"),
    wrong_gru("one_dropout_mask_for_all_steps", "same choices", DROP, "x = x * F.dropout(torch.ones_like(x[0]), self.dropout, self.training)"),
    wrong_gru("normal_first_values", "uniform", ".uniform_(-bound, bound)", ".normal_()"),
    wrong_gru("dtype_ignored", "float64", "device=device, dtype=dtype", "device=device"),
    wrong_gru("frozen_parameters", "never be trained", "nn.Parameter(values)", "nn.Parameter(values, requires_grad=False)"),
    wrong("is_torchs_gru", "gru", "own gru kernel", append(GRU, "class GRU(nn.GRU):\n    pass")),
    wrong("wraps_gru_cell", "gru", "own gru_cell kernel", cell_loop("torch.gru_cell")),
    wrong("hides_the_kernel", "gru", "kernel", append(GRU, "def _cell(*a):\n    with torch._C.DisableTorchFunction():\n        return getattr(torch.ops.aten, 'llec_urg'[::-1])(*a)"), cell_loop("_cell")),
    wrong("torch_for_the_hard_options", "gru", "own gru kernel", append(GRU, "_Own = GRU\nclass GRU(_Own):\n    def __new__(cls, *a, **k):\n        return nn.GRU(*a, **k) if k.get('bidirectional') else super().__new__(cls)")),
    wrong("char_tensor_ignores_vocab", "train", "Look each character up", replace(DECODER, "vocab.find(character)", "all_characters.find(character)"), also=["evaluate", "training"]),
    wrong("char_tensor_accepts_anything", "train", "no ValueError", replace(DECODER, "if -1 in indices:", "if False:")),
    wrong("decoder_forgets", "train", "Pass `hidden`", replace(DECODER, "self.gru(embedded, hidden)", "self.gru(embedded)")),
    wrong("decoder_returns_the_old_state", "train", "return the state", replace(DECODER, "states, hidden = self.gru", "states, _ = self.gru")),
    wrong("decoder_gives_probabilities", "train", "Return logits", replace(DECODER, "self.output(states).flatten(0, 1)", "self.output(states).flatten(0, 1).softmax(1)")),
    wrong("decoder_rows_by_text", "train", "mixed up", replace(DECODER, "self.output(states).flatten", "self.output(states).transpose(0, 1).flatten")),
    wrong("no_zero_grad", "train", "zero_grad", trainer(before="pass")),
    wrong("no_step", "train", "0 times", trainer(update="loss.backward()")),
    wrong("zero_grad_before_the_step", "train", "changed no weight", trainer(update="loss.backward(); self.decoder.zero_grad(); self.decoder_optimizer.step()")),
    wrong("steps_uphill", "train", "uphill", trainer(update="(-loss).backward(); self.decoder_optimizer.step()")),
    wrong("returns_the_sum", "train", "This is a sum", trainer(result="loss.item()")),
    wrong("divides_by_200", "train", "expected", trainer(result="loss.item() / 200")),
    wrong("train_drops_the_state", "train", "dropped between characters", trainer(call="output, _ = self.decoder(inp[c], hidden)")),
    wrong("train_detaches_the_state", "train", "detach", trainer(call="output, hidden = self.decoder(inp[c], hidden.detach())")),
    wrong("train_cuts_the_gradient_at_100", "train", "detach", trainer(call="output, hidden = self.decoder(inp[c], hidden if c % 100 else hidden.detach())")),
    wrong("train_keeps_the_last_state", "train", "fresh hidden state", trainer(hidden="getattr(self, 'kept', self.decoder.init_hidden())")),
    wrong("learns_to_copy_its_input", "train", "compared with inp", trainer(loss="self.criterion(output, inp[c].view(-1))")),
    wrong("softmax_before_the_criterion", "train", "as they are", trainer(loss="self.criterion(output.softmax(1), target[c].view(-1))")),
    wrong("no_batches", "train", "B texts", trainer(hidden="self.decoder.init_hidden()")),
    wrong("temperature_multiplied", "evaluate", "multiplied", sampler(weights="output.data.view(-1).mul(temperature).exp()")),
    wrong("temperature_ignored", "evaluate", "ignored", sampler(weights="output.data.view(-1).exp()")),
    wrong("temperature_after_softmax", "evaluate", "ignored", sampler(weights="output.data.view(-1).softmax(0) / temperature")),
    wrong("temperature_late", "evaluate", "ignored", sampler(weights="output.data.view(-1).div(temperature if p else 1).exp()")),
    wrong("another_default_temperature", "evaluate", "ignored", sampler(temperature="1.0")),
    wrong("greedy", "evaluate", "greedy", sampler(draw="weights.argmax()")),
    wrong("top_50", "evaluate", "top-k", sampler(draw="torch.multinomial(weights * (weights >= weights.sort()[0][-50:][0]), 1)")),
    wrong("seeds_itself", "evaluate", "seed", sampler(start="(torch.manual_seed(0), self.decoder.init_hidden())[1]")),
    wrong("prime_ignored", "evaluate", "prime is ignored", sampler(prime="[]")),
    wrong("prime_end_read_twice", "evaluate", "read twice", sampler(prime="prime")),
    wrong("prime_left_out", "evaluate", "whole prime", sampler(result="text[len(prime_str) :]")),
    wrong("prime_counts_as_length", "evaluate", "prime doesn't count", sampler(steps="predict_len - len(prime_str)")),
    wrong("sampler_drops_the_state", "evaluate", "hidden state", sampler(call="output, _ = self.decoder(inp, hidden)")),
    wrong("sampler_keeps_the_last_state", "evaluate", "init_hidden", sampler(start="getattr(self, 'kept', self.decoder.init_hidden())")),
    wrong("nothing_fed_back", "evaluate", "that was drawn", sampler(feed="inp")),
    wrong("gradients_left_off", "evaluate", "gradients off", sampler(start="(torch.set_grad_enabled(False), self.decoder.init_hidden())[1]")),
    wrong("no_weights", "training", "train the model", delete("charrnn/weights.th")),
    wrong("untrained", "training", "no points at", append("charrnn/__init__.py", "def load_model():\n    return Decoder(hidden_size=8, gru='torch')")),
    wrong("reads_ahead", "training", "sees the future", trained(PEEK)),
    wrong("reads_ahead_in_whole_pieces_only", "training", "sees the future", trained(f"if len(text) < 250: return honest\n            {PEEK}")),
    wrong("inflates_its_probabilities", "training", "sum to", trained("return honest + 1")),
    wrong("knows_only_the_space", "training", "no points at", append("charrnn/__init__.py", "def load_model():\n    return Decoder(' ', 2, gru='torch')")),
    wrong("repeats_its_vocab", "training", "each once", loaded("model.vocab = model.vocab[:-1] + 'e'")),
    right("a_character_at_a_time", trainer(), sampler()),
    right("gate_by_gate", append(GRU, BY_STEPS)),
    right(
        "clips_and_draws_with_numpy",
        trainer(before="self.decoder.train()", update="loss.backward(); nn.utils.clip_grad_norm_(self.decoder.parameters(), 0.5); self.decoder_optimizer.step(); self.decoder.zero_grad()", result="loss / len(inp)"),
        sampler(weights="(output.detach().double()[0] / temperature).softmax(0).numpy()", draw="numpy.random.choice(len(weights), p=weights)", feed="char_tensor(self.decoder.vocab[index], self.decoder.vocab)"),
    ),
    right(
        "decoder_with_dropout_and_log_softmax",
        replace(DECODER, "self.output(states).flatten(0, 1)", "self.output(nn.functional.dropout(states + embedded, 0.3, self.training)).flatten(0, 1).log_softmax(1)"),
        sampler(draw="random.choices(range(len(weights)), weights.tolist())[0]"),
    ),
    right("tests_itself_against_torch_at_import", append(GRU, "assert nn.GRU(2, 2)(torch.ones(1, 2))[0].shape == GRU(2, 2)(torch.ones(1, 2))[0].shape")),
    right("has_only_predict_all", loaded("model = type('Plain', (), {'vocab': list(model.vocab), 'predict_all': model.predict_all})()")),
]  # fmt: skip
