"""Separates the labelled documents of a run from its pair rows, and derives more training data from them."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from pentad.data.dataset_splits import DatasetSplits
from pentad.data.labels import normalize_label
from pentad.data.splitting import find_connected_groups, split_train_validation
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.conversion import convert_document_to_rows, find_directed_labels
from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.generation import DocumentGenerator
from re_bgru_2att.data.labelled_documents import LabelledDocument, Mention
from re_bgru_2att.data.labels import NO_RELATION_LABELS
from re_bgru_2att.data.text_folding import fold_text
from re_bgru_2att.ner.conll import TaggedSentence
from re_bgru_2att.ner.gazetteer import EMPTY_GAZETTEER, load_jieba_gazetteer
from re_bgru_2att.ner.loading import NerDataset

# The most generated documents that the pair classifier and the name tagger are trained on.
MAX_AUXILIARY_DOCUMENTS = 2000


@dataclasses.dataclass(frozen=True)
class TrainingData:
    """The data of a run.

    Attributes:
        row_splits: The pair classifier's data: the user's rows, and rows that are derived from documents.
        documents: The user's documents in `train`, `dev` and `test`.
        generated: A sample of generated documents, if `train` has documents.
    """

    row_splits: DatasetSplits[Example]
    documents: dict[str, list[LabelledDocument]]
    generated: list[LabelledDocument]


def prepare_training_data(splits: DatasetSplits[Example], config: RelationConfig) -> TrainingData:
    """Returns the data for `splits`. With training documents and no `dev` split, it holds out `development_share`."""
    examples = dict(splits.examples)
    if "dev" not in examples and any(example.document for example in examples["train"]):
        train = examples["train"]
        pairs = [example.text if example.document else frozenset(example.pair) for example in train]
        groups = find_connected_groups(pairs, [example.text for example in train])
        labels = [normalize_label(example.relation) for example in train]
        examples["train"], examples["dev"] = split_train_validation(
            train, labels, groups, config.development_share, config.seed
        )
    documents = {
        split: [example.document for example in examples.get(split, []) if example.document]
        for split in ("train", "dev", "test")
    }
    if not any(documents.values()):
        return TrainingData(splits, documents, [])

    row_labels = {normalize_label(example.relation): example.relation for example in examples["train"]}
    detected_labels = (row_labels[label] for label in NO_RELATION_LABELS if label in row_labels)
    no_relation = config.no_relation or next(detected_labels, NO_RELATION_LABELS[0])
    directed_labels = find_directed_labels(documents["train"])
    generator = build_generator(config, list_relations(documents["train"]), documents["train"])
    generated = generator.generate_documents(min(config.generated_documents, MAX_AUXILIARY_DOCUMENTS), config.seed)
    examples["train"] = examples["train"] + [
        dataclasses.replace(examples["train"][0], document=doc) for doc in generated
    ]

    def convert_to_rows(example: Example) -> list[Example]:
        if not example.document:
            return [example]
        return list(convert_document_to_rows(example.document, example.row, no_relation, directed_labels))

    rows = {split: [row for example in items for row in convert_to_rows(example)] for split, items in examples.items()}
    rows = {split: split_rows for split, split_rows in rows.items() if split_rows or split == "train"}
    return TrainingData(dataclasses.replace(splits, examples=rows), documents, generated)


def list_relations(documents: Sequence[LabelledDocument]) -> list[str]:
    """Returns the distinct relations that `documents` state."""
    return list(dict.fromkeys(triple.relation for document in documents for triple in document.triples))


def build_generator(
    config: RelationConfig, labels: Sequence[str], documents: Sequence[LabelledDocument]
) -> DocumentGenerator:
    """Returns a generator for `labels` with the names in `documents`, and more from the gazetteer of `config`."""
    # The first mention of a person is usually the full name.
    first_names = ({person: doc.text[start:end] for start, end, person in reversed(doc.mentions)} for doc in documents)
    names = sorted({name for names_by_person in first_names for name in names_by_person.values()})
    gazetteer = load_jieba_gazetteer() if config.name_lexicon else EMPTY_GAZETTEER
    names += gazetteer.generate_names(len(names) // 2, np.random.default_rng(config.seed))
    return DocumentGenerator(labels, names)


def add_tagged_documents(
    ner_dataset: NerDataset | None, train: Sequence[LabelledDocument], dev: Sequence[LabelledDocument]
) -> NerDataset | None:
    """Returns `ner_dataset` with the names in the documents `train` and `dev`, or unchanged if `train` is empty."""
    if not train:
        return ner_dataset
    splits = dict(ner_dataset.splits if ner_dataset else {})
    for split, documents in (("train", train), ("dev", dev)):
        sentences = [
            TaggedSentence(fold_text(doc.text), tuple(mention[:2] for mention in doc.mentions), doc.has_all_names)
            for doc in documents
        ]
        if sentences:
            splits[split] = splits.get(split, []) + sentences
    return NerDataset(ner_dataset.name if ner_dataset else "documents", splits)


def add_name_spans(document: LabelledDocument, spans: Sequence[tuple[int, int]]) -> LabelledDocument:
    """Returns `document` with a mention for each of `spans` that overlaps none of its own."""
    people, labelled = document.person_by_name, {mention[:2]: mention for mention in document.mentions}
    first_new_id = max(people.values(), default=-1) + 1
    mentions = (
        labelled.get((start, end))
        or Mention(start, end, people.setdefault(document.text[start:end], first_new_id + start))
        for start, end in TaggedSentence(document.text, tuple(labelled)).merge_spans(spans).spans
    )
    return dataclasses.replace(document, mentions=tuple(mentions))
