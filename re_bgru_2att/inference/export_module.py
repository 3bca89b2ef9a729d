"""The TensorFlow functions from raw strings to relations, which `predict`, `evaluate` and servers all run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import keras
import tensorflow as tf

from pentad.artifacts.integrity import translate_read_errors
from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.artifacts.run_directory import RunDirectory
from pentad.artifacts.saved_model import write_saved_model
from pentad.errors import InputError
from pentad.inference.classifier_outputs import build_signature_outputs
from pentad.layers.bert_encoder import ENCODER_MODEL_NAME
from pentad.tensor_ops import EMPTY_TEXT_ERROR, find_true_indices, map_by_length
from re_bgru_2att.config import TASK_NAME, RelationConfig
from re_bgru_2att.data.examples import NO_OFFSET
from re_bgru_2att.extraction.export_module import MODEL_FILE, ExtractionExportModule
from re_bgru_2att.model import SENTENCE_ENCODER_NAME, load_model
from re_bgru_2att.modeling.gru import set_use_cudnn
from re_bgru_2att.modeling.ngram_classifier import NGRAMS_FILE, NgramClassifier
from re_bgru_2att.modeling.vocabulary import Vocabulary
from re_bgru_2att.ner.tagger import TAGGER_FILE
from re_bgru_2att.preprocessing.preprocessor import EncodedExamples, Preprocessor

GRU_BATCH_SIZE, BERT_BATCH_SIZE = 256, 64
# The fixed cost of a batch, in rows. It is high because each GRU step runs dozens of ops.
BATCH_OVERHEAD_ROWS = 16

type TensorOutputs = dict[str, tf.Tensor]

_ROW_SPECS = [tf.TensorSpec([None], tf.string, name) for name in ("head", "tail", "text")]
_OFFSET_SPECS = [tf.TensorSpec([None], tf.int32, name) for name in ("head_start", "tail_start")]
_BAG_SPECS = [*_ROW_SPECS[:2], tf.TensorSpec([None, None], tf.string, "text")]
_DOCUMENTS_SPEC = tf.TensorSpec(None, tf.string, "text")  # One text or a list of texts.
_WARMUP_ROW = {"head": ["张三"], "tail": ["李梅"], "text": ["张三的妻子是李梅。"]}
WARMUP_INPUTS: dict[str, dict[str, Any]] = {
    DEFAULT_SIGNATURE: _WARMUP_ROW,
    "offsets": {**_WARMUP_ROW, "head_start": [0], "tail_start": [6]},
    "bags": {**_WARMUP_ROW, "text": [[*_WARMUP_ROW["text"], "李梅嫁给了张三。"]]},
    "extract": {"text": _WARMUP_ROW["text"]},
}


def compute_component_outputs(
    model: keras.Model,
    ngram_classifier: NgramClassifier | None,
    encoded: EncodedExamples,
    bag_ids: tf.Tensor,
    max_length: int,
) -> TensorOutputs:
    """Runs the two components of the ensemble, without combining them.

    A row that has an error is not scored: it is excluded from its bag, and its network outputs are zero.

    Args:
        model: The network.
        ngram_classifier: The n-gram classifier, or None for all-zero n-gram logits.
        encoded: The rows.
        bag_ids: Their `(rows,)` bag indices.
        max_length: The maximum number of tokens in a row.

    Returns:
        The `(rows, classes)` `logits`, `bag_logits`, `ngram_logits` and `bag_ngram_logits`; the `(rows, max_length)`
        word `attention`; and, all `(rows,)`, the sentence attention `weight` and `is_scored` as 0 or 1.
    """
    sentence_encoder, classifier = model.get_layer(SENTENCE_ENCODER_NAME), model.get_layer("classifier")
    is_scored, row_count = encoded.error == "", tf.size(encoded.error)
    if ngram_classifier is None:
        ngram_logits = tf.zeros((row_count, classifier.output["logits"].shape[-1]))
    else:
        ngram_logits = ngram_classifier(encoded)
    scored_rows = find_true_indices(is_scored)

    def encode_batch(indices: tf.Tensor) -> list[tf.Tensor]:
        outputs = sentence_encoder(encoded.gather_batch(tf.gather(scored_rows, indices)))
        padding = max_length - tf.shape(outputs["attention"])[1]
        return [outputs["sentence"], tf.pad(outputs["attention"], [[0, 0], [0, padding]])]

    output_widths = [sentence_encoder.output["sentence"].shape[-1], max_length]
    lengths = tf.gather(encoded.tokens.row_lengths(), scored_rows)
    batch_size = BERT_BATCH_SIZE if model.name == ENCODER_MODEL_NAME else GRU_BATCH_SIZE
    sentences, attention = map_by_length(encode_batch, lengths, output_widths, batch_size, BATCH_OVERHEAD_ROWS)
    bag_ids = tf.unique(tf.gather(bag_ids, scored_rows)).idx
    outputs = classifier({"sentence": sentences, "bag": bag_ids})
    weighted_ngram_logits = tf.gather(ngram_logits, scored_rows) * outputs["weight"][:, None]
    bag_ngram_logits = tf.math.unsorted_segment_sum(weighted_ngram_logits, bag_ids, tf.size(bag_ids))
    outputs |= {
        "bag_ngram_logits": tf.gather(bag_ngram_logits, bag_ids),
        "attention": attention,
    }
    scattered = {name: tf.math.unsorted_segment_sum(values, scored_rows, row_count) for name, values in outputs.items()}
    return {**scattered, "ngram_logits": ngram_logits, "is_scored": tf.cast(is_scored, tf.float32)}


def _assert_equal_lengths(*inputs: tf.Tensor) -> list[tf.Tensor]:
    """Returns `inputs` after a run-time check. Inputs of different lengths would otherwise be silently broadcast."""
    has_equal_length = [tf.shape(tensor)[0] == tf.shape(inputs[0])[0] for tensor in inputs]
    assertion = tf.Assert(tf.reduce_all(has_equal_length), ["Every input must be a list with one item for each row."])
    with tf.control_dependencies([assertion]):
        return [tf.identity(tensor) for tensor in inputs]


class RelationExportModule:
    """Preprocessing, the ensemble and, optionally, extraction. The ensemble is traced once for all signatures.

    Args:
        config: The run's settings.
        vocabulary: Its characters, labels and ensemble weights.
        model: Its network.
        ngram_classifier: Its n-gram classifier, or None.
        use_cudnn: Whether to trace the GRU with cuDNN kernels, which run only on a GPU.

    Attributes:
        score: Takes `(rows,)` `head`, `tail`, `text`, `head_start`, `tail_start` and `bag`, and returns the
            `(rows, classes)` `logits`, `probabilities` and `bag_probabilities`, the `(rows, maximum_length)`
            `attention` and token `offsets`, and the `(rows,)` `weight` and `error`. Its name, its
            arguments and its output keys are part of the stored format.
        extraction: The functions for raw text, or None. The name is part of the stored format.
    """

    def __init__(
        self,
        config: RelationConfig,
        vocabulary: Vocabulary,
        model: keras.Model,
        ngram_classifier: NgramClassifier | None,
        use_cudnn: bool = False,
    ) -> None:
        self.config, self.vocabulary, self.model, self.ngram_classifier = config, vocabulary, model, ngram_classifier
        self.preprocessor = Preprocessor(config, vocabulary.characters)
        self.extraction: ExtractionExportModule | None = None
        set_use_cudnn(model, use_cudnn)
        input_specs = [*_ROW_SPECS, *_OFFSET_SPECS, tf.TensorSpec([None], tf.int32, "bag")]
        self.score = tf.function(self._score_rows, input_specs, autograph=False)
        self.score.get_concrete_function()

    @classmethod
    def from_run(cls, run_directory: RunDirectory, use_cudnn: bool = False) -> Self:
        """Rebuilds the module with `use_cudnn` from the files in `run_directory`, without reading its SavedModel."""
        path = run_directory.path
        with translate_read_errors(path):
            config = RelationConfig(**run_directory.read_config(TASK_NAME)["settings"])
            ngram_classifier = NgramClassifier.load(path / NGRAMS_FILE) if config.ngrams else None
            vocabulary = Vocabulary.load(run_directory.vocabulary_path)
            model = load_model(run_directory.keras_model_path)
            has_extraction = (path / MODEL_FILE).exists()
            extraction = (
                ExtractionExportModule.load_files(path, config.passage_length, use_cudnn) if has_extraction else None
            )
        if (path / TAGGER_FILE).exists() and not extraction:
            raise InputError(
                f"{path} was trained before version 0.11, so its extract function exists only in its SavedModel. "
                "Export it without --cudnn, which also runs on a GPU, or train it again."
            )
        export_module = cls(config, vocabulary, model, ngram_classifier, use_cudnn)
        export_module.extraction = extraction
        return export_module

    def save(self, directory: Path, metadata: Mapping[str, Any]) -> None:
        """Writes the module as a SavedModel with `metadata` to `directory`."""
        # Tracking variables instead of Keras objects keeps the SavedModel small and fast to load.
        root = tf.Module()
        root.weights = [variable.value for variable in self.model.variables]
        ngram_variables = self.ngram_classifier.variables if self.ngram_classifier else ()
        root.tables = [*self.preprocessor.variables, *ngram_variables]
        root.score = self.score
        signatures = {
            DEFAULT_SIGNATURE: tf.function(self._serve_rows, _ROW_SPECS, autograph=False),
            "offsets": tf.function(self._serve_rows_with_offsets, [*_ROW_SPECS, *_OFFSET_SPECS], autograph=False),
            "bags": tf.function(self._serve_bags, _BAG_SPECS, autograph=False),
        }
        if self.extraction:
            root.extraction = self.extraction.build_trackable()
            signatures["extract"] = tf.function(self.extraction.serve_extract, [_DOCUMENTS_SPEC], autograph=False)
        warmup_inputs = {name: WARMUP_INPUTS[name] for name in signatures}
        write_saved_model(root, signatures, warmup_inputs, metadata, directory, joint_signatures=["extract"])

    def _score_rows(
        self,
        head: tf.Tensor,
        tail: tf.Tensor,
        text: tf.Tensor,
        head_start: tf.Tensor,
        tail_start: tf.Tensor,
        bag: tf.Tensor,
    ) -> TensorOutputs:
        encoded = self.preprocessor(*_assert_equal_lengths(head, tail, text, head_start, tail_start))
        vocabulary, max_length = self.vocabulary, self.config.maximum_length
        no_relation_mask = vocabulary.no_relation_mask
        components = compute_component_outputs(self.model, self.ngram_classifier, encoded, bag, max_length)
        bag_logits = vocabulary.bag_ensemble_weights.combine_logits(
            components["bag_logits"], components["bag_ngram_logits"], no_relation_mask
        )
        logits = vocabulary.row_ensemble_weights.combine_logits(
            components["logits"], components["ngram_logits"], no_relation_mask
        )
        is_scored = components["is_scored"][:, None]
        return {
            "error": encoded.error,
            "offsets": encoded.offsets.to_tensor(-1, shape=(None, max_length)),
            **{name: components[name] for name in ("weight", "attention")},
            "bag_probabilities": tf.nn.softmax(bag_logits) * is_scored,
            "probabilities": tf.nn.softmax(logits) * is_scored,
            "logits": logits,
        }

    def _serve_rows(self, head: tf.Tensor, tail: tf.Tensor, text: tf.Tensor) -> TensorOutputs:
        no_offsets = tf.fill([tf.size(text)], NO_OFFSET)
        return self._serve_rows_with_offsets(head, tail, text, no_offsets, no_offsets)

    def _serve_rows_with_offsets(
        self, head: tf.Tensor, tail: tf.Tensor, text: tf.Tensor, head_start: tf.Tensor, tail_start: tf.Tensor
    ) -> TensorOutputs:
        outputs = self.score(head, tail, text, head_start, tail_start, tf.range(tf.size(text)))
        return build_signature_outputs(self.vocabulary.labels, outputs["probabilities"], outputs["error"])

    def _serve_bags(self, head: tf.Tensor, tail: tf.Tensor, text: tf.Tensor) -> TensorOutputs:
        """Each row of the `(bags, max_sentences)` `text` has the sentences of one pair, padded with empty strings."""
        head, tail, text = _assert_equal_lengths(head, tail, text)
        bag_count, max_sentences = tf.shape(text)[0], tf.shape(text)[1]
        flat_text = tf.reshape(text, [-1])
        sentence_indices = find_true_indices(flat_text != "")
        bag_ids, no_offsets = sentence_indices // max_sentences, tf.fill(tf.shape(sentence_indices), NO_OFFSET)
        sentences = tf.gather(flat_text, sentence_indices)
        outputs = self.score(
            tf.gather(head, bag_ids), tf.gather(tail, bag_ids), sentences, no_offsets, no_offsets, bag_ids
        )
        probabilities = tf.maximum(tf.math.unsorted_segment_max(outputs["bag_probabilities"], bag_ids, bag_count), 0.0)
        row_count = tf.size(bag_ids)
        first_rows = tf.minimum(tf.math.unsorted_segment_min(tf.range(row_count), bag_ids, bag_count), row_count)
        first_errors = tf.gather(tf.concat([outputs["error"], [EMPTY_TEXT_ERROR]], axis=0), first_rows)
        error = tf.where(tf.reduce_max(probabilities, axis=1) > 0, "", first_errors)
        weights = tf.scatter_nd(sentence_indices[:, None], outputs["weight"], tf.shape(flat_text))
        return {
            **build_signature_outputs(self.vocabulary.labels, probabilities, error),
            "weights": tf.reshape(weights, (bag_count, max_sentences)),
        }
