"""Measures what a few labels gain in a new domain: fine-tuning, training alone, and rows that `sample` selects.

python -m benchmarks.sentiment_adaptation RUN DOMAIN [DOMAIN ...] [--count 200] [--seeds 2] [--retained FILE]

Each DOMAIN is a directory with train.csv.gz and test.csv.gz. `--retained` is a labelled file from the domains of RUN,
on which forgetting is measured.
"""

import argparse
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import sentiment
from benchmarks.baselines.sentiment_tools import train_tfidf
from pentad.reporting.comparison_table import format_results_table
from sentiment.data.examples import Post, read_labelled

if TYPE_CHECKING:
    from sentiment.inference.predictor import SentimentPredictor

MAX_POOL_ROWS = 2500


def fit_posts(posts: Sequence[Post], base_run: str | None, seed: int) -> "SentimentPredictor":
    """Returns a model that is trained with `seed` on `posts`, from `base_run` unless that is None."""
    with tempfile.TemporaryDirectory() as directory:
        return sentiment.fit([post.row.fields for post in posts], init_from=base_run, out=directory, seed=seed)


def measure_domain(args: argparse.Namespace, domain: Path, seed: int) -> dict[str, float]:
    """Returns the test accuracy in `domain` of each way to use `args.count` labels from a pool drawn with `seed`."""
    posts, test_path = read_labelled(domain / "train.csv.gz"), domain / "test.csv.gz"
    pool = random.Random(seed).sample(posts, min(len(posts), MAX_POOL_ROWS))
    random_posts, first_posts = pool[: args.count], pool[: args.count // 2]
    post_by_text = {post.text: post for post in pool[len(first_posts) :]}
    uncertain_rows = fit_posts(first_posts, args.run, seed).sample(list(post_by_text), args.count - len(first_posts))
    predictors = {
        "no labels": sentiment.load(args.run),
        "labels alone": fit_posts(random_posts, None, seed),
        "fine-tuned": fit_posts(random_posts, args.run, seed),
        "half from sample": fit_posts(
            [*first_posts, *(post_by_text[row["text"]] for row in uncertain_rows)], args.run, seed
        ),
    }
    scores = {name: predictor.evaluate(test_path)["accuracy"] for name, predictor in predictors.items()}
    test_posts = read_labelled(test_path)
    scores["TF-IDF"] = train_tfidf(random_posts).score(
        [post.text for post in test_posts], [post.label for post in test_posts]
    )
    for name in ("no labels", "fine-tuned") if args.retained else ():
        scores[f"retained, {name}"] = predictors[name].evaluate(args.retained)["accuracy"]
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("domains", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--retained", type=Path)
    args = parser.parse_args()
    seeds = range(1, args.seeds + 1)
    results = {domain.name: [measure_domain(args, domain, seed) for seed in seeds] for domain in args.domains}
    results["mean"] = [
        {name: sum(scores[name] for scores in seed_scores) / len(seed_scores) for name in seed_scores[0]}
        for seed_scores in zip(*results.values(), strict=True)
    ]
    print(format_results_table(results))


if __name__ == "__main__":
    main()
