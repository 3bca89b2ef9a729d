"""Reads the model-written, model-labelled rows that are installed with the package."""

from pentad.data.resources import get_resource_path
from sentiment.data.aspects import read_aspect_posts
from sentiment.data.examples import Post, read_labelled

WRITTEN_DIRECTORY = get_resource_path("sentiment", "data/written")
ATTRIBUTES_PATH = WRITTEN_DIRECTORY / "attributes.tsv"
WORDS_PATH = WRITTEN_DIRECTORY / "words.tsv"


def read_written_posts() -> list[Post]:
    """Returns the posts that are labelled with one of `POLARITIES`."""
    paths = sorted(set(WRITTEN_DIRECTORY.glob("*.tsv")) - {ATTRIBUTES_PATH, WORDS_PATH})
    return [post for path in paths for post in read_labelled(path, encoding="utf-8")]


def read_written_aspect_posts() -> list[Post]:
    """Returns the posts whose opinion targets are labelled."""
    paths = sorted(WRITTEN_DIRECTORY.glob("*.jsonl"))
    return [post for path in paths for post in read_aspect_posts(path, encoding="utf-8")]
