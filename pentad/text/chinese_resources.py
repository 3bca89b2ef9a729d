"""Loads jieba's tokenizer and dictionary, and stopword lists."""

import importlib.resources
import importlib.util
import warnings
from pathlib import Path
from typing import Any

import numpy as np

MAX_WORD_LENGTH = 16


def load_jieba_dictionary() -> np.ndarray:
    """Returns jieba's dictionary as a structured array with the fields `word`, `count` and `tag` (part of speech)."""
    # Importing jieba would take longer than reading its dictionary file.
    module_spec = importlib.util.find_spec("jieba")
    assert module_spec and module_spec.origin
    dtype = [("word", f"U{MAX_WORD_LENGTH}"), ("count", "i4"), ("tag", "U4")]
    return np.loadtxt(Path(module_spec.origin).with_name("dict.txt"), dtype, comments=None, encoding="utf-8")


def create_jieba_tokenizer() -> Any:
    """Returns a new, initialized `jieba.Tokenizer` with only the default dictionary."""
    with warnings.catch_warnings(action="ignore"):  # jieba's source causes warnings on current Python versions.
        import jieba

    tokenizer = jieba.Tokenizer()
    # `initialize` would load an untrusted cache file from the shared temporary directory, which is no faster.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def load_stopwords(list_name: str) -> list[str]:
    """Returns the pystopwords list `list_name`, such as "zh.hit"."""
    # The package's own loader fails if the locale's encoding is not UTF-8.
    path = importlib.resources.files("pystopwords") / "data" / f"stopwords.{list_name}.txt"
    return path.read_text("utf-8").split()
