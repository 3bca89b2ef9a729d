"""Trains PyKEEN's ComplEx or RotatE with its published settings, a given dimension and a time limit. Prints JSON."""

import argparse
import contextlib
import json
import time
from pathlib import Path
from typing import Any

import pykeen
import torch
from pykeen.datasets import PathDataset
from pykeen.evaluation import RankBasedEvaluator
from pykeen.losses import loss_resolver
from pykeen.models import model_resolver
from pykeen.optimizers import optimizer_resolver
from pykeen.regularizers import regularizer_resolver
from pykeen.training import SLCWATrainingLoop, TrainingCallback

EXPERIMENTS = {"ComplEx": "complex/trouillon2016_complex_wn18.json", "RotatE": "rotate/sun2019_rotate_wn18rr.json"}
SAMPLED_TRIPLE_COUNT = 200


class DeadlineCallback(TrainingCallback):
    """Counts batches, and raises `TimeoutError` after `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.deadline, self.batch_count = time.monotonic() + seconds, 0

    def post_batch(self, *_: Any, **__: Any) -> None:
        self.batch_count += 1
        if time.monotonic() > self.deadline:
            raise TimeoutError


def train_and_evaluate(
    model_name: str, data_directory: Path, embedding_dim: int, seconds: float, sample_test_set: bool
) -> dict[str, float]:
    """Returns the epochs completed, the test MRR, and the size and time of the ranking.

    Args:
        model_name: A key of `EXPERIMENTS`.
        data_directory: A directory with train, valid and test files.
        embedding_dim: The embedding dimension, in real numbers.
        seconds: The time limit of training.
        sample_test_set: Whether to rank only `SAMPLED_TRIPLE_COUNT` test triples.
    """
    experiment_path = Path(pykeen.__file__).parent / "experiments" / EXPERIMENTS[model_name]
    settings = json.loads(experiment_path.read_bytes())["pipeline"]
    split_paths = (next(data_directory.glob(f"{split}.*")) for split in ("train", "test", "valid"))
    dataset = PathDataset(*split_paths, eager=True)
    components = {"loss": loss_resolver.make(settings["loss"], settings["loss_kwargs"])}
    if "regularizer" in settings:
        components["regularizer"] = regularizer_resolver.make(settings["regularizer"], settings["regularizer_kwargs"])
    # PyKEEN's dimension counts complex numbers.
    model_kwargs = settings["model_kwargs"] | components | {"embedding_dim": embedding_dim // 2, "random_seed": 1}
    model = model_resolver.make(model_name, model_kwargs, triples_factory=dataset.training)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=dataset.training,
        optimizer=optimizer_resolver.make(
            settings["optimizer"], settings["optimizer_kwargs"], params=model.parameters()
        ),
        negative_sampler_kwargs=settings["negative_sampler_kwargs"],
        automatic_memory_optimization=False,
    )
    callback = DeadlineCallback(seconds)
    with contextlib.suppress(TimeoutError):
        loop.train(dataset.training, **settings["training_kwargs"], callbacks=callback, use_tqdm=False)

    triples = dataset.testing.mapped_triples
    triples = triples[torch.randperm(len(triples))[:SAMPLED_TRIPLE_COUNT]] if sample_test_set else triples
    known_triples = [split.mapped_triples for split in (dataset.training, dataset.validation, dataset.testing)]
    start_time = time.perf_counter()
    result = RankBasedEvaluator().evaluate(model, triples, 32, additional_filter_triples=known_triples, use_tqdm=False)
    return {
        "epochs": callback.batch_count * settings["training_kwargs"]["batch_size"] / dataset.training.num_triples,
        "MRR": result.get_metric("mrr"),
        "triples ranked": len(triples),
        "ranking, s": time.perf_counter() - start_time,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=list(EXPERIMENTS))
    parser.add_argument("directory", type=Path)
    parser.add_argument("embedding_dim", type=int)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--sample", action="store_true", help=f"rank only {SAMPLED_TRIPLE_COUNT} test triples")
    args = parser.parse_args()
    print(json.dumps(train_and_evaluate(args.model, args.directory, args.embedding_dim, args.seconds, args.sample)))


if __name__ == "__main__":
    main()
