"""Whatever a child sends, the judge gets plain data of the right shape or a clean refusal."""

import io
import json
import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grader.checking import implausible
from grader.probing import Bools, Floats, Ints
from grader.probing.values import Mismatch, conform
from grader.sandbox import protocol

KEYS = st.sampled_from(["a", "$array", "$opaque"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["<f4", "|O", "|b1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)
SPECS = [float, int, str, bool, list[str], tuple[float, str], dict[str, float], int | None, Floats, Ints, Bools]
SPECS += [protocol.Fault, tuple[int, ...]]


def through(value):
    return protocol.receive(io.BytesIO(protocol.encode(value)))


def frame(text, blob=b""):
    return io.BytesIO(struct.pack("<4sII", protocol.MAGIC, len(text), len(blob)) + text + blob)


@given(st.lists(arrays(st.sampled_from(["f4", "f8", "i4", "u1", "?"]), array_shapes(min_dims=0, min_side=0))))
def test_arrays_arrive_whole(originals):
    for got, sent in zip(through({"a": [array.T for array in originals]})["a"], originals, strict=True):
        assert got.shape == sent.T.shape
        np.testing.assert_array_equal(got, sent.T)


def test_an_object_that_equals_everything_arrives_equal_to_nothing():
    class Agreeable:
        def __eq__(self, other):
            return True

    assert through(Agreeable()) != 0
    with pytest.raises(Mismatch, match="type Agreeable"):
        conform(through(Agreeable()), float)


@given(JSON, st.binary(max_size=40), st.sampled_from(SPECS))
def test_any_reply_conforms_or_is_refused(value, blob, spec):
    try:
        accepted = conform(protocol.receive(frame(json.dumps(value).encode(), blob)), spec)
    except (protocol.ProtocolError, Mismatch):
        return
    assert conform(through(accepted), spec) is not None or accepted is None


@pytest.mark.parametrize(
    "stream",
    [
        io.BytesIO(b'{"score": 100}\n'),
        io.BytesIO(struct.pack("<4sII", protocol.MAGIC, 2**31, 0)),
        frame(b"[" * 100_000),
        frame(b"\xff"),
        frame(b'{"$array": ["|O", [1]]}', bytes(8)),
        frame(b'{"$array": ["<f4", [-1]]}', bytes(8)),
        frame(b'{"$array": ["<f4", [100000, 100000]]}', bytes(8)),
    ],
)
def test_forged_messages_are_refused(stream):
    with pytest.raises(protocol.ProtocolError):
        protocol.receive(stream)


@pytest.mark.parametrize("value", [math.nan, math.inf, 10**400, True, "1", None, [1.0], np.zeros(2)])
def test_these_are_not_numbers(value):
    with pytest.raises(Mismatch):
        conform(value, float)


@given(st.integers(1, 300), st.floats(0.001, 0.999), st.sampled_from([0.1, 1e-3, 1e-7]))
def test_a_sound_sampler_is_ruled_out_less_often_than_the_stated_risk(trials, p, risk):
    ruled_out = [count for count in range(trials + 1) if implausible(count, trials, p, risk)]
    assert sum(math.comb(trials, count) * p**count * (1 - p) ** (trials - count) for count in ruled_out) < risk


def test_an_unsound_one_is_ruled_out():
    assert implausible(600, 1000, 0.5, 1e-7) and implausible(1, 10, 0, 1e-7) and not implausible(0, 10, 0, 1e-7)
