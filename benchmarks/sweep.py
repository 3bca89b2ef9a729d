"""Times every feature through every interface: cold and warm, for one row, the typical size and ten times that.

python -m benchmarks.sweep --relation RUN ROWS --sentiment RUN ROWS --headline RUN ROWS --links RUN TRIPLES
    --alignment RUN ENTITIES --newword POSTS

With no options it first trains on the built-in samples. Rows are repeated if there are too few.
"""

import argparse
import contextlib
import itertools
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.harness import interfaces
from benchmarks.harness.features import FEATURES, Feature
from benchmarks.harness.speed import Rows
from benchmarks.harness.timing import PENTAD_COMMAND, run_process
from headline.data.examples import stream_articles
from kgnas.data.triples import ALIGNMENT_QUERY_SCHEMA, GraphReader
from pentad.data.resources import get_resource_path
from pentad.plugins import load_task_plugins
from pentad.reporting.comparison_table import format_markdown_table
from re_bgru_2att.data.examples import stream_examples
from sentiment.data.examples import stream_posts

IMPORT_TENSORFLOW_COMMAND = (sys.executable, "-c", "import tensorflow")
ROW_READERS = {
    "relation": lambda path: (example.row for example in stream_examples(path)),
    "sentiment": lambda path: (post.row for post in stream_posts(path)),
    "headline": lambda path: (article.row for article in stream_articles(path, None, None)),
    "links": lambda path: GraphReader(None, None).read_triples(path),
    "alignment": lambda path: GraphReader(None, None).read_rows(path, ALIGNMENT_QUERY_SCHEMA),
    "newword": lambda path: (post.row for post in stream_posts(path)),
}
MODEL_FREE_TIMERS: dict[str, Any] = {"command": interfaces.open_command_timer, "Python": interfaces.open_python_timer}
MODEL_TIMERS: dict[str, Any] = MODEL_FREE_TIMERS | {
    "SavedModel": interfaces.open_saved_model_timer,
    "HTTP": interfaces.open_http_timer,
}


def read_feature_rows(feature: Feature, path: Path) -> Rows:
    """Returns ten times the typical row count of `feature`, by shuffling and cycling the rows of `path`."""
    overrides = {"tail": ""} if feature.input_name == "links" else {}
    table_rows = ROW_READERS[feature.input_name](path)
    rows = [{field: (row.fields | overrides)[field] for field in feature.fields} for row in table_rows]
    random.Random(0).shuffle(rows)
    return list(itertools.islice(itertools.cycle(rows), 10 * feature.typical_row_count))


def time_feature(
    name: str, run_path: Path | None, input_path: Path, round_count: int, temporary_directory: Path
) -> list[dict[str, str]]:
    """Returns one table row per interface of the feature `name`, with its best times over `round_count` rounds.

    The interfaces alternate, so that a drift in machine speed affects all of them equally.
    """
    feature = FEATURES[name]
    rows = read_feature_rows(feature, input_path)
    sizes = (1, feature.typical_row_count, len(rows))
    with contextlib.ExitStack() as stack:
        timers = {
            interface: stack.enter_context(open_timer(feature, run_path, temporary_directory))
            for interface, open_timer in (MODEL_TIMERS if feature.signature else MODEL_FREE_TIMERS).items()
        }
        starts = [(run_process(*IMPORT_TENSORFLOW_COMMAND).seconds, timers["command"](rows[:1])[0]) for _ in range(3)]
        import_seconds, command_seconds = map(min, zip(*starts, strict=True))
        cold_seconds = {
            interface: command_seconds if interface == "command" else timer(rows[:1])[0]
            for interface, timer in timers.items()
        }
        best_seconds: dict[tuple[str, int], float] = {}
        peak_gigabytes = {}
        for size, _, (interface, timer) in itertools.product(sizes, range(round_count), timers.items()):
            repeat_count = 5 if size == 1 and interface != "command" else 1
            seconds, peak_gigabytes[interface, size] = min(timer(rows[:size]) for _ in range(repeat_count))
            best_seconds[interface, size] = min(seconds, best_seconds.get((interface, size), seconds))
    # A command is never warm, so its throughput excludes the time for one row.
    rates = {
        interface: len(rows) / (best_seconds[interface, len(rows)] - (command_seconds if interface == "command" else 0))
        for interface in timers
    }
    return [
        {
            "feature": "" if index else f"{name}, {feature.typical_row_count:,}",
            "import, s": "" if index else f"{import_seconds:.1f}",
            "interface": interface,
            "cold, s": f"{cold_seconds[interface]:.1f}",
            "1 row, ms": "" if interface == "command" else f"{1000 * best_seconds[interface, 1]:.1f}",
            "typical, s": f"{best_seconds[interface, sizes[1]]:.2f}",
            "10×, s": f"{best_seconds[interface, sizes[2]]:.2f}",
            "rows/s": f"{rates[interface]:,.0f}",
            "of SavedModel": f"{rates[interface] / rates['SavedModel']:.0%}" if feature.signature else "",
            "peak GB": ", ".join(f"{peak_gigabytes[interface, size]:.2f}" for size in sizes),
        }
        for index, interface in enumerate(timers)
    ]


def time_help_commands() -> list[dict[str, str]]:
    """Returns one table row per `--help` command, with its best time of three."""
    table = []
    for prefix in [[], *([task, "train"] for task in load_task_plugins()), ["serve"], ["crawl"]]:
        seconds = min(run_process(*PENTAD_COMMAND, *prefix, "--help", keep_output=False).seconds for _ in range(3))
        table.append({"command": " ".join(["pentad", *prefix, "--help"]), "s": f"{seconds:.2f}"})
    return table


def train_on_samples(output_directory: Path) -> dict[str, list[Path]]:
    """Trains each task on its sample in `output_directory`. Returns the run, if any, and the sample by input name."""
    features = {feature.input_name: feature for feature in FEATURES.values() if feature.input_name != "alignment"}
    paths_by_input = {}
    for input_name, feature in features.items():
        paths_by_input[input_name] = [get_resource_path(feature.package, "sample.tsv")]
        if input_name != "newword":
            run_process(*PENTAD_COMMAND, feature.command[0], "train", "--out", output_directory / input_name)
            paths_by_input[input_name].insert(0, output_directory / input_name)
    return paths_by_input


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for input_name in ROW_READERS:
        parser.add_argument(f"--{input_name}", type=Path, nargs=1 if input_name == "newword" else 2)
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        paths_by_input = {name: paths for name, paths in vars(args).items() if name in ROW_READERS and paths}
        paths_by_input = paths_by_input or train_on_samples(Path(temporary_directory))
        print(format_markdown_table(time_help_commands()), flush=True)
        table = []
        for name in args.only:
            if paths := paths_by_input.get(FEATURES[name].input_name):
                table += time_feature(name, paths[0], paths[-1], args.rounds, Path(temporary_directory))
    print(format_markdown_table(table))


if __name__ == "__main__":
    main()
