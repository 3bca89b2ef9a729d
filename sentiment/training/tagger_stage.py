"""The training stage that gives a run its tagger of opinion targets."""

from collections.abc import Sequence
from typing import Any

import keras

from pentad.console import log
from pentad.data.splitting import split_train_validation
from pentad.layers.fused_lstm import set_fused_lstm
from pentad.runtime.devices import is_gpu_device
from pentad.training.training_run import TrainingRun
from sentiment.aspects.model import build_tagger_model
from sentiment.aspects.tagger import TargetTagger
from sentiment.config import SentimentConfig
from sentiment.data.aspects import ASPECTS_SPLIT
from sentiment.data.examples import Post
from sentiment.model import copy_weights, get_embedding_matrix
from sentiment.modeling.ensemble import Ensemble
from sentiment.preprocessing.tokenizer import Tokenizer
from sentiment.training.tagger_trainer import TaggedPosts, TaggerTrainer


def train_tagger(
    run: TrainingRun,
    config: SentimentConfig,
    posts: Sequence[Post],
    tokenizer: Tokenizer,
    ensemble: Ensemble,
    base_tagger: keras.Model | None,
) -> tuple[TargetTagger | None, dict[str, Any]]:
    """Returns the run's tagger, which is None without `posts` or a `base_tagger`, and its entry of the metrics.

    Args:
        run: The run that stores the checkpoints.
        config: The run's settings.
        posts: The texts with labelled targets, of which `config.development_share` is held out.
        tokenizer: The classifier's tokenizer.
        ensemble: The trained classifier. The tagger has its vocabulary, and starts from its embeddings.
        base_tagger: The tagger of the `--init-from` run, to start from instead; or None.
    """
    if not posts and base_tagger is None:
        return None, {}
    keras.utils.set_random_seed(config.seed)
    embeddings = get_embedding_matrix(ensemble.model)
    model = build_tagger_model(*embeddings.shape)
    if base_tagger is None:
        get_embedding_matrix(model).assign(embeddings)
    else:
        copy_weights(base_tagger, model)
    tagger = TargetTagger(model, tokenizer)
    if not posts:
        return tagger, {}
    log.info(f"Training the tagger of opinion targets on {len(posts):,} texts.")
    texts = [post.text for post in posts]
    splits = split_train_validation(posts, [""] * len(posts), texts, config.development_share, config.seed)
    set_fused_lstm(model, not is_gpu_device(run.device))
    trainer = TaggerTrainer(config, model, *(TaggedPosts(split, tokenizer, ensemble, tagger) for split in splits))
    history = run.train_model(trainer, patience=config.patience, stage=ASPECTS_SPLIT)
    return tagger, {ASPECTS_SPLIT: {"target_f1": history.best_score}}
