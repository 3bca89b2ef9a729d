"""The TensorFlow functions from raw documents to triples. The `extract` command and signature both run them."""

import functools
from pathlib import Path
from typing import Self

import keras
import tensorflow as tf

from pentad.atomic_files import atomic_path
from pentad.tensor_ops import find_true_indices, map_ranges, to_string_tensor
from re_bgru_2att.data.relation_lexicon import read_relation_words
from re_bgru_2att.extraction.aggregation import AGGREGATED_KEYS, Outputs, aggregate_evidence, build_triple_outputs
from re_bgru_2att.extraction.alias_linking import find_link_candidates, link_names
from re_bgru_2att.extraction.evidence import append_alias_statements, build_evidence, select_relation_statements
from re_bgru_2att.extraction.mention_detection import Mentions, merge_mentions
from re_bgru_2att.extraction.model import CHARACTER_MODEL, LINK_MODEL, PRETRAINED_MODEL, RELATION_MODEL
from re_bgru_2att.extraction.passages import Passages, build_passages
from re_bgru_2att.extraction.preprocessor import DocumentPreprocessor, EncodedDocuments, map_segment_slices
from re_bgru_2att.extraction.sequence_ops import find_first_indices, is_any_of, look_up_indices
from re_bgru_2att.extraction.vocabulary import DocumentVocabulary
from re_bgru_2att.modeling.gru import set_use_cudnn
from re_bgru_2att.ner.span_decoder import decode_spans
from re_bgru_2att.ner.tagger import TAGGER_FILE, NameTagger

MODEL_FILE, VOCABULARY_FILE = "documents.keras", "documents.json"
MAX_REQUEST_CHARACTERS = 1_000_000
# The longest name that the tags of a pretrained encoder can form, which suits a full name in Latin letters.
MAX_NAME_LENGTH = 40
_PUNCTUATION = " ·,.:;!?()-/、。“”「」《》"

_INTEGERS_SPEC, _STRINGS_SPEC = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.string)


class ExtractionExportModule:
    """The extraction part of the relation SavedModel.

    The four function attributes are stored under `extraction`, so their names, parameter names and output keys are
    part of the stored format.

    Args:
        model: The result of `build_document_model`.
        vocabulary: Its characters and relations. Its `min_probability` may be replaced until the module is saved.
        preprocessor: The preprocessor for those characters.
        tagger: Finds the names, or None if `model` has a pretrained encoder, with which it finds them itself.
        passage_length: The setting of that name.
        use_cudnn: Whether to trace the GRU with cuDNN kernels.

    Attributes:
        sentences: Returns the `(sentences,)` strings of `(documents,)` strings.
        names: The traced `_find_names`.
        evidence: The traced `_find_evidence`.
        merge: The traced `aggregate_evidence`, with the labels bound.
    """

    def __init__(
        self,
        model: keras.Model,
        vocabulary: DocumentVocabulary,
        preprocessor: DocumentPreprocessor,
        tagger: NameTagger | None,
        passage_length: int,
        use_cudnn: bool = False,
    ) -> None:
        self.model, self.vocabulary, self.tagger = model, vocabulary, tagger
        self._preprocessor, self._passage_length = preprocessor, passage_length
        set_use_cudnn(model, use_cudnn)
        trace = functools.partial(tf.function, autograph=False)
        self._read_documents = trace(self._encode_and_tag, [_STRINGS_SPEC])
        self.sentences = trace(lambda text: preprocessor(text).sentences.to_strings(), [_STRINGS_SPEC])
        self.names = trace(self._find_names, [_STRINGS_SPEC])
        self.evidence = trace(self._find_evidence, [_STRINGS_SPEC, _INTEGERS_SPEC, _INTEGERS_SPEC, _STRINGS_SPEC])
        score_specs = [tf.TensorSpec([None]), tf.TensorSpec([None, len(vocabulary.labels)])]
        merge_specs = [_INTEGERS_SPEC, _STRINGS_SPEC, _INTEGERS_SPEC, *score_specs]
        self.merge = trace(functools.partial(aggregate_evidence, vocabulary.labels), merge_specs)

    @classmethod
    def load_files(cls, directory: Path, passage_length: int, use_cudnn: bool) -> Self:
        """Returns the module whose `save_files` wrote to `directory`. The other arguments are those of the class."""
        vocabulary = DocumentVocabulary.load(directory / VOCABULARY_FILE)
        tagger = NameTagger.load(directory) if (directory / TAGGER_FILE).exists() else None
        model = keras.saving.load_model(directory / MODEL_FILE)
        return cls(model, vocabulary, DocumentPreprocessor(vocabulary.characters), tagger, passage_length, use_cudnn)

    def save_files(self, directory: Path) -> None:
        """Atomically writes the Keras model, the vocabulary and any tagger to the run `directory`."""
        with atomic_path(directory / MODEL_FILE) as temporary_path:
            self.model.save(temporary_path)
        self.vocabulary.save(directory / VOCABULARY_FILE)
        if self.tagger:
            self.tagger.save(directory)

    def build_trackable(self) -> tf.Module:
        """Returns a module with only the variables and the four functions, to be saved as `extraction`."""
        module = tf.Module()
        module.weights = [*self._preprocessor.variables, *(variable.value for variable in self.model.variables)]
        module.tagger_weights = list(self.tagger.variables) if self.tagger else []
        module.sentences, module.names = self.sentences, self.names
        module.evidence, module.merge = self.evidence, self.merge
        return module

    def serve_extract(self, text: tf.Tensor) -> Outputs:
        """The `extract` serving signature.

        Args:
            text: Documents of any shape, with at most `MAX_REQUEST_CHARACTERS` characters in total.

        Returns:
            The result of `build_triple_outputs`: one row for each triple of all the documents together.
        """
        texts = tf.reshape(text, [-1])
        character_count = tf.reduce_sum(tf.strings.length(texts, unit="UTF8_CHAR"))
        message = f"The text is longer than {MAX_REQUEST_CHARACTERS:,} characters."
        with tf.control_dependencies([tf.Assert(character_count <= MAX_REQUEST_CHARACTERS, [message])]):
            no_listed_mentions = (tf.zeros([0], dtype) for dtype in (tf.int32, tf.int32, tf.string))
            evidence, *_ = self.evidence(tf.identity(texts), *no_listed_mentions)
        pair_ids = tf.unique(evidence["pair"]).idx
        aggregates = self.merge(pair_ids, *(evidence[key] for key in AGGREGATED_KEYS))
        triples = build_triple_outputs(evidence, pair_ids, aggregates)
        selected = find_true_indices(triples["probability"] >= self.vocabulary.min_probability)
        return {key: tf.gather(values, selected) for key, values in triples.items()}

    def _encode_and_tag(self, texts: tf.Tensor) -> tuple[EncodedDocuments, tf.Tensor, tf.Tensor, Mentions, tf.Tensor]:
        """Returns the documents, the character states, the word join logits, the names and their probabilities."""
        documents, character_model = self._preprocessor(texts), self.model.get_layer(CHARACTER_MODEL)

        def encode_characters(character_ids: tf.Tensor, mask: tf.Tensor) -> list[tf.Tensor]:
            inputs = character_ids if self.tagger else self.model.get_layer(PRETRAINED_MODEL)([character_ids, mask])
            return character_model([inputs, mask])

        output_dims = [output.shape[-1] for output in character_model.output]
        states, joins, tags = map_segment_slices(encode_characters, documents, output_dims)
        sentences = documents.sentences
        if self.tagger:
            starts, ends, probabilities = self.tagger(sentences.code_points.with_values(documents.code_points))
        else:
            # One padding step after each sentence keeps a name from crossing its end.
            steps = tf.range(tf.shape(tags)[0]) + sentences.sentence_ids
            step_count = tf.size(steps) + tf.size(sentences.document_ids) + 1
            is_letter = tf.cast(~is_any_of(documents.code_points, _PUNCTUATION), tf.int32)
            tags, kinds = (tf.math.unsorted_segment_sum(values, steps, step_count) for values in (tags, 1 + is_letter))
            starts, ends, probabilities = decode_spans(tags, kinds > 0, kinds > 1, MAX_NAME_LENGTH)
            starts, ends = tf.searchsorted(steps, starts), tf.searchsorted(steps, ends)
        mentions = Mentions.from_spans(documents, starts, ends)
        # A relation word that is tagged as a name would merge different people into one node.
        words = to_string_tensor(list(read_relation_words()))
        names = find_true_indices(look_up_indices(words, mentions.keys) == tf.size(words))
        return documents, states, joins[:, 0], mentions.gather_rows(names), tf.gather(probabilities, names)

    def _find_names(self, texts: tf.Tensor) -> Outputs:
        """Returns `(names,)` tensors: `row`, the index into `texts`, and the offsets `start` and `end` in that text."""
        documents, _, _, mentions, _ = self._read_documents(texts)
        return _locate_mentions(documents, mentions)

    def _find_evidence(
        self, text: tf.Tensor, start: tf.Tensor, end: tf.Tensor, person: tf.Tensor
    ) -> tuple[Outputs, Outputs, Outputs]:
        """Finds the people in documents, and the mention pairs that state their relations.

        Args:
            text: `(documents,)` strings.
            start: The `(mentions,)` offsets of listed names in the concatenated result of `sentences`.
            end: Their exclusive ends.
            person: Their canonical names.

        Returns:
            The result of `build_evidence`; the scalar counts of `sentences`, `names` and `pairs`; and the mentions, as
            in `_find_names`, each with its `name` and the canonical name of its `person`.
        """
        documents, states, joins, predicted, probabilities = self._read_documents(text)
        listed = Mentions(start, end, person, person, tf.ones_like(start, tf.bool))
        mentions = merge_mentions(predicted, probabilities, listed)

        candidates = find_link_candidates(documents, mentions)
        links = link_names(
            candidates, self.model.get_layer(LINK_MODEL)(candidates.build_inputs(mentions, states)), mentions
        )
        # A bare surname that is linked to no full name would merge different people into one node.
        is_person = tf.gather((mentions.ends - mentions.starts > 1) | mentions.is_listed, links.person_ids)
        passages = build_passages(documents, mentions, tf.where(is_person, links.person_ids, -1), self._passage_length)
        statements = select_relation_statements(
            self.vocabulary, documents, passages, self._score_pairs(passages, states)
        )
        if self.vocabulary.has_alias_label:
            statements = append_alias_statements(self.vocabulary, statements, links)

        # All documents use the first spelling of a name.
        key_ids = tf.unique(mentions.keys).idx
        mentions = mentions._replace(names=tf.gather(mentions.names, tf.gather(find_first_indices(key_ids), key_ids)))
        counts = {
            "sentences": tf.size(documents.sentences.document_ids),
            "names": tf.size(mentions.starts),
            "pairs": tf.maximum(tf.reduce_max(passages.pairs.bags) + 1, 0),
        }
        names = {
            "name": documents.sentences.slice_text(mentions.starts, mentions.ends),
            "person": tf.gather(mentions.names, links.person_ids),
        }
        evidence = build_evidence(documents, mentions, links.person_ids, statements, joins)
        return evidence, counts, _locate_mentions(documents, mentions) | names

    def _score_pairs(self, passages: Passages, states: tf.Tensor) -> list[tf.Tensor]:
        """Returns the `pair_outputs` of `select_relation_statements`."""
        model = self.model.get_layer(RELATION_MODEL)

        def score_batch(start: tf.Tensor, end: tf.Tensor) -> list[tf.Tensor]:
            pairs = tf.nest.map_structure(lambda values: values[start:end], passages.pairs)
            inputs, window_positions = passages.build_inputs(pairs, states)
            outputs = model(inputs)
            word_positions = tf.gather(window_positions, tf.argmax(outputs["attention"], axis=1), batch_dims=1)
            return [outputs["logits"], outputs["weight"], word_positions]

        output_specs = [tf.TensorSpec(model.output["logits"].shape), tf.TensorSpec([None]), _INTEGERS_SPEC]
        return map_ranges(score_batch, passages.find_batch_splits(), output_specs)


def _locate_mentions(documents: EncodedDocuments, mentions: Mentions) -> Outputs:
    starts, ends = documents.sentences.get_document_spans(mentions.starts, mentions.ends)
    return {"row": tf.gather(documents.document_ids, mentions.starts), "start": starts, "end": ends}
