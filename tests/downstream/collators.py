"""One `functools.partial` of `pad_stack` in place of transformers' collators."""

from collections.abc import Mapping
from functools import partial

import pytest
import torch
import transformers
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

import anypad

from ..documents import migrations

PAD = 3
LENGTHS = [(5, 2), (11, 9), (1, 4)]


def tokenizer(side="left"):
    words = WordLevel({"a": 0, "b": 1, "?": 2, "[PAD]": PAD}, "?")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(words), pad_token="[PAD]", padding_side=side
    )


def collator(**keywords):
    return partial(anypad.pad_stack, like=torch.empty(0), **keywords)


def theirs_for_seq2seq():
    return transformers.DataCollatorForSeq2Seq(tokenizer(), pad_to_multiple_of=8)


def ours_for_seq2seq():
    return collator(side="before", multiple=8, constant_values={"input_ids": PAD, "labels": -100})


def samples(labels):
    return [
        {"input_ids": list(range(4, 4 + n)), "attention_mask": [1] * n, "labels": labels(n, m)}
        for n, m in LENGTHS
    ]


def test_sequence_to_sequence():
    given = samples(lambda _, m: list(range(m)))
    torch.testing.assert_close(ours_for_seq2seq()(given), dict(theirs_for_seq2seq()(given)))


@pytest.mark.parametrize(("theirs", "ours"), [("left", "before"), ("right", "after")])
def test_token_classification(theirs, ours):
    given = samples(lambda n, _: [7] * n)
    expected = transformers.DataCollatorForTokenClassification(tokenizer(theirs))(given)
    collate = collator(side=ours, constant_values={"input_ids": PAD, "labels": -100})
    torch.testing.assert_close(collate(given), dict(expected))


@pytest.mark.parametrize(("label", "dtype"), [(1, {}), (0.5, {"labels": "float32"})])
def test_one_label_for_each_sample_at_a_fixed_length(label, dtype):
    given = samples(lambda *_: label)
    theirs = transformers.DataCollatorWithPadding(tokenizer("right"), "max_length", 12)
    collate = collator(size=12, constant_values={"input_ids": PAD}, dtype=dtype)
    torch.testing.assert_close(collate(given), dict(theirs(given)))


def test_a_limit_and_the_mask_are_the_tokenizers():
    texts = [["a", "b", "b", "a", "a", "b"], ["b"]]
    own = tokenizer()
    encode = partial(own, is_split_into_words=True, return_token_type_ids=False)
    expected = encode(texts, padding=True, truncation=True, max_length=4, return_tensors="pt")
    collate = collator(
        side="before", crop_side="after", max_size=4, larger="crop", constant_values=PAD
    )
    batch, mask = collate(encode(texts)["input_ids"], return_mask=True)
    assert torch.equal(batch, expected["input_ids"])
    assert torch.equal(mask, expected["attention_mask"].bool())


def test_the_samples_may_be_a_tokenizers_own_mappings():
    own = tokenizer("right")
    given = [own(words, is_split_into_words=True) for words in (["a", "b"], ["b"])]
    batch = collator(constant_values={"input_ids": PAD})(given)
    torch.testing.assert_close(batch, dict(own.pad(given, return_tensors="pt")))


@pytest.mark.parametrize("row", migrations("transformers"), ids=str)
def test_a_row_of_the_migration_table(row):
    names = {
        "anypad": anypad,
        "torch": torch,
        "tokenizer": tokenizer("right"),
        "pad_id": PAD,
        "tokens": [[4, 5, 6, 7, 8], [9], [6, 7]],
        "samples": samples(lambda _, m: list(range(m))),
        "DataCollatorForSeq2Seq": transformers.DataCollatorForSeq2Seq,
    }
    _, theirs, ours = row
    expected = eval(theirs, names)
    expected = dict(expected) if isinstance(expected, Mapping) else expected
    torch.testing.assert_close(eval(ours, names), expected)
