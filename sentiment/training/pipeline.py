"""The training pipeline: prepares the data, trains, evaluates, and writes the run directory."""

import tensorflow as tf

from pentad.artifacts.run_directory import RunDirectory
from pentad.atomic_files import PathLike, atomic_path, write_json
from pentad.console import log
from pentad.data.dataset_splits import DatasetSplits, log_split_sizes
from pentad.data.filtering import exclude_held_out_texts
from pentad.data.overlap import measure_overlaps
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.distillation.pseudo_labelling import Distiller, PseudoLabels
from pentad.layers.bert_encoder import merge_adapters
from pentad.layers.fused_lstm import set_fused_lstm
from pentad.runtime.devices import is_gpu_device
from pentad.training.context import TrainingContext
from pentad.training.training_run import TrainingRun
from sentiment.aspects.model import TAGGER_FILE
from sentiment.config import TASK_NAME, SentimentConfig, read_stored_config
from sentiment.data.aspects import ASPECTS_SPLIT
from sentiment.data.examples import Post
from sentiment.inference.export_module import SentimentExportModule
from sentiment.inference.predictor import SentimentPredictor
from sentiment.model import get_embedding_matrix
from sentiment.modeling.ngram_classifier import NGRAMS_FILE
from sentiment.preprocessing.tokenizer import Tokenizer
from sentiment.training.base_run import BaseRun
from sentiment.training.distillation import generate_pseudo_labels
from sentiment.training.fine_tuning import FineTuner
from sentiment.training.report import build_report_sections, explain_examples
from sentiment.training.setup import (
    build_trainer,
    compute_deduplication_keys,
    find_labels,
    fit_ngrams,
    prepare_train_validation,
)
from sentiment.training.tagger_stage import train_tagger

SUMMARY_METRICS = ("accuracy", "macro_f1", "calibration_error")
# The approximate cost of refitting the n-gram model and evaluating every split, in training epochs.
FINALIZATION_EPOCHS = 1.5
CLASSIFIER_TIME_FRACTION = 0.8  # The rest of a time limit is for the tagger of opinion targets.


def run_pipeline(
    splits: DatasetSplits[Post],
    config: SentimentConfig,
    context: TrainingContext,
    teacher: PathLike | None = None,
    base_run: BaseRun | None = None,
) -> SentimentPredictor:
    """Trains or resumes a model, and writes its run directory.

    Args:
        splits: The data set.
        config: The run's settings.
        context: The run directory, time budget and devices.
        teacher: The BERT to distil or, with `config.encoder`, to fine-tune as the model; or None.
        base_run: The run to fine-tune, or None.

    Returns:
        The trained model.
    """
    if context.resume and context.run_directory.config_path.exists():
        config = _restore_tokenization(config, context.run_directory)
    with tf.device(context.device):
        tokenizer = Tokenizer(config)
        training_posts, validation_posts = prepare_train_validation(splits, config, tokenizer)
        fine_tuner = FineTuner(base_run, config, tokenizer, training_posts) if base_run else None
    posts_by_split = {**splits.examples, "train": training_posts, "dev": validation_posts}
    test_posts, unlabelled_posts = posts_by_split.get("test", []), posts_by_split.get("unlabelled", [])
    aspect_posts = posts_by_split.get(ASPECTS_SPLIT, [])
    log_split_sizes(posts_by_split)
    keys_by_split = {
        split: compute_deduplication_keys(tokenizer.tokenize_posts(posts))
        for split, posts in posts_by_split.items()
        if split in ("train", "dev", "test")
    }
    overlaps = measure_overlaps(splits, keys_by_split)

    labels = fine_tuner.labels if fine_tuner else find_labels(training_posts)
    metadata = splits.build_metadata(TASK_NAME, labels, sample_order=config.sample_order)
    pretrained = None if teacher is None else PretrainedBert(teacher, config)
    initial_model = pretrained or base_run
    weights_description = initial_model.describe_weights() if initial_model else {}
    with TrainingRun(context, config, splits.describe_data(**config.file_paths) | weights_description) as run:
        has_checkpoint = run.directory.checkpoint_path.exists()
        distiller = Distiller(pretrained, run) if pretrained else None
        pseudo_labels: PseudoLabels[Post] = PseudoLabels()
        if distiller and not config.encoder:
            transfer_posts = exclude_held_out_texts(unlabelled_posts, validation_posts, test_posts)
            pseudo_labels = generate_pseudo_labels(
                distiller, config, training_posts, validation_posts, transfer_posts, run.time_budget
            )

        if fine_tuner:
            trainer, ngram_parameters = fine_tuner.build_trainer(validation_posts, [*unlabelled_posts, *aspect_posts])
        else:
            trainer, ngram_parameters = build_trainer(
                config,
                tokenizer,
                training_posts,
                validation_posts,
                [*unlabelled_posts, *aspect_posts],
                run.time_budget,
                has_checkpoint=has_checkpoint,
                pretrained=pretrained if config.encoder else None,
                pseudo_labels=pseudo_labels,
            )
        model, vocabulary = trainer.ensemble.model, trainer.ensemble.vocabulary
        set_fused_lstm(model, not is_gpu_device(run.device))
        finalization_epochs = FINALIZATION_EPOCHS
        if config.encoder:
            evaluated_row_count = 3 * len(validation_posts) + len(test_posts)
            finalization_epochs = evaluated_row_count / len(training_posts) / 2
        history = run.train_model(
            trainer,
            patience=config.patience,
            finalization_epochs=finalization_epochs,
            time_budget=run.time_budget.allocate_fraction(CLASSIFIER_TIME_FRACTION) if aspect_posts else None,
        )
        merge_adapters(model)
        trainer.compute_validation_metrics()  # Fits the ensemble weights to the restored model weights.

        base_tagger = fine_tuner.tagger if fine_tuner else None
        tagger, tagger_metrics = train_tagger(run, config, aspect_posts, tokenizer, trainer.ensemble, base_tagger)
        metadata |= {"aspects": True} if tagger else {}

        export_module = SentimentExportModule(tokenizer, trainer.ensemble, labels, trainer.ensemble_weights, tagger)
        predictor = SentimentPredictor(export_module, metadata, run.device)
        run.evaluate_splits(predictor.evaluate_posts, {"dev": validation_posts}, overlaps)
        examples = explain_examples(predictor, validation_posts)
        run.summary_writer.write_table("dev/predictions", [example.record for example in examples], history.best_epoch)
        run.summary_writer.write_embeddings("tokens", vocabulary.tokens, get_embedding_matrix(model).numpy())

        if ngram_parameters and "dev" not in splits.examples and training_posts != validation_posts:
            log.info("Refitting the n-gram model on the training and validation rows.")
            labelled_posts = [*training_posts, *validation_posts]
            if fine_tuner:
                ngram_parameters = fine_tuner.fit_ngrams(labelled_posts)
            else:
                ngram_parameters = fit_ngrams(labelled_posts, labels, pseudo_labels, tokenizer, config)
            ensemble = trainer.ensemble.replace_ngrams(ngram_parameters)
            export_module = SentimentExportModule(tokenizer, ensemble, labels, trainer.ensemble_weights, tagger)
            predictor = SentimentPredictor(export_module, metadata, run.device)
            run.metrics["dev"]["refitted"] = True
        if "test" in posts_by_split:
            run.evaluate_splits(predictor.evaluate_posts, {"test": test_posts}, overlaps)
        metadata["scores"] = run.select_metrics(SUMMARY_METRICS)
        sections = build_report_sections(history, run.metrics, examples)
        run.metrics |= tagger_metrics
        if distiller:
            teacher_summary = distiller.describe_teacher(pseudo_labels)
            metadata |= teacher_summary
            run.metrics |= teacher_summary

        run.save_model(model, export_module, metadata)
        # `amounts` is the stored key of the ensemble weights.
        stored_vocabulary = {"labels": labels, "amounts": trainer.ensemble_weights, "tokens": vocabulary.tokens}
        stored_vocabulary["subclass_counts"] = trainer.ensemble.subclass_counts
        write_json(run.directory.vocabulary_path, stored_vocabulary)
        if tagger:
            with atomic_path(run.directory.path / TAGGER_FILE) as temporary_path:
                tagger.model.save(temporary_path)
        if ngram_parameters:
            ngram_parameters.save(run.directory.path / NGRAMS_FILE)
        run.finish_run("Sentiment", metadata, sections)
    return predictor


def _restore_tokenization(config: SentimentConfig, run_directory: RunDirectory) -> SentimentConfig:
    """Returns `config` with the `ignore_formatting` of the run that is resumed, unless `config` sets it explicitly."""
    if "ignore_formatting" in config.model_fields_set:
        return config
    return config.model_copy(update={"ignore_formatting": read_stored_config(run_directory).ignore_formatting})
