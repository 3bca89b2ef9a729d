"""Trains a recipe from local copies of its public data, without downloading that data.

python -m benchmarks.recipes general --data-dir DIRECTORY --out RUN
python -m benchmarks.recipes people --data-dir DIRECTORY --out RUN
python -m benchmarks.recipes people-fast --data-dir DIRECTORY --out RUN [--teacher PEOPLE_RUN]

For `general`, DIRECTORY/sentiment/SOURCE must have `{train,dev,test}.csv.gz` files with `text` and `label`, for each
source of the recipe; that of ewect is named ewect6. Those of shopping10 and absa4 are in one subdirectory per category,
and absa4 also has `train.jsonl.gz` with `text` and `aspects`.

For the others, DIRECTORY/relation/wiki-people/unlabelled.jsonl.gz must have the `id` and the `text` of each paragraph.
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

from pentad.cli.main import main as run_pentad
from re_bgru_2att.config import ACCURATE_RECIPE, FAST_RECIPE
from re_bgru_2att.data.people_corpus import write_people_splits
from sentiment.config import GENERAL_RECIPE
from sentiment.data.aspects import ASPECTS_SPLIT
from sentiment.data.conversion import SHOPPING_CATEGORIES
from sentiment.data.general_corpus import SOURCE_SAMPLES, write_general_splits

_SPLITS = ("train", "dev", "test")


def write_local_general_splits(data_directory: Path, split_directory: Path) -> dict[str, Path]:
    """Writes the recipe's splits to `split_directory`, and returns their paths."""
    file_names = {split: f"{split}.csv.gz" for split in _SPLITS} | {ASPECTS_SPLIT: "train.jsonl.gz"}
    paths_by_source = {}
    for name in SOURCE_SAMPLES:
        patterns = SHOPPING_CATEGORIES.values() if name == "shopping10" else ["**"]
        source_directory = data_directory / "sentiment" / ("ewect6" if name == "ewect" else name)
        paths_by_source[name] = {
            split: sorted(path for pattern in patterns for path in source_directory.glob(f"{pattern}/{file_name}"))
            for split, file_name in file_names.items()
        }
    if missing_sources := [name for name, paths in paths_by_source.items() if not paths["train"]]:
        raise SystemExit(f"{data_directory / 'sentiment'} has no training file of {', '.join(missing_sources)}.")
    return write_general_splits(paths_by_source, split_directory)


def build_general_arguments(recipe: str, data_directory: Path, split_directory: Path) -> list[str]:
    """Writes the splits to `split_directory`, and returns the `pentad` arguments that train `recipe` on them."""
    paths = write_local_general_splits(data_directory, split_directory)
    return ["sentiment", "train", "--preset", recipe, *(f"--{split}={path}" for split, path in paths.items())]


def build_people_arguments(recipe: str, data_directory: Path, split_directory: Path) -> list[str]:
    """Writes the splits to `split_directory`, and returns the `pentad` arguments that train `recipe` on them."""
    with gzip.open(data_directory / "relation/wiki-people/unlabelled.jsonl.gz", "rt", encoding="utf-8") as lines:
        text_by_id = {record["id"]: record["text"] for record in map(json.loads, lines)}
    paths = write_people_splits(text_by_id, split_directory)
    splits = ["train", "dev", *(["unlabelled"] if recipe == FAST_RECIPE else [])]
    return ["relation", "train", "--preset", recipe, *(f"--{split}={paths[split]}" for split in splits)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are passed to the train command.")
    parser.add_argument("recipe", choices=[GENERAL_RECIPE, ACCURATE_RECIPE, FAST_RECIPE])
    parser.add_argument("--data-dir", type=Path, required=True)
    args, train_options = parser.parse_known_args()
    build_arguments = build_general_arguments if args.recipe == GENERAL_RECIPE else build_people_arguments
    with tempfile.TemporaryDirectory() as split_directory:
        raise SystemExit(
            run_pentad([*build_arguments(args.recipe, args.data_dir, Path(split_directory)), *train_options])
        )


if __name__ == "__main__":
    main()
