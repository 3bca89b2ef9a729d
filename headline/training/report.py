"""Builds the sections of a headline run's report."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from headline.config import UNLIMITED_WORD_BUDGET
from headline.data.examples import Article
from headline.inference.export_module import HeadlineExportModule
from headline.metrics import LEAD_WORD_COUNT, ROUGE_METRICS
from headline.model import call_model
from headline.training.losses import build_teacher_forcing_batch
from pentad.artifacts.history import History
from pentad.reporting.html_report import Section, build_training_section, format_scores_note
from pentad.reporting.plots import plot_heat_map
from pentad.tensor_ops import to_string_tensor

MAX_ATTENTION_MAPS = 4
MAX_PLOTTED_SOURCE_TOKENS = 50
_REPORTED_METRICS = ("count", *ROUGE_METRICS, "oov_rate", "review_rate", "words")


def plot_attention_maps(
    module: HeadlineExportModule, articles: Sequence[Article], headlines: Sequence[str]
) -> list[str]:
    """Returns SVG heat maps of the attention weights of `module` when it is forced to decode `headlines`.

    `headlines` has one entry per element of `articles`. Only the first `MAX_ATTENTION_MAPS` non-empty ones are plotted.
    """
    pairs = [(article.text, headline) for article, headline in zip(articles, headlines, strict=True) if headline]
    if not pairs:
        return []
    texts, plotted_headlines = zip(*pairs[:MAX_ATTENTION_MAPS], strict=True)
    tokenized, source = module.preprocess_texts(to_string_tensor(texts))
    headline_tokens = module.preprocessor.tokenize_titles(to_string_tensor(plotted_headlines))
    keys = headline_tokens.with_values(module.vocabulary.lookup_keys(headline_tokens.values)).to_tensor()
    word_budgets = tf.fill(keys.shape, UNLIMITED_WORD_BUDGET)
    batch = build_teacher_forcing_batch(module.config, module.vocabulary, source, keys, word_budgets)
    attention_weights = tf.nn.softmax(call_model(module.model, batch.inputs)["member_0"]["scores"]).numpy()
    source_tokens = tf.gather(tokenized.tokens, tokenized.source_indices)[:, :MAX_PLOTTED_SOURCE_TOKENS]
    row_labels, column_labels = _decode_rows(headline_tokens), _decode_rows(source_tokens)
    return [
        plot_heat_map(weights[: len(rows), : len(columns)], rows, columns)
        for weights, rows, columns in zip(attention_weights, row_labels, column_labels, strict=True)
    ]


def build_report_sections(
    history: History, metrics: Mapping[str, Any], samples: Sequence[Mapping[str, Any]], attention_maps: Sequence[str]
) -> list[Section]:
    """Returns the sections of the report.

    Args:
        history: The metrics of each epoch.
        metrics: The final metrics, by split.
        samples: The reference title and the result fields of some validation articles.
        attention_maps: SVG documents from `plot_attention_maps`.
    """
    score_rows = []
    for split, split_metrics in metrics.items():
        model_scores = {name: split_metrics[name] for name in _REPORTED_METRICS}
        score_rows.append({"split": split, **model_scores, "overlap": split_metrics["overlap"]["rows"]})
        score_rows.append({"split": f"{split}, first {LEAD_WORD_COUNT} words", **split_metrics["lead"]})
    scores_note = f"{format_scores_note(metrics)} Overlap is the fraction of rows that occur in the training data."
    attention_note = "Rows are the tokens of a headline, and columns are the first source tokens of its article."
    return [
        Section("Scores", scores_note, table=score_rows),
        build_training_section(history, *ROUGE_METRICS),
        Section("Headlines", "Generated for a sample of the validation set.", table=samples),
        Section("Attention", attention_note, plots=attention_maps),
    ]


def _decode_rows(tokens: tf.RaggedTensor) -> list[list[str]]:
    return [[token.decode() for token in row] for row in tokens.to_list()]
