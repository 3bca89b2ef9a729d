"""Selects the discovery method that the `method` setting names."""

from newword.config import NewWordConfig
from newword.modeling.cascade import Cascade
from newword.modeling.ranker import Ranker

type DiscoveryMethod = Cascade | Ranker


def create_untrained_method(config: NewWordConfig) -> DiscoveryMethod:
    """Returns the unsupervised ranker or, depending on `config.method`, a cascade with the thresholds of `config`."""
    return Ranker() if config.method == "ranker" else Cascade.from_json(config.model_dump())
