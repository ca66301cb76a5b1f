"""The ensembles of --best, and the threads that train them."""

import copy
import json
import threading

import pytest
import torch
import torch.nn.functional as F

import homework
import tuned
from homework import train as language
from homework.charrnn import __main__ as charrnn
from homework.translation import __main__ as translation
from homework.translation import make_batch
from homework.translation.tokenizer import Tokenizer
from homework.utils import one_hot
from seqlab import checkpoint
from tuned import cores
from tuned.charrnn.ensemble import DecoderEnsemble
from tuned.dropout import SharedDropout
from tuned.ensemble import TEMPERATURE
from tuned.matches import LONGEST_MATCH
from tuned.models import new_model
from tuned.muon import Muon, split_parameters
from tuned.translation.ensemble import TranslatorEnsemble
from tuned.translation.shortlist import shortlist_step

TEXT = "the car slid by a fox. a cat sat by the car.\n" * 12
PAIRS = [("gato rojo", "red cat"), ("oso gris", "gray bear"), ("gato gris", "gray cat"), ("oso rojo", "red bear")]
COMMANDS = {
    "language": (language.command, "--channels=8", "--length=30", "--batch_size=11"),
    "charrnn": (charrnn.command, "--hidden_size=8", "--chunk_len=20", "--batch_size=3", "--predict_len=3"),
    "translation": (translation.command, "--d_model=8", "--d_ff=8", "--layers=1", "--vocab_size=30", "--beam_size=2"),
}


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


def shaken(model):
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return model.double().eval()


def translators():
    sizes = {"d_model": 8, "heads": 2, "d_ff": 8, "layers": 1, "decoder_layers": 1, "dropout": 0.0}
    return shaken(TranslatorEnsemble(2, tokenizer=Tokenizer.learn(PAIRS, 30), **sizes))


def test_jobs_run_at_once_with_the_callers_modes():
    both = threading.Barrier(2, timeout=60)

    def job(number):
        both.wait()
        return number, torch.get_num_threads(), torch.is_grad_enabled(), (torch.ones(1, 1) @ torch.ones(1, 1)).dtype

    with cores.sharing_cores(2, "cpu"), torch.no_grad(), torch.autocast("cpu"):
        assert cores.side_by_side(job, [1, 2]) == [(number, 1, False, torch.bfloat16) for number in (1, 2)]
    assert torch.get_num_threads() == 2


def test_a_job_that_fails_stops_the_caller_and_gives_the_cores_back():
    with pytest.raises(ZeroDivisionError), cores.sharing_cores(2, "cpu"):
        cores.side_by_side(lambda number: 1 / number, [1, 0])
    assert torch.get_num_threads() == 2


def test_a_gpu_needs_no_threads():
    with cores.sharing_cores(2, "cuda"):
        assert cores.side_by_side(lambda _: threading.current_thread(), [1]) == [threading.current_thread()]


def test_the_seed_fixes_each_members_own_dropout():
    masks = []
    with cores.sharing_cores(2, "cpu"):
        for _ in range(2):
            torch.manual_seed(1)
            masks.append(torch.stack(cores.side_by_side(SharedDropout(0.75, axis=0), torch.ones(2, 2, 4000))))
    assert masks[0].equal(masks[1]) and not masks[0][0].equal(masks[0][1])
    assert masks[0][:, 0].equal(masks[0][:, 1]) and masks[0].mean().item() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("rows", [4, 1])
def test_each_member_takes_the_step_that_it_would_take_alone(rows):
    model = shaken(new_model(2, channels=4, dilations=[1, 2], copying=True)).train()
    batch, alone = torch.stack([one_hot(TEXT[row : row + 30]) for row in range(rows)]).double(), copy.deepcopy(model)
    with cores.sharing_cores(2, "cpu"):
        language.train_step(model, Muon(*split_parameters(model), 0.1, 0.1), batch)
    for member, texts in zip(alone.members, batch.chunk(2), strict=False):
        language.train_step(member, Muon(*split_parameters(member), 0.1, 0.1), texts)
    torch.testing.assert_close(model.state_dict(), alone.state_dict(), atol=1e-3, rtol=0)


def test_each_translator_takes_the_step_that_it_would_take_alone():
    model, batches = translators().train(), [make_batch([([4, 5], [6])]), make_batch([([7], [5, 8])])]
    alone = copy.deepcopy(model)
    with cores.sharing_cores(2, "cpu"):
        shortlist_step(model, torch.optim.SGD(model.parameters(), 0.1), batches, 99, 0.1)
    for member, batch in zip(alone.members, batches, strict=True):
        shortlist_step(member, torch.optim.SGD(member.parameters(), 0.1), [batch], 99, 0.1)
    torch.testing.assert_close(model.state_dict(), alone.state_dict())


def test_decoders_learn_from_their_own_texts_and_predict_together():
    model, text = shaken(DecoderEnsemble(2, vocab="abc", hidden_size=4, n_layers=2)), torch.randint(3, (9, 2))
    own = torch.stack([member(text, member.init_hidden(2))[0] for member in model.members])
    start, hidden = model(text[:4], model.init_hidden(2))
    together = torch.cat([start, model(text[4:], hidden)[0]])
    torch.testing.assert_close(together.exp(), F.softmax(own / TEMPERATURE, 2).mean(0))
    apart, _ = model.train()(text, model.init_hidden(2))
    torch.testing.assert_close((apart[0::2], apart[1::2]), (own[0, 0::2], own[1, 1::2]))


@pytest.mark.parametrize("members", [1, 2])
def test_a_copying_tcn_is_causal_and_its_cache_changes_nothing(members, monkeypatch):
    monkeypatch.setattr("tuned.matches.WINDOW", 12)  # so that the text outgrows the cache
    monkeypatch.setattr("tuned.models.MEMORY", 12 + LONGEST_MATCH)
    model, text = shaken(new_model(members, channels=4, dilations=[1, 3], copying=True)), "abcab.abcb " * 3
    whole, (log_probs, state) = model.predict_all(text), model.start()
    for place, character in enumerate(text):
        torch.testing.assert_close(log_probs[0], whole[:, place])
        log_probs, state = model.step(state, [0], [homework.utils.vocab.index(character)])
    torch.testing.assert_close(model.predict_all(""), whole[:, :1])
    assert tuned.beam_search(model, 4, 3, 9, True) == homework.beam_search(model, 4, 3, 9, True)


def test_translators_decode_with_their_mean_probabilities():
    model, source, target = translators(), torch.tensor([[4, 5, 6]]), torch.tensor([[1, 7]])
    mean = torch.stack([member(source, target).softmax(2) for member in model.members]).mean(0)
    torch.testing.assert_close(model(source, target).exp(), mean)
    torch.testing.assert_close(model.step(model.start(source)[1], [0], [7])[0].exp(), mean[:, 1])


@pytest.fixture(params=COMMANDS)
def run(request, tmp_path, run_command):
    """run(*flags) runs one of the three commands, and run.folder is where its run is kept."""
    name, (command, *tiny) = request.param, COMMANDS[request.param]
    lines = [f"{english}\t{spanish}\n" for spanish, english in PAIRS]
    texts = ("".join(lines[1:]), lines[0]) if name == "translation" else (TEXT, TEXT)
    (tmp_path / name).mkdir()
    for file, text in zip(("train.txt", "valid.txt"), texts, strict=True):
        (tmp_path / name / file).write_text(text, encoding="utf-8")

    def run(*flags, **options):
        return run_command(command, f"--data={tmp_path}", "--run_name=run", *tiny, *flags, **options)

    run.folder = tmp_path / "log" / name / "run"
    return run


def test_a_long_run_trains_an_ensemble_that_goes_on_anywhere(run, tmp_path):
    assert run("--best", "--steps=3")[0] == 0
    before = checkpoint.read(run.folder / "checkpoint.th")
    assert before["config"]["members"] == checkpoint.read(tmp_path / "tuned.th")["config"]["members"] == 2
    torch.set_num_threads(1)
    assert "After 5 steps" in run("--restore", "--steps=5")[1]
    after = checkpoint.read(run.folder / "checkpoint.th")["state_dict"]
    for name in ("members.0.embedding.weight", "members.1.embedding.weight"):
        assert not after[name].equal(before["state_dict"][name])
    refused = run(f"--warm_start={run.folder}", "--members=3")
    assert refused[::2] == (2, "error: --members 3 can't change a saved model, which has 2\n")


@pytest.mark.slow
def test_an_ensemble_passes_the_health_check(run):
    status, out, _ = run("--best", "--steps=3", check=True)
    assert status == 0 and json.loads((run.folder / "result.json").read_bytes())["status"] == "finished"
    assert [line for line in out.splitlines() if "warning" in line and "warning: --" not in line] == []


@pytest.mark.parametrize(
    ("threads", "flags", "members", "batch_size"),
    [
        (2, "", 2, 32),
        (8, "--seconds 600", 2, 32),
        (1, "--seconds 600", 1, 16),
        (2, "--seconds 60", 1, 16),
        (2, "--batch_size 1", 1, 1),
        (1, "--members 3", 3, 48),
    ],
)
def test_the_default_members_suit_the_budget_and_the_cores(threads, flags, members, batch_size):
    torch.set_num_threads(threads)
    settings = charrnn.command.tuned().parse(["--best", *flags.split()])
    assert (settings.members, settings.batch_size) == (members, batch_size)


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--best", "--batch_size=1"], "--batch_size 1 can't be shared out among 2 members"), ([], "needs --copying")],
)
def test_members_that_cannot_train_get_one_line(run_command, tmp_path, flags, message):
    (tmp_path / "text.txt").write_text(TEXT, encoding="utf-8")
    status, _, err = run_command(charrnn.command, f"--data={tmp_path}", "--members=2", *flags)
    assert status == 2 and message in err and err.count("\n") == 1
