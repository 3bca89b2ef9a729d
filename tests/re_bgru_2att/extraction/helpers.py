"""Builds the inputs of the extraction stages from known names, without a trained model."""

import functools
import random

import tensorflow as tf

from pentad.tensor_ops import to_string_tensor
from re_bgru_2att.data.name_matcher import NameMatcher
from re_bgru_2att.extraction.mention_detection import Mentions
from re_bgru_2att.extraction.preprocessor import DocumentPreprocessor
from re_bgru_2att.extraction.vocabulary import DocumentVocabulary
from re_bgru_2att.ner.tag_ids import RESERVED_TOKENS

BIOGRAPHY = "张伟小传\n\n张伟是一位在县城里很有名的画家。他的妻子是李\n娜。他的父亲是张德昌。\n"
NAMES = ("张伟", "李娜", "王强", "张德昌")
CHARACTERS = [*RESERVED_TOKENS, *dict.fromkeys("".join(NAMES) + "的妻子父亲是和。·a")]
# The class ids are: 0 no relation, 1 父母, 2 夫妻, and 3 and 4 for their reversed directions.
VOCABULARY = DocumentVocabulary(CHARACTERS, ["父母", "夫妻"], ["父母"], ["夫妻"], has_alias_label=True)


def decode_strings(tensor):
    return [value.decode() for value in tensor.numpy()]


def to_lists(*tensors):
    return [tensor.numpy().tolist() for tensor in tensors]


@functools.cache
def get_preprocessor():
    return DocumentPreprocessor(CHARACTERS)


def encode_texts(texts):
    return get_preprocessor()(to_string_tensor(texts))


def encode_mentions(texts, names=NAMES):
    """Returns the encoded `texts`, the mentions of `names`, and the first mention of each name in its document."""
    documents = encode_texts(texts)
    matches = list(NameMatcher(names).find_matches("".join(decode_strings(documents.sentences.to_strings()))))
    document_ids = documents.document_ids.numpy()
    keys = [(document_ids[start], name) for start, _, name in matches]
    starts, ends = (tf.constant([match[column] for match in matches], tf.int32) for column in (0, 1))
    return documents, Mentions.from_spans(documents, starts, ends), tf.constant(list(map(keys.index, keys)), tf.int32)


def generate_texts(seed, names=NAMES):
    """Returns three random documents with several sentences and paragraphs."""
    rng, tokens = random.Random(seed), [*names, "的妻子是", "和", "。", "。", "。\n\n"]
    return ["".join(rng.choices(tokens, k=rng.randrange(10, 70))) for _ in range(3)]
