"""Existing new-word discovery tools. As a command, it prints one tool's words for a file of lines.

python -m benchmarks.baselines.newword_tools jiagu posts.txt
"""

import collections
import contextlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def run_jiagu(path: Path, min_count: int = 10, min_cohesion: float = 80, min_entropy: float = 3) -> list[str]:
    """Returns jiagu's words for the text file `path`, above the three thresholds."""
    from jiagu import findword

    with tempfile.TemporaryDirectory() as directory:
        findword(path, output_path := Path(directory, "words.tsv"), min_count, min_cohesion, min_entropy)
        return [line.split("\t")[0] for line in output_path.read_text("utf-8").splitlines()]


def run_jionlp(path: Path, min_count: int = 10, min_cohesion: float = 80, min_entropy: float = 3) -> list[str]:
    """Returns jionlp's words for the text file `path`, above the three thresholds."""
    with contextlib.redirect_stdout(sys.stderr):  # It prints a banner on import.
        from jionlp import new_word

    return list(new_word.new_word_discovery(str(path), min_count, min_cohesion, min_entropy))


def run_smoothnlp(path: Path, min_count: int = 5, top_k: int = 200) -> list[str]:
    """Returns smoothnlp's `top_k` phrases with at least `min_count` occurrences in the text file `path`."""
    from smoothnlp.algorithm.phrase import extract_phrase

    return extract_phrase(path.read_text("utf-8").splitlines(), top_k, min_freq=min_count)


def run_jieba_hmm(path: Path, min_count: int = 3) -> list[str]:
    """Returns the out-of-dictionary words that jieba's HMM segments at least `min_count` times in the file `path`."""
    from pentad.text.chinese_resources import create_jieba_tokenizer

    tokenizer = create_jieba_tokenizer()
    counts = collections.Counter(tokenizer.cut(path.read_text("utf-8"))).most_common()
    return [word for word, count in counts if count >= min_count and len(word) > 1 and not tokenizer.FREQ.get(word)]


BASELINES: dict[str, Callable[..., list[str]]] = {
    "jiagu": run_jiagu,
    "jionlp": run_jionlp,
    "smoothnlp": run_smoothnlp,
    "jieba_hmm": run_jieba_hmm,
}

if __name__ == "__main__":
    print("\n".join(BASELINES[sys.argv[1]](Path(sys.argv[2]))))
