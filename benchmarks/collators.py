"""`pad_stack` beside the collators of Keras and transformers. The rows are as in targets.py."""

import os
from functools import partial

import anypad

from .batches import same, sequences
from .calls import in_turn
from .targets import row


def beside_keras(rng):
    os.environ.setdefault("KERAS_BACKEND", "torch")
    from keras.utils import pad_sequences

    ours = partial(anypad.pad_stack, side="before", dtype="int32", constant_values=0.0)
    for count, longest in [(200, 400), (8, 50)]:
        arrays = sequences(rng, count, longest)
        lists = [[x.tolist() for x in items] for items in arrays]
        for kind, cases in [("lists", lists), ("int64 arrays", arrays)]:
            group = f"{count} {kind} as int32"
            whole = in_turn(cases, ours, pad_sequences, same)
            yield row(group, "pad_sequences", 1, "to the longest", whole)
            size = longest // 2
            cut = partial(ours, size=size, larger="crop")
            times = in_turn(cases, cut, partial(pad_sequences, maxlen=size), same)
            yield row(group, "pad_sequences", 1, "to a size", times)


def beside_transformers(rng):
    import torch

    from tests.downstream.collators import ours_for_seq2seq, theirs_for_seq2seq

    for count in (8, 64):
        cases = []
        for inputs, outputs in zip(sequences(rng, count), sequences(rng, count, 50), strict=True):
            pairs = zip(inputs, outputs, strict=False)
            cases.append(
                [
                    {"input_ids": x.tolist(), "attention_mask": [1] * len(x), "labels": y.tolist()}
                    for x, y in pairs
                ]
            )

        def check(a, b):
            torch.testing.assert_close(a, dict(b))

        times = in_turn(cases, ours_for_seq2seq(), theirs_for_seq2seq(), check)
        yield row(
            "samples with three fields", "DataCollatorForSeq2Seq", 1, f"{count} samples", times
        )


def suite(rng):
    yield from beside_keras(rng)
    yield from beside_transformers(rng)
