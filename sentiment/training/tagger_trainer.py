"""Trains the tagger of opinion targets."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from pentad.data.tf_datasets import make_index_dataset, map_and_prefetch
from pentad.metrics.classification import compute_match_rates
from pentad.tensor_ops import find_true_indices
from pentad.training.gradients import BatchShard
from pentad.training.optimizer import Optimizer
from pentad.training.trainer import DenseTrainer
from sentiment.aspects.clauses import find_target_boundaries
from sentiment.aspects.model import BEGIN, INSIDE, OUTSIDE
from sentiment.aspects.tagger import TargetTagger, decode_tags
from sentiment.config import SentimentConfig
from sentiment.data.examples import Post
from sentiment.model import get_embedding_matrix
from sentiment.modeling.ensemble import Ensemble
from sentiment.preprocessing.input_format import PADDING_ID
from sentiment.preprocessing.tokenizer import Tokenizer
from sentiment.training.trainer import bucket_rows

BATCH_SIZE = 32
LEARNING_RATE, LEARNING_RATE_DECAY, WEIGHT_DECAY = 0.006, 0.9, 0.05
EMBEDDING_UPDATE_SCALE = 0.5
EMA_STEPS = 100

# The `(batch, time, FEATURE_COUNT)` model inputs and the `(batch, time)` tags.
type Batch = tuple[tf.Tensor, tf.Tensor]


class TaggedPosts:
    """The inputs of `tagger` and the tags for `posts`, as `tokenizer` splits them and `ensemble` encodes them."""

    def __init__(self, posts: Sequence[Post], tokenizer: Tokenizer, ensemble: Ensemble, tagger: TargetTagger) -> None:
        tokens = tokenizer.tokenize_posts(posts)
        self.encoded = ensemble.encode_tokens(tokens)
        self._features = tagger.compute_features(tokens, self.encoded)
        starts, ends, row_splits = tokens.starts.numpy(), tokens.ends.numpy(), tokens.keys.row_splits.numpy()
        tags = np.full(len(starts) + 1, OUTSIDE, np.int32)
        for post, row_start, row_end in zip(posts, row_splits, row_splits[1:], strict=False):
            for aspect in post.aspects:
                is_inside = (ends[row_start:row_end] > aspect.start) & (starts[row_start:row_end] < aspect.end)
                indices = row_start + np.flatnonzero(is_inside)
                tags[indices], tags[indices[:1]] = INSIDE, BEGIN
        self._tags = tf.constant(tags)

    def build_batch(self, row_ids: tf.Tensor) -> Batch:
        """Returns the right-padded batch of the `(batch,)` `row_ids`."""
        token_indices = self.encoded.compute_token_indices(row_ids)
        return tf.gather(self._features, token_indices), tf.gather(self._tags, token_indices)

    def build_dataset(self, rng: np.random.Generator) -> tuple[tf.data.Dataset, int]:
        """Returns batches of all posts, in an order that `rng` determines, and their count."""
        batches = bucket_rows(self.encoded.row_lengths.numpy(), BATCH_SIZE, rng)
        return map_and_prefetch(make_index_dataset(batches), self.build_batch), len(batches)


class TaggerTrainer(DenseTrainer[Batch]):
    """Trains the tagger `model` on `training_posts` with `config`, and validates it on `validation_posts`."""

    def __init__(
        self, config: SentimentConfig, model: keras.Model, training_posts: TaggedPosts, validation_posts: TaggedPosts
    ) -> None:
        self._seed, self._training_posts, self._validation_posts = config.seed, training_posts, validation_posts
        optimizer = Optimizer(
            model.trainable_weights,
            LEARNING_RATE,
            LEARNING_RATE_DECAY,
            WEIGHT_DECAY,
            EMA_STEPS,
            scaled_update=(get_embedding_matrix(model), EMBEDDING_UPDATE_SCALE),
        )
        spec = tf.TensorSpec(model.input.shape, tf.int32)
        super().__init__(model, optimizer, config.aspect_epochs, (spec, tf.TensorSpec((None, None), tf.int32)))
        self._predict_tags = tf.function(
            lambda inputs: decode_tags(model(inputs), inputs[..., 0] != PADDING_ID), [spec], autograph=False
        )

    def build_dataset(self, epoch: int) -> tuple[tf.data.Dataset, int]:
        return self._training_posts.build_dataset(np.random.default_rng([self._seed, epoch]))

    def compute_loss(self, batch: Batch, shard: BatchShard) -> list[tf.Tensor]:
        """Returns the contribution of `shard` to the cross-entropy per token of `batch`."""
        token_count = tf.maximum(tf.math.count_nonzero(batch[0][..., 0] != PADDING_ID, dtype=tf.float32), 1)
        inputs, tags = shard.slice_batch(batch)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tags, self.model(inputs, training=True))
        return [tf.reduce_sum(tf.where(inputs[..., 0] == PADDING_ID, 0.0, losses)) / token_count]

    def compute_validation_metrics(self) -> dict[str, float]:
        """Returns as `score` the F1 of the targets, which are correct if both boundaries are."""
        expected_tags, predicted_tags = [], []
        for inputs, tags in self._validation_posts.build_dataset(np.random.default_rng(0))[0]:
            # The appended column separates the rows.
            expected_tags.append(np.pad(tags, [(0, 0), (0, 1)]).ravel())
            predicted_tags.append(np.pad(self._predict_tags(inputs), [(0, 0), (0, 1)]).ravel())
        expected, predicted = (_decode_spans(np.concatenate(tags)) for tags in (expected_tags, predicted_tags))
        return {"score": compute_match_rates(len(predicted & expected), len(predicted), len(expected))["f1"]}


def _decode_spans(tags: np.ndarray) -> set[tuple[int, int]]:
    boundaries = find_target_boundaries(tf.constant(tags), tf.zeros(len(tags), tf.bool))
    first_indices, last_indices = (find_true_indices(mask).numpy().tolist() for mask in boundaries)
    return set(zip(first_indices, last_indices, strict=True))
