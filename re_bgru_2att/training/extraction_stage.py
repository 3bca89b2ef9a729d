"""The part of a relation run that gives it `extract`: training and evaluating the document model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from pentad.console import log
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.training.training_run import TrainingRun
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.conversion import convert_rows_to_documents, find_directed_labels, join_documents
from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.labelled_documents import DIRECTED_LABELS, LabelledDocument
from re_bgru_2att.extraction.metrics import compute_document_metrics, select_min_probability
from re_bgru_2att.inference.export_module import RelationExportModule
from re_bgru_2att.inference.predictor import RelationPredictor
from re_bgru_2att.ner.conll import TaggedSentence, subsample_texts
from re_bgru_2att.ner.loading import NerDataset
from re_bgru_2att.ner.metrics import predict_spans
from re_bgru_2att.ner.tagger import NameTagger
from re_bgru_2att.training.document_data import TrainingData, add_name_spans, list_relations
from re_bgru_2att.training.document_setup import train_document_model

# The most characters of pair rows and of tagged sentences that the document model trains on, and validates on.
MAX_ROW_CHARACTERS, MAX_NER_CHARACTERS, MAX_VALIDATION_ROW_CHARACTERS = 400_000, 200_000, 30_000


@dataclasses.dataclass(frozen=True)
class ExtractionStage:
    """The inputs of the stage.

    Attributes:
        run: The active training run.
        config: Its settings.
        data: Its data.
        name_source: The trained name tagger, or the pretrained encoder.
        ner_dataset: The tagged sentences of `--names`, or None.
        pseudo_labelled: Documents that a teacher run labelled.
    """

    run: TrainingRun
    config: RelationConfig
    data: TrainingData
    name_source: NameTagger | PretrainedBert
    ner_dataset: NerDataset | None
    pseudo_labelled: Sequence[LabelledDocument]

    def add_extraction(
        self,
        export_module: RelationExportModule,
        predictor: RelationPredictor,
        train_rows: Sequence[Example],
        validation_rows: Sequence[Example],
    ) -> dict[str, Any]:
        """Trains the document model, adds it to `export_module`, and returns the `extraction` entry of the metadata.

        Args:
            export_module: The module of the trained pair classifier.
            predictor: Its predictor.
            train_rows: The classifier's training rows. Those that were derived from documents are ignored.
            validation_rows: The same for validation. They are used only if there are no validation documents.
        """
        vocabulary, documents = export_module.vocabulary, self.data.documents
        row_labels = [label for label in vocabulary.labels if label != vocabulary.no_relation]
        directed_labels = [*DIRECTED_LABELS, *vocabulary.directed_labels, *find_directed_labels(documents["train"])]

        def convert_rows(rows: Sequence[Example], max_characters: int) -> list[LabelledDocument]:
            own_rows = [row for row in rows if not row.is_derived]
            converted = convert_rows_to_documents(
                own_rows, vocabulary.labels, vocabulary.no_relation, vocabulary.directed_labels
            )
            return join_documents(
                self._add_predicted_names(subsample_texts(converted, max_characters)), self.config.seed
            )

        train = [*documents["train"], *convert_rows(train_rows, MAX_ROW_CHARACTERS), *self.pseudo_labelled]
        validation = documents["dev"] or convert_rows(validation_rows, MAX_VALIDATION_ROW_CHARACTERS)
        labels = list(dict.fromkeys([*row_labels, *list_relations(documents["train"])]))
        extraction = export_module.extraction = train_document_model(
            self.run,
            self.config,
            labels,
            directed_labels,
            train + self._convert_tagged_sentences(),
            validation,
            self.name_source,
        )

        summary: dict[str, Any] = {}
        if isinstance(self.name_source, PretrainedBert):
            summary["encoder"] = self.name_source.name
        min_probability = extraction.vocabulary.min_probability
        for split in ("dev", "test"):
            if documents[split]:
                annotations = predictor.annotate_texts([document.text for document in documents[split]])
                if split == "dev":
                    min_probability = select_min_probability(documents[split], annotations)
                summary[split] = compute_document_metrics(documents[split], annotations, min_probability)
                scores = "precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}".format_map(summary[split])
                log.info(f"Triples, {split}: {scores}")
        extraction.vocabulary = dataclasses.replace(extraction.vocabulary, min_probability=min_probability)
        return {"min_probability": min_probability, **summary}

    def _add_predicted_names(self, documents: list[LabelledDocument]) -> list[LabelledDocument]:
        """Rows label only some names, but in extraction the model sees all of them."""
        if not isinstance(self.name_source, NameTagger):
            return documents
        spans = predict_spans(
            [TaggedSentence(document.text, ()) for document in documents], self.name_source.find_names
        )
        return list(map(add_name_spans, documents, spans, strict=True))

    def _convert_tagged_sentences(self) -> list[LabelledDocument]:
        """With a pretrained encoder there is no separate tagger, so the document model learns from `--names`."""
        if not (self.ner_dataset and isinstance(self.name_source, PretrainedBert)):
            return []
        return [
            add_name_spans(LabelledDocument(sentence.text, (), (), unrelated_pairs=()), sentence.spans)
            for sentence in subsample_texts(self.ner_dataset.splits["train"], MAX_NER_CHARACTERS)
        ]
