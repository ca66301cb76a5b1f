"""Checks of DefinitionModel. A stand-in encodes for it, so that a mistake in an encoder is not charged again."""

from collections.abc import Iterator

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, expect_each
from ...probing import Ints
from . import probes
from .checks_encoders import BOW, ENCODING, RECURRENT
from .oracles import unit
from .probes import Build, Held
from .rubric import encoders

# No two of these are equal, nor to 4 * HIDDEN, so a tensor can be told by its shape.
WORDS, HEADS, WIDTH, INPUT_WORDS, EMBEDDING, HIDDEN = 23, 17, 6, 11, 7, 5
LENGTHS = np.array([3, 1, 2, 3])


def builds(student: Student) -> Iterator[Build]:
    vectors = student.rng.normal(size=(WORDS, WIDTH)).astype(np.float32)
    for input_words in (None, [f"input{i}" for i in range(INPUT_WORDS)]):
        for encoder_type in ("bow", "recurrent"):
            yield Build(vectors, HEADS, encoder_type, input_words, EMBEDDING, HIDDEN)


def large(student: Student) -> Build:
    """More words than the built-in table has."""
    return Build(student.rng.normal(size=(200_000, 2)).astype(np.float32), 110_000, "bow", None, EMBEDDING, HIDDEN)


def call(student: Student, build: Build, gpu: bool = False) -> tuple[Ints, probes.Passed]:
    """Token 0 and the last token are both real words."""
    tokens = np.array([[0, 3, 1], [2, 0, 0], [len(build.input_words or build.vectors) - 1, 0, 0], [5, 4, 0]])
    return tokens, probes.model_call(student, build, tokens, LENGTHS, gpu)


def pretrained(student: Student) -> Iterator[Held]:
    """The tensors that hold pretrained vectors."""
    for build in builds(student):
        _, head_vectors, held = probes.model_parts(student, build)
        yield from (each for each in held if each.value.shape in (head_vectors.shape, build.vectors.shape))


@encoders.check(points=2.5)
def model_forward(student: Student) -> None:
    """DefinitionModel looks up each token, and gives the vectors to its encoder"""
    for build in (*builds(student), large(student)):
        try:
            tokens, passed = call(student, build)
        except Failure as failure:
            failure.keeps = 0.3 * bool(failure.fault and failure.fault.kind == "exception")
            raise
        what, real = student.asked, np.arange(3) < LENGTHS[:, None]
        if passed.words is None or passed.lengths is None or passed.encoded is None:
            raise Failure(f"{what} never called an encoder", cause="The words are not given to the encoder.")
        cause: str = Slip("The encoder gets other lengths than were given. Token 0 is a word like any other.", 0.2)
        expect_close(passed.lengths, LENGTHS, f"the lengths that {what} gave its encoder", cause=cause)
        tables = [table for table, _ in passed.tables] if build.input_words else [build.vectors]
        rows = [table[tokens[real]] for table in tables if len(table) > tokens.max()]
        found = passed.words.shape[:2] == real.shape and any(close(passed.words[real], each) for each in rows)
        cause = "A small table is read right, but not one of 200,000 words." * (len(build.vectors) > WORDS)
        advice = "Token i is row i of the input vectors, 0 included. Pass those rows on as they are."
        expect(found, f"{what} gave its encoder other vectors than the tokens' rows", advice, cause=cause, keeps=0.2)
        cause = Slip("The model changes its encoder's result. Return that as it is.", 0.3)
        expect_close(passed.output, passed.encoded, what, cause=cause)


WORKING = [model_forward, *ENCODING]


@encoders.check(points=2, backed_by=WORKING)
def model_vectors(student: Student) -> None:
    """DefinitionModel has the head vectors, a vector for each token, and the encoder that is asked for"""
    for build in builds(student):
        (made, head_vectors, held), what = probes.model_parts(student, build), student.asked
        mistakes = {
            "head_vectors is the whole table. Only its first table.heads rows are head words.": build.vectors,
            Slip("head_vectors is scaled to length 1. Keep the rows as they are.", 0.5): unit(build.vectors[:HEADS]),
        }
        expect_close(head_vectors, build.vectors[:HEADS], f"{what}.head_vectors", mistakes=mistakes)
        size = EMBEDDING if build.input_words else WIDTH
        wanted = (BOW, [size, WIDTH]) if build.encoder_type == "bow" else (RECURRENT, [size, HIDDEN, WIDTH])
        cause = "The encoder is not of the type or the sizes that the arguments call for."
        expect(
            made and (made[0], made[1][: len(wanted[1])]) == wanted, f"{what} made {made}, not {wanted}", cause=cause
        )
        if build.input_words:
            cause = "The learned table is not one vector of embedding_size for each of input_words."
            found = any(each.value.shape == (INPUT_WORDS, EMBEDDING) for each in held)
            expect(found, f"{what} has no table of shape {(INPUT_WORDS, EMBEDDING)}", cause=Slip(cause, 0.25))
    build = large(student)
    _, head_vectors, _ = probes.model_parts(student, build)
    expect_close(head_vectors, build.vectors[: build.heads], f"{student.asked}.head_vectors", keeps=0.4)


def expect_fixed(student: Student) -> None:
    for held in pretrained(student):
        heads = "The head vectors are being trained, so the loss can fall by moving the targets. Use a buffer."
        inputs = "The pretrained input vectors are being trained. Keep them in a buffer."
        cause = heads if "head" in held.name else inputs
        expect(not held.trained, f"in {student.asked}, {held.name} requires a gradient", cause=cause)


def expect_learned(student: Student) -> None:
    *_, build = builds(student)
    held = [each for each in probes.model_parts(student, build)[2] if each.value.shape[1] == EMBEDDING]
    tables = [each for each in held if len(each.value) >= INPUT_WORDS and len(each.value) != 4 * HIDDEN]
    cause = "The input vectors are not a parameter, so they are never learned. Use nn.Parameter or nn.Embedding."
    expect(any(each.trained and each.saved for each in tables), f"{student.asked} learns no table", cause=cause)
    try:
        _, passed = call(student, build)
    except Failure:
        return  # model_forward has charged for that
    moved = np.any([grad.any(1) for table, grad in passed.tables if table.shape == tables[0].value.shape], 0)
    padding = Slip("Token 0 is treated as padding, but it is a word like any other: give no padding_idx.", 0.3)
    cause = padding if moved.any() else "The input vectors are cut off from the graph, so they are never learned."
    expect(moved[0], f"after {student.asked}, the vector of token 0 gets no gradient", cause=cause)


@encoders.check(points=2.5, backed_by=WORKING)
def pretrained_vectors_are_fixed(student: Student) -> None:
    """Training changes the learned vector of every token, and never the pretrained ones"""
    expect_each(lambda: expect_fixed(student), lambda: expect_learned(student))


@encoders.check(points=2, backed_by=WORKING)
def table_is_not_saved(student: Student) -> None:
    """The pretrained vectors stay out of state_dict(), and follow the model to its device"""
    for held in pretrained(student):
        cause = "Pretrained vectors are saved with the weights. Register them as a buffer that is not persistent."
        expect(not held.saved, f"{student.asked}.state_dict() holds {held.name}", cause=cause)
        cause = "A plain attribute stays on the CPU when the model moves to a GPU. Register it as a buffer."
        expect(held.moves, f"{student.asked}.to(device) leaves {held.name} behind", cause=cause)
    for build in builds(student):
        try:
            call(student, build)
        except Failure:
            continue  # model_forward has charged for that
        call(student, build, gpu=True)
