"""A complete training run: training, evaluation, the SavedModel and the report."""

import random
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from headline.config import TASK_NAME, HeadlineConfig
from headline.data.examples import Article
from headline.inference.predictor import HeadlinePredictor
from headline.metrics import ROUGE_METRICS, compute_rouge
from headline.model import get_token_embeddings
from headline.preprocessing.preprocessor import Preprocessor
from headline.training.report import build_report_sections, plot_attention_maps
from headline.training.setup import compute_deduplication_keys, prepare_training, split_articles
from headline.training.trainer import HeadlineTrainer
from pentad.atomic_files import write_json
from pentad.data.dataset_splits import DatasetSplits, log_split_sizes
from pentad.data.overlap import measure_overlaps
from pentad.layers.fused_lstm import set_fused_lstm
from pentad.runtime.devices import is_gpu_device
from pentad.training.context import TrainingContext
from pentad.training.summary_writer import SummaryWriter
from pentad.training.training_run import TrainingRun

MAX_MONITORED_ARTICLES = 256
DISPLAYED_SAMPLE_COUNT = 12
# The time to generate one headline, relative to the time to train on one article.
RELATIVE_GENERATION_COST = 1.5


class SampleGenerationCallback:
    """After each epoch, generates headlines with `predictor` for a fixed sample of `validation_articles`.

    It writes the first `DISPLAYED_SAMPLE_COUNT` of them to `summary_writer`.

    Attributes:
        articles: The sample.
    """

    def __init__(
        self, predictor: HeadlinePredictor, validation_articles: Sequence[Article], summary_writer: SummaryWriter
    ) -> None:
        self._predictor, self._summary_writer = predictor, summary_writer
        sample_size = min(len(validation_articles), MAX_MONITORED_ARTICLES)
        self.articles = random.Random(0).sample(validation_articles, sample_size)

    def __call__(self, epoch: int) -> dict[str, float]:
        """Writes the summary for `epoch`, and returns the ROUGE F1 scores on `articles`."""
        samples = self.generate_samples(MAX_MONITORED_ARTICLES)
        self._summary_writer.write_table("dev/headlines", samples[:DISPLAYED_SAMPLE_COUNT], epoch)
        scores = compute_rouge([sample["title"] for sample in samples], [sample["headline"] for sample in samples])
        return {name: scores[name] for name in ROUGE_METRICS}

    def generate_samples(self, count: int) -> list[dict[str, Any]]:
        """Returns the reference `title` and the result fields of the first `count` of `articles`."""
        predictions = self._predictor.generate_headlines(self.articles[:count])
        return [{"title": article.title, **result} for article, result in predictions]


def run_pipeline(splits: DatasetSplits[Article], config: HeadlineConfig, context: TrainingContext) -> HeadlinePredictor:
    """Trains a model with `config` on `splits`, writes the run directory of `context`, and returns the predictor."""
    metadata = splits.build_metadata(TASK_NAME, labels=[])
    with tf.device(context.device):
        preprocessor = Preprocessor(config)
        train_articles, validation_articles = split_articles(splits, config, preprocessor)
    articles_by_split = {**splits.examples, "train": train_articles, "dev": validation_articles}
    log_split_sizes(articles_by_split)
    keys_by_split = {
        split: compute_deduplication_keys(preprocessor, articles) for split, articles in articles_by_split.items()
    }
    overlaps = measure_overlaps(splits, keys_by_split)
    evaluated_articles = {split: articles_by_split[split] for split in overlaps}

    with TrainingRun(context, config, splits.describe_data()) as run:
        module, train_examples, validation_examples = prepare_training(
            config, preprocessor, train_articles, validation_articles
        )
        model, vocabulary = module.model, module.vocabulary
        predictor = HeadlinePredictor(module, metadata, run.device)
        # Trace generation with the fused op. If a GPU is visible, Keras's LSTM traces to cuDNN, which needs a GPU.
        set_fused_lstm(model, True)
        module.signatures["candidates"].get_concrete_function()
        set_fused_lstm(model, not is_gpu_device(run.device) or config.recurrent_dropout > 0)

        callback = SampleGenerationCallback(predictor, validation_articles, run.summary_writer)
        trainer = HeadlineTrainer(config, model, vocabulary, train_examples, validation_examples, callback)
        final_headline_count = sum(map(len, evaluated_articles.values())) + len(callback.articles)
        history = run.train_model(
            trainer,
            patience=config.patience,
            finalization_epochs=RELATIVE_GENERATION_COST * final_headline_count / len(train_articles),
        )
        embeddings = get_token_embeddings(model)[0].numpy()
        run.summary_writer.write_embeddings("tokens", vocabulary.decode_spellings(), embeddings)

        run.evaluate_splits(predictor.evaluate_articles, evaluated_articles, overlaps)
        metadata["scores"] = run.select_metrics(ROUGE_METRICS)
        run.save_model(model, module, metadata)
        write_json(run.directory.vocabulary_path, vocabulary.to_json())

        samples = callback.generate_samples(DISPLAYED_SAMPLE_COUNT)
        headlines = [sample["headline"] for sample in samples]
        attention_maps = plot_attention_maps(module, callback.articles[:DISPLAYED_SAMPLE_COUNT], headlines)
        run.finish_run("Headlines", metadata, build_report_sections(history, run.metrics, samples, attention_maps))
    return predictor
