"""Runs a model's extraction functions over a corpus of any size, and buffers the evidence on disk until it ends."""

import collections
import contextlib
import itertools
import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from pentad.console import log, track_progress
from pentad.data.chunking import iter_chunks
from pentad.inference.batch_inference import Outputs, call_on_device
from pentad.inference.classifier_outputs import round_scores
from pentad.tensor_ops import to_string_tensor
from re_bgru_2att.data.labelled_documents import Mention
from re_bgru_2att.data.text_folding import fold_text
from re_bgru_2att.extraction.alias_table import AliasTable
from re_bgru_2att.extraction.documents import DocumentChunk, split_document
from re_bgru_2att.extraction.metrics import Annotation

MAX_REPORTED_EVIDENCE = 10
# The evidence rows of one `merge` call. It is also the maximum number of one pair's rows that are aggregated.
MERGE_BATCH_ROWS = 5000
_SUMMARY_TEMPLATE = "Sentences: {sentences:,}. Names found: {names:,}. Pairs scored: {pairs:,}."
_OFFSET_COLUMNS = ("start", "end", "head_start", "head_end", "tail_start", "tail_end")
# Except for `source`, these are output keys of the SavedModel's `extraction.evidence`.
_COLUMNS = (
    "pair",
    "head",
    "tail",
    "senior",
    "attention",
    "logits",
    "word",
    "inferred",
    "text",
    *_OFFSET_COLUMNS,
    "source",
)
_MENTION_KEYS = ("row", "start", "end", "person")
_INSERT_SQL = f"INSERT INTO evidence VALUES ({', '.join('?' * len(_COLUMNS))})"
_SELECT_BY_PAIR_SQL = """SELECT evidence.*, row_count
    FROM (SELECT pair, min(rowid) AS first_rowid, count(*) AS row_count FROM evidence GROUP BY pair)
    JOIN evidence USING (pair)
    ORDER BY first_rowid, evidence.rowid"""

# The evidence rows of one pair.
type _Bag = list[sqlite3.Row]


class _WeightedRow(NamedTuple):
    """An evidence `row`, its attention `weight`, and whether its head is the tail of the triple."""

    row: sqlite3.Row
    weight: float
    is_swapped: bool

    @property
    def name_columns(self) -> tuple[str, str]:
        """The columns of `row` that hold the triple's head and tail."""
        return ("tail", "head") if self.is_swapped else ("head", "tail")


class TripleExtractor:
    """Extracts one triple for each pair of related people. An instance processes one corpus.

    Args:
        module: A relation export module that has an `extraction` attribute, freshly trained or loaded.
        device: The TensorFlow device to run on.
        batch_characters: The approximate number of characters in one call of the model.

    Attributes:
        counts: The numbers of `sentences`, `names` and `pairs` processed so far.
    """

    def __init__(self, module: Any, device: str, batch_characters: int) -> None:
        # A loaded SavedModel frees its variables with its root object, so holding `module.extraction` is not enough.
        self._module, self._device, self._batch_characters = module, device, batch_characters
        self.counts: collections.Counter[str] = collections.Counter()
        self._spelling_by_key: dict[str, bytes] = {}
        self._aliases_by_name: dict[str, dict[str, None]] = {}

    def extract_triples(
        self, chunks: Iterable[DocumentChunk], alias_table: AliasTable | None
    ) -> Iterator[dict[str, Any]]:
        """Yields the triples of all `chunks`, in order of each pair's first evidence.

        The names in `alias_table`, if it is given, are matched in addition to those that the model finds.
        """

        def compute_rows(batch: Sequence[DocumentChunk]) -> Outputs:
            evidence, mentions = self._find_evidence(batch, alias_table)
            if mentions:
                self._record_people(evidence, mentions, alias_table.canonical_names if alias_table else ())
            return evidence

        for triple in self._iter_triples(chunks, compute_rows):
            aliases = {f"{end}_aliases": list(self._aliases_by_name.get(triple[end], ())) for end in ("head", "tail")}
            yield triple | aliases

    def annotate_texts(self, texts: Sequence[str]) -> list[Annotation]:
        """Returns the people and the triples of each of `texts` alone."""
        annotations = [Annotation([], [], []) for _ in texts]

        def compute_rows(batch: Sequence[DocumentChunk]) -> Outputs:
            evidence, mentions = self._find_evidence(batch, None)
            if not mentions:
                batch_texts = to_string_tensor([chunk.text for chunk in batch])
                mentions = call_on_device(self._module.extraction.names, self._device, batch_texts)
                mentions["person"] = np.full(len(mentions["row"]), b"")
            for row, start, end, person in zip(*(mentions[key].tolist() for key in _MENTION_KEYS), strict=True):
                chunk = batch[row]
                annotation = annotations[int(chunk.source)]
                if (name := person.decode()) not in annotation.names:
                    annotation.names.append(name)
                annotation.mentions.append(
                    Mention(chunk.offset + start, chunk.offset + end, annotation.names.index(name))
                )
            return evidence | {"pair": evidence["source"] + b"\n" + evidence["pair"]}

        chunks = (chunk for index, text in enumerate(texts) for chunk in split_document([text], str(index)))
        for triple in self._iter_triples(chunks, compute_rows):
            annotations[int(triple["evidence"][0]["source"])].triples.append(triple)
        return annotations

    def _iter_triples(
        self, chunks: Iterable[DocumentChunk], compute_rows: Callable[[Sequence[DocumentChunk]], Outputs]
    ) -> Iterator[dict[str, Any]]:
        # An empty file name opens a private database that spills to disk and is deleted even if the process is killed.
        with contextlib.closing(sqlite3.connect("")) as database:
            database.row_factory = sqlite3.Row
            database.execute(f"CREATE TABLE evidence ({', '.join(f'[{column}]' for column in _COLUMNS)})")
            for batch in track_progress(iter_chunks(chunks, self._batch_characters), "Reading", skip_first=True):
                arrays = compute_rows(batch)
                columns = (map(bytes, arrays[key]) if key == "logits" else arrays[key].tolist() for key in _COLUMNS)
                database.executemany(_INSERT_SQL, zip(*columns, strict=True))
            log.info(_SUMMARY_TEMPLATE.format_map(self.counts))
            database.execute("CREATE INDEX by_pair ON evidence (pair)")
            for bags in _iter_bag_batches(database.execute(_SELECT_BY_PAIR_SQL)):
                yield from self._aggregate_bags(bags)

    def _find_evidence(
        self, chunks: Sequence[DocumentChunk], alias_table: AliasTable | None
    ) -> tuple[Outputs, Outputs]:
        """Returns the evidence and the mentions. A model from before version 0.11 has no mentions and no words."""
        texts = to_string_tensor([chunk.text for chunk in chunks])
        with tf.device(self._device):
            listed = []
            if alias_table:
                sentences = self._module.extraction.sentences(texts).numpy()
                listed = alias_table.find_mentions(map(bytes.decode, sentences))
            starts, ends, names = zip(*listed, strict=True) if listed else ((), (), ())
            outputs = self._module.extraction.evidence(
                texts, np.array(starts, np.int32), np.array(ends, np.int32), to_string_tensor(names)
            )
        evidence, counts, *mentions = tf.nest.map_structure(lambda tensor: tensor.numpy(), outputs)
        self.counts.update({key: int(count) for key, count in counts.items()})
        chunk_indices = evidence["document"]
        chunk_offsets = np.array([chunk.offset for chunk in chunks])[chunk_indices]
        evidence |= {column: evidence[column] + chunk_offsets for column in _OFFSET_COLUMNS}
        sources = np.array([chunk.source.encode(errors="replace") for chunk in chunks], object)[chunk_indices]
        return {"word": np.full(len(sources), b""), "source": sources, **evidence}, mentions[0] if mentions else {}

    def _record_people(self, evidence: Outputs, mentions: Outputs, listed_names: Container[str]) -> None:
        """Gives each name in `evidence`, unless listed, its first spelling, and records the aliases in `mentions`."""

        def get_spelling(name: bytes) -> bytes:
            if name.decode() in listed_names:
                return name
            return self._spelling_by_key.setdefault(fold_text(name.decode()), name)

        for column in ("head", "tail"):
            evidence[column] = np.array(list(map(get_spelling, evidence[column])), object)
        for person, alias in dict.fromkeys(zip(mentions["person"], mentions["name"], strict=True)):
            if alias != person and len(alias.decode()) > 1 and alias != (name := get_spelling(person)):
                self._aliases_by_name.setdefault(name.decode(), {})[alias.decode()] = None

    def _aggregate_bags(self, bags: Sequence[_Bag]) -> Iterator[dict[str, Any]]:
        rows = list(itertools.chain.from_iterable(bags))
        outputs = call_on_device(
            self._module.extraction.merge,
            self._device,
            np.repeat(np.arange(len(bags), dtype=np.int32), list(map(len, bags))),
            tf.constant([row["head"] for row in rows]),
            np.array([row["senior"] for row in rows], np.int32),
            np.array([row["attention"] for row in rows], np.float32),
            np.frombuffer(b"".join(row["logits"] for row in rows), np.float32).reshape(len(rows), -1),
        )
        weighted_rows = map(
            _WeightedRow, rows, round_scores(outputs["weight"]), outputs["swapped"].tolist(), strict=True
        )
        predictions = zip(
            bags, outputs["predicted"], round_scores(outputs["probability"]), outputs["directed"].tolist(), strict=True
        )
        for bag, label, probability, is_directed in predictions:
            ranked_rows = sorted(itertools.islice(weighted_rows, len(bag)), key=lambda weighted: -weighted.weight)
            head, tail = (ranked_rows[0].row[column].decode() for column in ranked_rows[0].name_columns)
            yield {
                "head": head,
                "tail": tail,
                "predicted": label.decode(),
                "probability": probability,
                "directed": is_directed,
                "inferred": all(row["inferred"] for row in bag),
                "sentences": bag[0]["row_count"],
                "evidence": list(map(_format_evidence, ranked_rows[:MAX_REPORTED_EVIDENCE])),
                "word": ranked_rows[0].row["word"].decode(),
            }


def _iter_bag_batches(rows: Iterable[sqlite3.Row]) -> Iterator[list[_Bag]]:
    """Groups `rows` by pair, and yields a batch of bags whenever it reaches `MERGE_BATCH_ROWS` rows."""
    bags, row_count = [], 0
    for _, pair_rows in itertools.groupby(rows, lambda row: row["pair"]):
        bags.append(list(itertools.islice(pair_rows, MERGE_BATCH_ROWS)))
        row_count += len(bags[-1])
        if row_count >= MERGE_BATCH_ROWS:
            yield bags
            bags, row_count = [], 0
    if bags:
        yield bags


def _format_evidence(weighted_row: _WeightedRow) -> dict[str, Any]:
    row = weighted_row.row
    evidence = {
        "text": row["text"].decode(),
        "source": row["source"].decode(),
        "start": row["start"],
        "end": row["end"],
    }
    for field, column in zip(("head", "tail"), weighted_row.name_columns, strict=True):
        evidence |= {f"{field}_start": row[f"{column}_start"], f"{field}_end": row[f"{column}_end"]}
    return {**evidence, "weight": weighted_row.weight, "inferred": bool(row["inferred"])}
