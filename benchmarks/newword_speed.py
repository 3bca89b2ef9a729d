"""Compares process time and memory with other tools, and measures how they scale from 10 MB to 100 MB.

python -m benchmarks.newword_speed TOPICS POSTS

Each file is timed on its first 10 MB of distinct lines, padded from the other file. The larger texts are sampled from
a first-order Markov chain over the words of both files, so that their lines do not repeat.
"""

import argparse
import collections
import itertools
import random
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.baselines.newword_tools import BASELINES
from benchmarks.harness.timing import PENTAD_COMMAND, ProcessResult, run_in_new_process, run_process
from pentad.reporting.comparison_table import format_markdown_table

MEGABYTE = 10**6
_DISCOVER_COMMAND = (*PENTAD_COMMAND, "newword", "discover")
_PYTHON_SCRIPT = "import sys, newword; newword.discover(open(sys.argv[1], encoding='utf-8').read().splitlines())"
PENTAD_COMMANDS = {
    "default": _DISCOVER_COMMAND,
    "default, from Python": (sys.executable, "-c", _PYTHON_SCRIPT),
    "paper, all text": (*_DISCOVER_COMMAND, "--preset", "paper", "--set", "source=text"),
    "paper": (*_DISCOVER_COMMAND, "--preset", "paper"),
}
BASELINE_COMMANDS = {name: (sys.executable, "-m", "benchmarks.baselines.newword_tools", name) for name in BASELINES}


def write_lines(path: Path, lines: Iterable[str], min_bytes: float) -> None:
    """Writes `lines` to `path` until the file reaches `min_bytes`."""
    with path.open("wb") as file:
        for line in lines:
            file.write(f"{line}\n".encode())
            if file.tell() >= min_bytes:
                return


def sample_markov_lines(lines: list[str]) -> Iterator[str]:
    """Yields distinct lines indefinitely, from a first-order Markov chain over the words of `lines`."""
    from pentad.text.chinese_resources import create_jieba_tokenizer

    successors, tokenizer = collections.defaultdict(list), create_jieba_tokenizer()
    for line in lines:
        for word, next_word in itertools.pairwise(["", *tokenizer.cut(line), ""]):
            successors[word].append(next_word)
    rng, seen_lines = random.Random(1), set()
    while True:
        words = [""]
        while word := rng.choice(successors[words[-1]]):
            words.append(word)
        if (line := "".join(words)) not in seen_lines:
            seen_lines.add(line)
            yield line


def write_inputs(source_paths: list[Path], output_directory: Path) -> None:
    """Writes the timed files to `output_directory`, from the topics and the posts in `source_paths`."""
    from newword.data.posts import stream_posts

    # jionlp fails on a line that is only a number.
    topics, posts = (
        [text for row in stream_posts([path], None, None) if re.search("[\u3400-\u9fff]", text := row.fields["text"])]
        for path in source_paths
    )
    write_lines(output_directory / "small", posts, MEGABYTE / 10)
    write_lines(output_directory / "topics", dict.fromkeys(topics + posts), 10 * MEGABYTE)
    write_lines(output_directory / "posts", dict.fromkeys(posts + topics), 10 * MEGABYTE)
    synthetic_lines = sample_markov_lines(topics + posts)
    write_lines(output_directory / "synthetic 10 MB", synthetic_lines, 10 * MEGABYTE)
    write_lines(output_directory / "synthetic 100 MB", synthetic_lines, 100 * MEGABYTE)


def time_commands(commands: dict[str, tuple[str, ...]], paths: list[Path], repeat_count: int) -> str:
    """Returns a Markdown table of each command's best time and peak memory on each of `paths`.

    The commands alternate, so that a drift in machine speed affects all of them equally.
    """
    results: dict[tuple[str, Path], list[ProcessResult]] = collections.defaultdict(list)
    for _, path, name in itertools.product(range(repeat_count), paths, commands):
        results[name, path].append(run_process(*commands[name], path, keep_output=False))

    def format_cell(processes: list[ProcessResult]) -> str:
        peak_megabytes = 1000 * max(process.peak_gigabytes for process in processes)
        return f"{min(process.seconds for process in processes):.2f} s, {peak_megabytes:,.0f} MB"

    return format_markdown_table(
        [{"": name, **{path.name: format_cell(results[name, path]) for path in paths}} for name in commands]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs=2, metavar="FILE")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        # This process must stay small, because a child's peak memory includes that of its parent.
        run_in_new_process(write_inputs, args.sources, directory)
        real_paths = [directory / name for name in ("small", "topics", "posts")]
        print(time_commands(PENTAD_COMMANDS | BASELINE_COMMANDS, real_paths, args.repeats))
        scaling_commands = {name: PENTAD_COMMANDS[name] for name in ("default", "paper, all text")}
        synthetic_paths = [directory / "synthetic 10 MB", directory / "synthetic 100 MB"]
        print(time_commands(scaling_commands, synthetic_paths, args.repeats))


if __name__ == "__main__":
    main()
