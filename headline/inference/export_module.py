"""The TensorFlow graph from raw articles to headlines, which `predict`, `evaluate` and servers all run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from headline.config import MAX_CANDIDATES, MAX_HEADLINE_WORDS, HeadlineConfig
from headline.decoding.beam_search import BeamSearch
from headline.decoding.candidate_tokens import build_candidate_keys
from headline.decoding.reranking import RankedHeadlines, Reranker
from headline.metrics import LEAD_WORD_COUNT
from headline.preprocessing.features import SourceFeatures, extract_features
from headline.preprocessing.preprocessor import Preprocessor, TokenizedArticles
from headline.preprocessing.regex_ops import is_full_match, join_rows, split_texts
from headline.preprocessing.tokenizer import PUNCTUATION_PATTERN
from headline.preprocessing.vocabulary import Vocabulary
from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.artifacts.saved_model import write_saved_model
from pentad.tensor_ops import map_slices

type Outputs = dict[str, tf.Tensor]

DECODING_BATCH_SIZE = 32
NO_HEADLINE_ERROR = "no headline of that length can be made of its words"

_TEXT_SPEC, _TITLE_SPEC = (tf.TensorSpec([None], tf.string, name) for name in ("text", "title"))
_OPTION_SPECS = [tf.TensorSpec([], tf.int32, name) for name in ("candidates", "max_words")]
_WARMUP_TEXT = {"text": ["KOTA BHARU: Banjir kilat melanda tiga kampung selepas hujan lebat semalam."]}
WARMUP_INPUTS: dict[str, Any] = {
    DEFAULT_SIGNATURE: _WARMUP_TEXT,
    "candidates": _WARMUP_TEXT | {"candidates": 3, "max_words": 8},
}


class HeadlineExportModule:
    """Combines the `preprocessor`, the `vocabulary`, the `model` and the beam search of `config`.

    Attributes:
        signatures: The serving functions. Their names, parameter names and output keys are stored.
            `serving_default(text)` returns `(rows,)` `headline`, `support`, `review` and `error`.
            `candidates(text, candidates, max_words)` returns the first three as `(rows, candidates)`.
            `measure(text, title)` returns the statistics that evaluation needs besides the headlines.
    """

    def __init__(
        self, config: HeadlineConfig, preprocessor: Preprocessor, vocabulary: Vocabulary, model: keras.Model
    ) -> None:
        self.config, self.preprocessor, self.vocabulary, self.model = config, preprocessor, vocabulary, model
        self.signatures = {
            DEFAULT_SIGNATURE: tf.function(self._generate_best, [_TEXT_SPEC], autograph=False),
            "candidates": tf.function(self._generate_candidates, [_TEXT_SPEC, *_OPTION_SPECS], autograph=False),
            "measure": tf.function(self._compute_statistics, [_TEXT_SPEC, _TITLE_SPEC], autograph=False),
        }

    def save(self, directory: Path, metadata: Mapping[str, Any]) -> None:
        """Writes the SavedModel with `metadata` to `directory`."""
        module = tf.Module()
        module.weights = [weight.value for weight in self.model.weights]
        module.preprocessor, module.vocabulary = self.preprocessor, self.vocabulary
        write_saved_model(module, self.signatures, WARMUP_INPUTS, metadata, directory)

    def preprocess_texts(self, texts: tf.Tensor) -> tuple[TokenizedArticles, SourceFeatures]:
        """Returns the tokens of `(articles,)` raw `texts`, and their features padded to the longest article."""
        tokenized = self.preprocessor(texts)
        source = extract_features(tokenized, self.vocabulary, self.config.maximum_length)
        return tokenized, source.select_rows(tf.range(tf.size(texts)))

    def generate_batch(
        self, texts: tf.Tensor, headline_count: tf.Tensor, max_words: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        """Generates `headline_count` headlines of at most `max_words` words for each of `(articles,)` raw `texts`.

        Returns:
            The fields of `RankedHeadlines`, followed by the `(articles,)` error messages.
        """
        tokenized, source = self.preprocess_texts(texts)
        search = BeamSearch(self.config, self.model, self.vocabulary, source, max_words)
        scores, candidate_indices = search.find_hypotheses(tf.maximum(headline_count, self.config.beam))
        has_source = source.keys[:, :1, 0] > 0
        scores = tf.where(has_source, scores, -np.inf)
        sentences = tokenized.sentences.to_tensor(shape=tf.stack([-1, tf.reduce_max(source.sentence_indices) + 1]))
        reranker = Reranker(self.config, self.vocabulary, source, sentences)
        ranked = reranker.select_headlines(scores, candidate_indices, search.candidates.spellings, headline_count)
        has_search_failed = (tokenized.errors == "") & (ranked.headline[:, 0] == "")
        return *ranked, tf.where(has_search_failed, NO_HEADLINE_ERROR, tokenized.errors)

    def _generate_best(self, text: tf.Tensor) -> Outputs:
        outputs = self.signatures["candidates"](text, 1, MAX_HEADLINE_WORDS)
        return {name: outputs[name][:, 0] for name in RankedHeadlines._fields} | {"error": outputs["error"]}

    def _generate_candidates(self, text: tf.Tensor, candidates: tf.Tensor, max_words: tf.Tensor) -> Outputs:
        headline_count = tf.clip_by_value(candidates, 1, MAX_CANDIDATES)
        max_words = tf.clip_by_value(max_words, 1, MAX_HEADLINE_WORDS)
        # The beam search needs at least one row, so an empty request is padded with an empty text.
        padded_texts = tf.pad(text, [(0, tf.maximum(1 - tf.size(text), 0))])
        padded_outputs = map_slices(
            lambda texts: self.generate_batch(texts, headline_count, max_words),
            [padded_texts],
            DECODING_BATCH_SIZE,
            (tf.string, tf.string, tf.bool, tf.string),
        )
        *fields, errors = (output[: tf.size(text)] for output in padded_outputs)
        ranked = RankedHeadlines(*(tf.ensure_shape(field, [None, None]) for field in fields))
        return ranked._asdict() | {"error": tf.ensure_shape(errors, [None])}

    def _compute_statistics(self, text: tf.Tensor, title: tf.Tensor) -> Outputs:
        """Returns `(rows,)` tensors: the `lead` baseline's headline, and counts of the title's non-punctuation tokens.

        `tokens` counts all of them. Of those that cannot be copied, `unknown` counts the out-of-vocabulary ones, and
        `unwritable` the ones that cannot be generated either.
        """
        tokenized, source = self.preprocess_texts(text)
        tokens = self.preprocessor.tokenize_titles(title)
        tokens = tf.ragged.boolean_mask(tokens, tokens.with_values(~is_full_match(tokens.values, PUNCTUATION_PATTERN)))
        keys = tokens.with_values(self.vocabulary.lookup_keys(tokens.values)).to_tensor()
        copyable_keys = build_candidate_keys(self.config, self.vocabulary, source)[:, self.vocabulary.generated_count :]
        is_copyable = tf.reduce_any(keys[..., None] == copyable_keys[:, None], axis=-1)
        masks = {
            "tokens": keys > 0,
            "unknown": (keys >= self.vocabulary.size) & ~is_copyable,
            "unwritable": (keys >= self.vocabulary.generated_count) & ~is_copyable,
        }
        lead = join_rows(split_texts(join_rows(tokenized.sentences, " "), " ")[:, :LEAD_WORD_COUNT], " ")
        return {"lead": lead} | {name: tf.math.count_nonzero(mask, axis=1) for name, mask in masks.items()}
