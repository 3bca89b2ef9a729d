"""Writes a run's TensorBoard summaries."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams

from pentad.atomic_files import write_text
from pentad.tables.schema import format_cell


class SummaryWriter:
    """Writes TensorBoard events to `log_directory`, starting with `settings` as hyperparameters."""

    def __init__(self, log_directory: Path, settings: Mapping[str, Any]) -> None:
        self._log_directory = log_directory
        self._writer = tf.summary.create_file_writer(str(log_directory))
        with self._writer.as_default():
            hparams.hparams({name: "" if value is None else value for name, value in settings.items()})

    def write_epoch_metrics(self, metrics: Mapping[str, float], epoch: int) -> None:
        """Writes `metrics["loss"]` as `train/loss`, and each other metric as `dev/NAME`, at step `epoch`."""
        scalars = {f"{'train' if name == 'loss' else 'dev'}/{name}": value for name, value in metrics.items()}
        self.write_scalars(scalars, epoch)

    def write_scalars(self, scalars: Mapping[str, float], step: int) -> None:
        """Writes each of `scalars` under its key at `step`, and flushes."""
        with self._writer.as_default(step=step):
            for tag, value in scalars.items():
                tf.summary.scalar(tag, value)
        self._writer.flush()

    def write_table(self, tag: str, records: Sequence[Mapping[str, Any]], step: int) -> None:
        """Writes `records` as a text table under `tag` at `step`. The keys of the first record are the columns."""
        columns = list(records[0])
        cells = [columns, *([_escape_markdown(record.get(column)) for column in columns] for record in records)]
        with self._writer.as_default(step=step):
            tf.summary.text(tag, tf.constant(cells))

    def write_embeddings(self, name: str, tokens: Sequence[str], embeddings: np.ndarray) -> None:
        """Writes `(len(tokens), dim)` `embeddings` for the projector, with relative paths so that the run can move."""
        # The projector skips blank lines, which would misalign every later label.
        labels = "".join(f"{token.strip() or repr(token)}\n" for token in tokens)
        write_text(self._log_directory / f"{name}.tsv", labels)
        checkpoint = tf.train.Checkpoint(**{name: tf.Variable(embeddings)})
        checkpoint.write(str(self._log_directory / name))
        write_text(self._log_directory / "checkpoint", f'model_checkpoint_path: "{name}"\n')
        config = projector.ProjectorConfig()
        config.embeddings.add(tensor_name=f"{name}/.ATTRIBUTES/VARIABLE_VALUE", metadata_path=f"{name}.tsv")
        projector.visualize_embeddings(str(self._log_directory), config)

    def close(self) -> None:
        """Flushes and closes the event file."""
        self._writer.close()


def _escape_markdown(value: Any) -> bytes:
    """TensorBoard renders text as Markdown, in which user text could create a link or load an image."""
    escaped = re.sub(r"[!-/:-@\[-`{-~\n]", lambda match: f"&#{ord(match[0])};", format_cell(value))
    return escaped.encode(errors="replace")
