"""Builds the sentiment teacher, and the transfer set of text fragments that it labels."""

import dataclasses
import functools
import random
import re
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from pentad.data.chunking import iter_chunks
from pentad.distillation.pseudo_labelling import Distiller, PseudoLabels, Teacher
from pentad.metrics.classification import compute_top_margins
from pentad.runtime.time_budget import TimeBudget
from pentad.tensor_ops import to_string_tensor
from pentad.text.weibo import EMOTICON_PATTERN, URL_PATTERN
from sentiment.config import TASK_NAME, SentimentConfig, build_encoder_config
from sentiment.data.examples import Post
from sentiment.preprocessing.tokenizer import Tokenizer
from sentiment.training.setup import build_trainer, split_reposts

# The teacher's cost is proportional to the character count, so short fragments give the most labels for that cost.
TARGET_LENGTH_RANGE = (12, 48)
MIN_FRAGMENT_CHARACTERS, MAX_FRAGMENT_CHARACTERS = 4, 140
_CLAUSE_DELIMITERS = r"，。！？；…～,!?;~\s"
# A clause includes the emoticons that follow it.
_CLAUSE_PATTERN = re.compile(
    rf"(?:{URL_PATTERN}|[^{_CLAUSE_DELIMITERS}])+(?:[{_CLAUSE_DELIMITERS}]|{EMOTICON_PATTERN})*"
)


def split_into_fragments(posts: Sequence[Post], seed: int) -> Iterator[Post]:
    """Yields unlabelled runs of whole clauses from `posts`, each with the `row` of its post.

    `seed` determines the target length of each post's fragments.
    """
    rng = random.Random(seed)
    for post in split_reposts(posts):
        fragments, target_length = [""], rng.randint(*TARGET_LENGTH_RANGE)
        for clause in _CLAUSE_PATTERN.findall(post.text):
            if len(fragments[-1]) >= target_length:
                fragments.append("")
            fragments[-1] += clause
        for fragment in fragments:
            if len(fragment) >= MIN_FRAGMENT_CHARACTERS:
                yield dataclasses.replace(post, text=fragment[:MAX_FRAGMENT_CHARACTERS], label="")


def generate_pseudo_labels(
    distiller: Distiller,
    config: SentimentConfig,
    training_posts: Sequence[Post],
    validation_posts: Sequence[Post],
    unlabelled_posts: Sequence[Post],
    time_budget: TimeBudget,
) -> PseudoLabels[Post]:
    """Fine-tunes a teacher, and labels fragments of the unlabelled and the training posts with it.

    Args:
        distiller: The pretrained encoder and the run that stores the teacher's checkpoints.
        config: The student's settings, from which the teacher's are derived.
        training_posts: The teacher's training set.
        validation_posts: The teacher's validation set.
        unlabelled_posts: Additional posts, none of which is held out.
        time_budget: The time for the teacher and the student together.

    Returns:
        The labelled fragments. Each target is a list of the teacher's logits, one per label.
    """
    teacher_config = build_encoder_config(config)
    tokenizer = Tokenizer(teacher_config)

    def build_teacher() -> Teacher[Post]:
        trainer, _ = build_trainer(
            teacher_config,
            tokenizer,
            training_posts,
            validation_posts,
            unlabelled_posts,
            time_budget,
            pretrained=distiller.pretrained,
        )
        ensemble = trainer.ensemble

        @functools.partial(tf.function, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
        def compute_member_logits(texts: tf.Tensor) -> tf.Tensor:
            return ensemble.compute_member_logits(ensemble.encode_tokens(tokenizer(texts)))

        def predict_logits(posts: list[Post]) -> list[list[float]]:
            member_logits = compute_member_logits(to_string_tensor([post.text for post in posts])).numpy()
            return (member_logits @ trainer.ensemble_weights).round(3).tolist()

        def compute_ngram_margins(posts: Sequence[Post]) -> np.ndarray:
            assert ensemble.ngram_classifier
            chunks = (ensemble.encode_tokens(tokenizer.tokenize_posts(chunk)) for chunk in iter_chunks(posts))
            logits = [ensemble.ngram_classifier.compute_logits(encoded.ragged_feature_ids) for encoded in chunks]
            return compute_top_margins(np.concatenate(logits))

        return Teacher(trainer, predict_logits, compute_ngram_margins)

    fragments = list(split_into_fragments([*unlabelled_posts, *training_posts], config.seed))
    errors = tokenizer.tokenize_posts(fragments).errors.numpy() if fragments else []
    transfer_set = [fragment for fragment, error in zip(fragments, errors, strict=True) if not error]
    return distiller.generate_pseudo_labels(TASK_NAME, transfer_set, build_teacher, time_budget)
