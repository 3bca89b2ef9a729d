"""The end-to-end functions from names to answers, which `predict`, `evaluate` and servers all run.

The names of the signatures, of their inputs and of their outputs, and the error strings, are part of the stored
format. docs/exports.md lists the signatures.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kgnas.alignment.matching import Matching
from kgnas.constants import DEFAULT_ANSWER_COUNT, MAX_ANSWER_COUNT
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.data.triples import ALIGNMENT_QUERY_FIELDS, PAIR_FIELDS, TRIPLE_FIELDS
from kgnas.inference.name_lookup import NameTable, build_unknown_name_errors
from kgnas.inference.ranking import AlignmentRanker, LinkRanker
from kgnas.model import get_components
from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.artifacts.saved_model import write_saved_model
from pentad.tensor_ops import find_true_indices

type SignatureOutputs = dict[str, tf.Tensor]

INVALID_QUERY_ERROR = "give a relation and one of head and tail, and leave the other empty"
NON_FINITE_SCORES_ERROR = "the model's scores are not finite numbers"
INVALID_GRAPH_ERROR = "graph must be 1, 2 or empty"
EMPTY_ENTITY_ERROR = "the entity is empty"
_TOP_SPEC = tf.TensorSpec([], tf.int32, "top")
_KNOWN_SPEC = tf.TensorSpec([], tf.bool, "known")


class GraphExportModule:
    """The base class of the link prediction and alignment modules.

    Args:
        warmup_query: The inputs of one request to the default signature.

    Attributes:
        signatures: The `serving_default`, `answers` and `ranks` functions, as on a loaded SavedModel.
    """

    signatures: dict[str, Any]

    def __init__(self, warmup_query: Mapping[str, str]) -> None:
        self._warmup_query = warmup_query
        self._root = tf.Module()  # Tracks the variables and lookup tables that are saved.

    def save(self, directory: Path, metadata: Mapping[str, Any]) -> None:
        """Writes the module as a SavedModel with `metadata` to `directory`."""
        warmup_inputs = {field: [name.encode(errors="replace")] for field, name in self._warmup_query.items()}
        write_saved_model(
            self._root,
            self.signatures,
            {DEFAULT_SIGNATURE: warmup_inputs},
            metadata,
            directory,
            joint_signatures=["ranks"],
        )


class LinkExportModule(GraphExportModule):
    """Answers link prediction queries with the trained `model`. All triples of `graph` count as known."""

    def __init__(self, graph: KnowledgeGraph, model: keras.Model) -> None:
        super().__init__({"head": graph.entities[0], "relation": graph.relations[0], "tail": ""})
        self._components = get_components(model)
        self._root.weights = [weight.value for weight in model.weights]
        self._root.entities, self._root.relations = NameTable(graph.entities), NameTable(graph.relations)
        self._root.known_edge_keys = tf.Variable(graph.known_edge_keys, trainable=False)
        answer_queries = _make_signature(self._answer_queries, TRIPLE_FIELDS, _TOP_SPEC, _KNOWN_SPEC)
        self.signatures = {
            DEFAULT_SIGNATURE: _make_signature(
                lambda *query: answer_queries(*query, DEFAULT_ANSWER_COUNT, False), TRIPLE_FIELDS
            ),
            "answers": answer_queries,
            "ranks": _make_signature(self._rank_triples, TRIPLE_FIELDS),
        }

    def _answer_queries(
        self, head: tf.Tensor, relation: tf.Tensor, tail: tf.Tensor, top: tf.Tensor, known: tf.Tensor
    ) -> SignatureOutputs:
        """Returns the `top` answers for each row's empty end. Known triples are included only if `known` is true."""
        entities, relations = self._root.entities, self._root.relations
        is_head_empty, is_tail_empty = _is_placeholder(head, entities), _is_placeholder(tail, entities)
        is_valid = (is_head_empty != is_tail_empty) & ~_is_placeholder(relation, relations)
        subject = tf.where(is_head_empty, tail, head)
        subject_ids, relation_ids = entities.lookup_ids(subject), relations.lookup_ids(relation)
        error = _select_first_error(
            tf.where(is_valid, "", INVALID_QUERY_ERROR),
            build_unknown_name_errors("entity", subject, is_valid & (subject_ids < 0), entities.names.read_value()),
            build_unknown_name_errors(
                "relation", relation, is_valid & (relation_ids < 0), relations.names.read_value()
            ),
        )
        subject_ids = tf.maximum(subject_ids, 0)
        relation_ids = 2 * tf.maximum(relation_ids, 0) + tf.cast(is_head_empty, tf.int32)
        known_keys = self._root.known_edge_keys.read_value()
        ranker = LinkRanker(self._components, [known_keys])
        answer_count = tf.clip_by_value(top, 1, min(MAX_ANSWER_COUNT, entities.size))
        answer_ids, scores = ranker.find_top_answers(subject_ids, relation_ids, answer_count, known)
        answer_ids, scores = tf.ensure_shape(answer_ids, [None, None]), tf.ensure_shape(scores, [None, None])
        is_finite = tf.reduce_all(scores < np.inf, axis=1)
        error = _select_first_error(error, tf.where(is_finite, "", NON_FINITE_SCORES_ERROR))
        answer_keys = ranker.compute_edge_keys(subject_ids[:, None], relation_ids[:, None], answer_ids)
        is_known = _is_member(answer_keys, known_keys)
        return _build_answer_outputs(entities.names.read_value(), answer_ids, scores, is_known, scores > -np.inf, error)

    def _rank_triples(self, head: tf.Tensor, relation: tf.Tensor, tail: tf.Tensor) -> SignatureOutputs:
        """Returns the filtered ranks of each triple's tail and head. The request's other triples are filtered too."""
        entities, known_keys = self._root.entities, self._root.known_edge_keys.read_value()
        triple_ids = tf.stack(
            [entities.lookup_ids(head), 2 * self._root.relations.lookup_ids(relation), entities.lookup_ids(tail)]
        )
        valid_rows = find_true_indices(tf.reduce_min(triple_ids, axis=0) >= 0)
        heads, relations, tails = tf.unstack(tf.gather(triple_ids, valid_rows, axis=1))
        edges = [tf.concat(ids, 0) for ids in ((heads, tails), (relations, relations + 1), (tails, heads))]
        ranker = LinkRanker(self._components, [known_keys])
        request_keys = tf.unique(ranker.compute_edge_keys(*edges)).y
        ranker.known_edge_keys = [known_keys, tf.sort(request_keys[~_is_member(request_keys, known_keys)])]
        tail_ranks, head_ranks = tf.split(ranker.compute_ranks(*edges), 2)
        return {
            "tail_rank": _scatter_ranks(tail_ranks, valid_rows, tf.shape(head)),
            "head_rank": _scatter_ranks(head_ranks, valid_rows, tf.shape(head)),
        }


class AlignmentExportModule(GraphExportModule):
    """Answers alignment queries from a precomputed matching.

    Args:
        graph: The two graphs.
        embeddings: The `(entities, dimension)` trained entity embeddings.
        matching: The candidates and the match of each entity.
    """

    def __init__(self, graph: KnowledgeGraph, embeddings: np.ndarray, matching: Matching) -> None:
        super().__init__({"entity": graph.entities[0]})
        self._first_graph_size = graph.first_graph_size
        self._root.first_entities = NameTable(graph.entities[: graph.first_graph_size])
        self._root.second_entities = NameTable(graph.entities[graph.first_graph_size :])
        arrays = {"embeddings": embeddings, "seed_partners": graph.seed_partners, **matching._asdict()}
        self._root.tables = {name: tf.Variable(array, trainable=False) for name, array in arrays.items()}
        answer_queries = _make_signature(self._answer_queries, ALIGNMENT_QUERY_FIELDS, _TOP_SPEC)
        self.signatures = {
            DEFAULT_SIGNATURE: _make_signature(
                lambda entity: answer_queries(entity, tf.zeros_like(entity), DEFAULT_ANSWER_COUNT), ("entity",)
            ),
            "answers": answer_queries,
            "ranks": _make_signature(self._rank_pairs, PAIR_FIELDS),
        }

    def _answer_queries(self, entity: tf.Tensor, graph: tf.Tensor, top: tf.Tensor) -> SignatureOutputs:
        """Returns the `top` candidates and the match. An empty `graph` means the first graph that has `entity`."""
        first_ids, second_ids = self._lookup_entity_ids(entity, entity)
        entity_ids = tf.where((graph == "1") | ((graph == "") & (first_ids >= 0)), first_ids, second_ids)
        names = tf.concat([self._root.first_entities.names, self._root.second_entities.names], 0)
        is_valid_graph = (graph == "") | (graph == "1") | (graph == "2")
        is_in_other_graph = (entity_ids < 0) & (tf.maximum(first_ids, second_ids) >= 0)
        error = _select_first_error(
            tf.where(is_valid_graph, "", INVALID_GRAPH_ERROR),
            tf.where(tf.strings.strip(entity) == "", EMPTY_ENTITY_ERROR, ""),
            tf.where(is_in_other_graph, "the entity is not in graph " + graph + ", but in the other", ""),
            build_unknown_name_errors("entity", entity, entity_ids < 0, names),
        )
        answer_ids, scores, match_ids, partner_ids = (
            tf.gather(self._root.tables[name].read_value(), tf.maximum(entity_ids, 0))
            for name in ("candidates", "scores", "matches", "seed_partners")
        )
        answer_ids, scores = (tensor[:, : tf.maximum(top, 1)] for tensor in (answer_ids, tf.cast(scores, tf.float32)))
        match_names = tf.where((error == "") & (match_ids >= 0), tf.gather(names, tf.maximum(match_ids, 0)), "")
        is_known = answer_ids == partner_ids[:, None]
        outputs = _build_answer_outputs(names, answer_ids, scores, is_known, answer_ids >= 0, error)
        return outputs | {"match": match_names}

    def _rank_pairs(self, entity: tf.Tensor, match: tf.Tensor) -> SignatureOutputs:
        """Evaluates each true pair of `entity` and `match`.

        Returns:
            The `rank` of `match` among the answers, its `paper_rank` by cosine similarity alone, whether the model
            `matched` the entity, and whether that match is correct (`right`).
        """
        tables = {name: table.read_value() for name, table in self._root.tables.items()}
        pair_ids = tf.stack(self._lookup_entity_ids(entity, match))
        valid_rows = find_true_indices(tf.reduce_min(pair_ids, axis=0) >= 0)
        entity_ids, target_ids = tf.unstack(tf.gather(pair_ids, valid_rows, axis=1))
        ranker = AlignmentRanker(tables["embeddings"], self._first_graph_size, tables["seed_partners"])
        predicted_ids = tf.where(pair_ids[0] >= 0, tf.gather(tables["matches"], tf.maximum(pair_ids[0], 0)), -1)
        ranks = ranker.compute_ranks(entity_ids, target_ids, (tables["candidates"], tables["scores"]))
        return {
            "rank": _scatter_ranks(ranks, valid_rows, tf.shape(entity)),
            "paper_rank": _scatter_ranks(ranker.compute_ranks(entity_ids, target_ids), valid_rows, tf.shape(entity)),
            "matched": predicted_ids >= 0,
            "right": (predicted_ids >= 0) & (predicted_ids == pair_ids[1]),
        }

    def _lookup_entity_ids(self, first_names: tf.Tensor, second_names: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the ids of `first_names` in the first graph and of `second_names` in the second; -1 if unknown."""
        second_indices = self._root.second_entities.lookup_ids(second_names)
        second_ids = tf.where(second_indices < 0, -1, second_indices + self._first_graph_size)
        return self._root.first_entities.lookup_ids(first_names), second_ids


def _make_signature(
    function: Callable[..., SignatureOutputs], string_inputs: tuple[str, ...], *scalar_specs: tf.TensorSpec
) -> Any:
    string_specs = [tf.TensorSpec([None], tf.string, name) for name in string_inputs]
    return tf.function(function, [*string_specs, *scalar_specs], autograph=False)


def _is_placeholder(names: tf.Tensor, table: NameTable) -> tf.Tensor:
    """Returns whether each of `names` is empty, or is "?" while `table` has no such name."""
    stripped_names = tf.strings.strip(names)
    return (stripped_names == "") | ((stripped_names == "?") & (table.lookup_ids(names) < 0))


def _build_answer_outputs(
    names: tf.Tensor,
    answer_ids: tf.Tensor,
    scores: tf.Tensor,
    is_known: tf.Tensor,
    is_answer: tf.Tensor,
    error: tf.Tensor,
) -> SignatureOutputs:
    """Pads with "" and a score of 0 where the `(rows, answers)` mask `is_answer` is false or the row has an `error`."""
    is_answer &= (error == "")[:, None]
    return {
        "answers": tf.where(is_answer, tf.gather(names, tf.maximum(answer_ids, 0)), ""),
        "scores": tf.where(is_answer, scores, 0.0),
        "known": is_answer & is_known,
        "error": error,
    }


def _select_first_error(*errors: tf.Tensor) -> tf.Tensor:
    """Returns the first non-empty message of each row."""
    return errors[0] if len(errors) == 1 else tf.where(errors[0] != "", errors[0], _select_first_error(*errors[1:]))


def _is_member(keys: tf.Tensor, sorted_keys: tf.Tensor) -> tf.Tensor:
    indices = tf.minimum(tf.searchsorted(sorted_keys, tf.reshape(keys, [-1])), tf.size(sorted_keys) - 1)
    return tf.gather(sorted_keys, tf.reshape(indices, tf.shape(keys))) == keys


def _scatter_ranks(ranks: tf.Tensor, valid_rows: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """A row with an unknown name gets rank 0, because JSON cannot represent infinity."""
    return tf.scatter_nd(valid_rows[:, None], ranks, shape)
