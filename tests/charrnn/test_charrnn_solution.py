"""The decoders, and sampling."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from homework.charrnn import CharRNN, Decoder, char_tensor
from tuned import matches as match_model
from tuned.charrnn.copying import CopyingDecoder


def shaken(kind):
    torch.manual_seed(0)
    model = kind("abc", hidden_size=6, n_layers=2).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.3 * torch.randn_like(parameter)
    return model


@given(st.text("abc", min_size=1, max_size=40), st.sampled_from([1, 5, 256]))
def test_longest_matches_against_a_plain_search(text, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(match_model, "WINDOW", window)
        guesses, lengths = match_model.longest_matches(char_tensor(text, "abc")[:, None])
    for now in range(len(text)):
        matches = [
            (length, end)
            for end in range(max(0, now - window), now)
            for length in range(1, min(end + 1, match_model.LONGEST_MATCH) + 1)
            if text[: end + 1][-length:] == text[: now + 1][-length:]
        ]
        length, end = max(matches, default=(0, None))
        assert lengths[now] == length
        assert not length or "abc"[guesses[now]] == text[end + 1]


@pytest.mark.parametrize("kind", [Decoder, CopyingDecoder])
@given(st.lists(st.text("abc", max_size=12), min_size=1, max_size=3), st.integers(0, 12))
def test_a_prediction_depends_only_on_the_text_before_it(kind, texts, cut):
    model = shaken(kind)
    for text, log_probs in zip(texts, model.predict_batch(texts), strict=True):
        torch.testing.assert_close(log_probs.exp().sum(0), torch.ones(len(text) + 1))
        torch.testing.assert_close(model.predict_all(text[:cut]), log_probs[:, : cut + 1], atol=1e-4, rtol=0)


def test_the_copying_state_is_bounded_and_loses_nothing():
    model, text = shaken(CopyingDecoder), torch.randint(3, (600, 2))
    hidden, parts = model.init_hidden(2), []
    for part in text.split([1, 299, 1, 1, 298]):
        logits, hidden = model(part, hidden)
        parts.append(logits)
    torch.testing.assert_close(torch.cat(parts), model(text, model.init_hidden(2))[0], atol=1e-4, rtol=0)
    assert len(hidden[1]) == match_model.MEMORY


def test_a_tiny_temperature_is_greedy():
    model = shaken(Decoder)
    text = CharRNN(model).evaluate("ab", 20, 1e-30)
    assert char_tensor(text, "abc")[2:].equal(model.predict_all(text).argmax(0)[2:-1])


def test_an_unknown_character_is_named():
    with pytest.raises(ValueError, match="'é' is not in"):
        char_tensor("aé")
