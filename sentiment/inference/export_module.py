"""The end-to-end TensorFlow functions from raw posts to labels, which `predict`, `evaluate` and servers all run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.artifacts.saved_model import write_saved_model
from pentad.inference.classifier_outputs import build_signature_outputs
from pentad.layers.fused_lstm import set_fused_lstm
from sentiment.aspects.signature import build_aspect_outputs
from sentiment.aspects.tagger import TargetTagger
from sentiment.modeling.ensemble import EncodedPosts, Ensemble, EnsembleWeights
from sentiment.preprocessing.tokenizer import Tokenizer, Tokens

type SignatureOutputs = dict[str, tf.Tensor]

_INPUT_SIGNATURE = [tf.TensorSpec([None], tf.string, "text")]
_WARMUP_INPUTS = {"text": ["今天太开心了[哈哈]"]}


class SentimentExportModule:
    """The serving signatures of a trained model.

    Args:
        tokenizer: The tokenizer that the model was trained with.
        ensemble: The network and the n-gram classifier.
        labels: The class names.
        ensemble_weights: The weights of the two members' logits.
        tagger: The tagger of opinion targets, or None.

    Attributes:
        signatures: `serving_default`, `explain` and, with a tagger, `aspects`. Each takes `(rows,)` strings named
            `text`. These names and the output keys are part of the stored format.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        ensemble: Ensemble,
        labels: Sequence[str],
        ensemble_weights: EnsembleWeights,
        tagger: TargetTagger | None = None,
    ) -> None:
        self._tokenizer, self._ensemble, self._tagger = tokenizer, ensemble, tagger
        self._labels, self._ensemble_weights = labels, ensemble_weights
        # If a GPU is visible, Keras's LSTM is traced as the cuDNN op, which does not run on other devices.
        set_fused_lstm(ensemble.model, True)
        self.signatures = {
            DEFAULT_SIGNATURE: tf.function(self._classify_texts, _INPUT_SIGNATURE, autograph=False),
            "explain": tf.function(self._explain_texts, _INPUT_SIGNATURE, autograph=False),
        }
        if tagger:
            set_fused_lstm(tagger.model, True)
            self.signatures["aspects"] = tf.function(self._find_aspects, _INPUT_SIGNATURE, autograph=False)

    def save(self, directory: Path, metadata: Mapping[str, Any]) -> None:
        """Writes the SavedModel with `metadata` to `directory`."""
        # Tracking plain variables instead of Keras objects keeps the file small and fast to load.
        module = tf.Module()
        module.weights = [weight.value for weight in self._ensemble.model.weights]
        if self._tagger:
            module.tagger_weights = [weight.value for weight in self._tagger.model.weights]
            module.word_table = self._tagger.word_table
        module.tokenizer = self._tokenizer
        module.token_id_table = self._ensemble.token_id_table
        module.ngram_classifier = self._ensemble.ngram_classifier
        write_saved_model(module, self.signatures, dict.fromkeys(self.signatures, _WARMUP_INPUTS), metadata, directory)

    def _run_forward_pass(self, texts: tf.Tensor) -> tuple[Tokens, EncodedPosts, SignatureOutputs]:
        tokens = self._tokenizer(texts)
        encoded = self._ensemble.encode_tokens(tokens)
        probabilities = self._compute_probabilities(encoded) * tf.cast(tokens.errors == "", tf.float32)[:, None]
        return tokens, encoded, build_signature_outputs(self._labels, probabilities, tokens.errors)

    def _compute_probabilities(self, encoded: EncodedPosts) -> tf.Tensor:
        return tf.nn.softmax(tf.reduce_sum(self._ensemble.compute_member_logits(encoded) * self._ensemble_weights, -1))

    def _find_aspects(self, text: tf.Tensor) -> SignatureOutputs:
        def classify_clauses(clauses: Tokens) -> tf.Tensor:
            return self._compute_probabilities(self._ensemble.encode_tokens(clauses))

        assert self._tagger
        tokens = self._tokenizer(text)
        tags = self._tagger.predict_tags(tokens, self._ensemble.encode_tokens(tokens))
        return build_aspect_outputs(tokens, tags, classify_clauses, self._labels)

    def _classify_texts(self, text: tf.Tensor) -> SignatureOutputs:
        return self._run_forward_pass(text)[-1]

    def _explain_texts(self, text: tf.Tensor) -> SignatureOutputs:
        """Adds the `(rows, max_tokens)` offsets `starts` and `ends`, padded with -1, and the attribution `weights`.

        The attributed value is the predicted label's logit minus the probability-weighted mean of the other logits.
        """
        tokens, encoded, outputs = self._run_forward_pass(text)
        predicted_one_hot = tf.one_hot(tf.argmax(outputs["probabilities"], axis=1), len(self._labels))
        other_probabilities = (outputs["probabilities"] + 1e-9) * (1 - predicted_one_hot)
        other_weights = other_probabilities / tf.reduce_sum(other_probabilities, axis=1, keepdims=True)
        logit_coefficients = predicted_one_hot - other_weights
        attributions = tf.cond(
            tf.size(text) > 0,
            lambda: self._ensemble.compute_attributions(tokens, encoded, logit_coefficients, self._ensemble_weights),
            lambda: tf.zeros(0),
        )
        token_outputs = {"starts": (tokens.starts, -1), "ends": (tokens.ends, -1), "weights": (attributions, 0.0)}
        return outputs | {
            name: tokens.keys.with_values(values).to_tensor(padding_value)
            for name, (values, padding_value) in token_outputs.items()
        }
