"""A complete training run: the name tagger, distillation, the pair classifier, the document model and the export."""

import functools
from collections.abc import Mapping
from typing import Any

from pentad.data.dataset_splits import DatasetSplits
from pentad.data.filtering import exclude_held_out_texts
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.distillation.pseudo_labelling import Distiller, PseudoLabels
from pentad.training.context import TrainingContext
from pentad.training.training_run import TrainingRun
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.examples import Example
from re_bgru_2att.inference.export_module import RelationExportModule
from re_bgru_2att.inference.predictor import RelationPredictor
from re_bgru_2att.modeling.ngram_classifier import NGRAMS_FILE
from re_bgru_2att.ner.loading import NerDataset
from re_bgru_2att.ner.pipeline import train_tagger
from re_bgru_2att.training.distillation import generate_relation_pseudo_labels
from re_bgru_2att.training.document_data import add_tagged_documents, prepare_training_data
from re_bgru_2att.training.document_distillation import label_unlabelled_documents
from re_bgru_2att.training.extraction_stage import ExtractionStage
from re_bgru_2att.training.pair_classifier import split_rows, train_pair_classifier
from re_bgru_2att.training.report import build_report_sections
from re_bgru_2att.training.setup import build_trainer
from re_bgru_2att.training.teachers import Teachers
from re_bgru_2att.training.transfer_set import build_transfer_set, prepare_unlabelled_examples

# The pair classifier's fraction of the remaining time budget, if the document model is trained after it.
TIME_FRACTION_WITH_ROWS, TIME_FRACTION_WITH_DOCUMENTS = 0.7, 0.1
SUMMARY_METRICS = ("accuracy", "micro_f1", "macro_f1")


def run_pipeline(
    splits: DatasetSplits[Example],
    config: RelationConfig,
    context: TrainingContext,
    ner_dataset: NerDataset | None = None,
    teachers: Teachers = Teachers(),  # noqa: B008 - It is immutable.
) -> RelationPredictor:
    """Trains a model, writes its run directory, and returns it.

    Args:
        splits: The relation data.
        config: The settings.
        context: The run directory, time budget and devices.
        ner_dataset: Additional tagged sentences for the name tagger, or None.
        teachers: The models to distil. With `config.encoder`, the BERT is fine-tuned as the pair classifier.
    """
    data = prepare_training_data(splits, config)
    rows = split_rows(data.row_splits, config)
    train_examples, validation_examples = rows.train, rows.held_out["dev"]
    unlabelled = prepare_unlabelled_examples(splits.examples.get("unlabelled", []) if teachers.bert else [], config)
    unlabelled = exclude_held_out_texts(unlabelled, *rows.held_out.values())

    data_description = splits.describe_data(vectors=config.vectors)
    pretrained = None if teachers.bert is None else PretrainedBert(teachers.bert, config)
    document_encoder = PretrainedBert(config.document_encoder, config) if config.document_encoder else None
    if document_encoder:
        data_description["document_encoder"] = document_encoder.describe_weights()["teacher"]
    data_description |= ner_dataset.describe_inputs() if ner_dataset else {}
    data_description |= pretrained.describe_weights() if pretrained else {}
    with TrainingRun(context, config, data_description) as run:
        time_budget = run.time_budget
        distiller = Distiller(pretrained, run) if pretrained else None
        pretrained_encoder = pretrained if config.encoder else None
        make_trainer = functools.partial(
            build_trainer, config, train_examples, validation_examples, time_budget, pretrained=pretrained_encoder
        )
        is_new_run, setup_start_seconds = not run.directory.checkpoint_path.exists(), time_budget.elapsed_seconds
        # Distillation replaces this trainer, but building it rejects invalid labels or embeddings early.
        trainer = make_trainer(train_embeddings=is_new_run and not distiller)
        setup_seconds = time_budget.elapsed_seconds - setup_start_seconds

        pseudo_documents = label_unlabelled_documents(splits, config, context, teachers, run_pipeline)
        tagger_result = None
        if not document_encoder:
            tagged_documents = [*data.documents["train"], *data.generated, *pseudo_documents]
            tagger_dataset = add_tagged_documents(ner_dataset, tagged_documents, data.documents["dev"])
            tagger_result = train_tagger(
                run, config, tagger_dataset, train_examples, validation_examples, distiller, unlabelled
            )
        tagger = tagger_result.tagger if tagger_result else None
        name_source = document_encoder or tagger
        if name_source:
            time_budget = time_budget.allocate_fraction(
                TIME_FRACTION_WITH_DOCUMENTS if data.documents["train"] else TIME_FRACTION_WITH_ROWS
            )
        pseudo_labels: PseudoLabels[Example] = PseudoLabels()
        if distiller and not pretrained_encoder:
            transfer_set = build_transfer_set(train_examples, unlabelled, tagger, config.seed)
            pseudo_labels = generate_relation_pseudo_labels(
                distiller, config, train_examples, validation_examples, transfer_set, time_budget
            )
            trainer = make_trainer(train_embeddings=is_new_run, pseudo_labels=pseudo_labels)

        # With a teacher, a refit is expensive, and the validation rows are few compared with the pseudo-labels.
        classifier = train_pair_classifier(run, trainer, rows, time_budget, None if distiller else setup_seconds)
        export_module, predictor = classifier.export_module, classifier.predictor
        extraction_summary: dict[str, Any] = {}
        if name_source:
            stage = ExtractionStage(run, config, data, name_source, ner_dataset, pseudo_documents)
            extraction_summary["names"] = tagger_result.metrics if tagger_result else {}
            extraction_summary["extraction"] = stage.add_extraction(
                export_module, predictor, train_examples, validation_examples
            )
        teacher_summary = distiller.describe_teacher(pseudo_labels) if distiller else {}
        predictor.card = {**predictor.card, "scores": _summarize_metrics(run), **extraction_summary, **teacher_summary}
        _save_artifacts(run, export_module, predictor.card)
        sections = build_report_sections(predictor.card, classifier.history, run.metrics, classifier.samples)
        run.metrics |= teacher_summary | extraction_summary
        run.finish_run("Relations", predictor.card, sections)
    return predictor


def _summarize_metrics(run: TrainingRun) -> dict[str, dict[str, Any]]:
    return {
        split: {**metrics, "bag_micro_f1": run.metrics[split]["bags"]["micro_f1"]}
        for split, metrics in run.select_metrics(SUMMARY_METRICS).items()
    }


def _save_artifacts(run: TrainingRun, export_module: RelationExportModule, metadata: Mapping[str, Any]) -> None:
    run.save_model(export_module.model, export_module, metadata)
    export_module.vocabulary.save(run.directory.vocabulary_path)
    if export_module.ngram_classifier is not None:
        export_module.ngram_classifier.save(run.directory.path / NGRAMS_FILE)
    if export_module.extraction:
        export_module.extraction.save_files(run.directory.path)
