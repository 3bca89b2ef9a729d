import random

import pytest

from newword.data.posts import SAMPLE_GOLD_PATH, SAMPLE_PATH, read_words, stream_posts
from pentad.text.chinese_resources import create_jieba_tokenizer


@pytest.fixture(scope="session")
def posts():
    return [row.fields for row in stream_posts([SAMPLE_PATH], None, None)]


@pytest.fixture(scope="session")
def gold_words():
    return read_words(SAMPLE_GOLD_PATH)


@pytest.fixture(scope="session")
def jieba_tokenizer():
    return create_jieba_tokenizer()


@pytest.fixture(scope="session")
def generate_random_lines():
    """Returns a function that generates, for a seed, unique lines with ambiguous segmentations."""

    def generate_lines(seed):
        rng = random.Random(seed)
        tokens = ["研究", "生命", "研究生", "的", "起源", "鹭", "湾", "命", "和", "，", "中国", "人"]
        lines = ("".join(rng.choices(tokens, k=rng.randint(1, 9))) for _ in range(150))
        return list({line.replace("，", ""): line for line in lines}.values())

    return generate_lines
