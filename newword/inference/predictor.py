"""The predictor that `newword.load` and `newword.fit` return."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from newword.config import TASK_NAME, NewWordConfig
from newword.data.posts import WordSource, read_gold_words, read_words, stream_posts
from newword.data.time_period import DateLike, TimePeriod
from newword.features.corpus_statistics import analyze_corpus
from newword.inference.discovery import discover_words
from newword.inference.writers import check_output_paths, write_user_dictionary
from newword.metrics import LabelledCandidates
from newword.modeling.methods import DiscoveryMethod, create_untrained_method
from newword.modeling.ranker import Ranker
from pentad.artifacts.integrity import make_corrupt_file_error
from pentad.artifacts.run_directory import open_finished_run
from pentad.atomic_files import PathLike, read_json
from pentad.config import load_config
from pentad.console import log
from pentad.data.loading import get_source_basename
from pentad.errors import InputError, check_at_least_one
from pentad.runtime.dask_cluster import DaskCluster
from pentad.tables import Source, is_dataframe

MODEL_FILE = "model.json"


@dataclasses.dataclass(frozen=True)
class NewWordPredictor:
    """Discovers the new words of any text.

    Attributes:
        config: The settings.
        method: The ranker or the cascade.
        card: For a trained predictor, `card["scores"]` contains the metrics of each split. Otherwise it is empty.
    """

    config: NewWordConfig
    method: DiscoveryMethod
    card: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_run(cls, path: PathLike, config_path: PathLike | None, overrides: Mapping[str, Any]) -> Self:
        """Loads the run directory at `path`.

        The TOML file `config_path` and `overrides` override the run's settings, including tuned thresholds.

        Raises:
            InputError: If the run is unfinished or corrupt, or an override changes `method`.
        """
        run_directory = open_finished_run(path, TASK_NAME)
        model_path, metrics_path = run_directory.path / MODEL_FILE, run_directory.metrics_path
        try:
            stored_model = read_json(model_path)
            metrics = read_json(metrics_path) if metrics_path.exists() else {}
            settings, is_sample = run_directory.read_config(TASK_NAME)["settings"], stored_model["sample"]
            ranker = Ranker.from_json(stored_model["ranker"]) if settings["method"] == "ranker" else None
            tuned_settings = settings if ranker else settings | stored_model["cascade"]
        except OSError, ValueError, KeyError, TypeError, AttributeError:
            raise make_corrupt_file_error(model_path, "Train the model again.") from None
        # N-grams are counted with the `minimum_count` of training, even if the cascade was tuned to another one.
        config, tuned_config = (
            load_config(NewWordConfig, {"run": run_settings}, "run", config_path, overrides)
            for run_settings in (settings, tuned_settings)
        )
        if config.method != settings["method"]:
            raise InputError(f"{path} contains a {settings['method']}, so `method` cannot be set to {config.method!r}.")
        if is_sample:
            log.warning(f"{path} was trained on the built-in sample. Train on your own gold words, or use no model.")
        return cls(config, ranker or create_untrained_method(tuned_config), {"scores": metrics})

    def predict(
        self,
        *sources: Source,
        top: int | None = None,
        known: WordSource | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        dictionary: PathLike | None = None,
        report: PathLike | None = None,
        cluster: str | None = None,
        workers: int | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Discovers the new words of a text.

        Args:
            *sources: Paths, lists of strings or dicts, or DataFrames, which together form one corpus.
            top: The number of highest-scoring words to return, or None for all above the threshold.
            known: Words to exclude.
            since: Returns only the words that are new from this date on, relative to the earlier posts.
            until: Ignores the posts after this date.
            dictionary: A path to write a jieba user dictionary to.
            report: A path to write an HTML report to.
            cluster: The address of a Dask scheduler to count n-grams on.
            workers: The number of local Dask workers to start instead.
            columns: The column name to read for a field, such as `{"text": "body"}`.
            encoding: The encoding of the text files, or None to detect it.

        Returns:
            One row per word, in descending order of score: a DataFrame if a source is one, else a list of dicts.
        """
        check_at_least_one("--top", top)
        check_output_paths({"--dictionary": dictionary, "--report": report}, [*sources, known])
        period, known_words = TimePeriod.from_dates(since, until), read_words(known)
        dask_cluster = DaskCluster(cluster, workers)
        with analyze_corpus(stream_posts(sources, columns, encoding), self.config, period, dask_cluster) as statistics:
            result = discover_words(statistics, self.method, self.config, period, known_words, top)
        log.info(result.summary)
        if dictionary:
            write_user_dictionary(Path(dictionary), result.rows)
        if report:
            from newword.inference.report import write_discovery_report

            corpus_name = ", ".join(map(get_source_basename, sources))
            write_discovery_report(Path(report), corpus_name, result, self.config, period)
        if any(map(is_dataframe, sources)):
            import pandas

            return pandas.DataFrame(result.rows or {"word": [], "score": [], "count": []})
        return result.rows

    def evaluate(
        self,
        *sources: Source,
        gold: WordSource,
        neutral: WordSource | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Returns the precision, recall and F1 of the words that `predict` finds in `sources`.

        `gold` lists all new words of the text, and `neutral` those that count as neither correct nor incorrect.
        `columns` and `encoding` are as in `predict`.
        """
        gold_words, neutral_words = read_gold_words(gold), read_words(neutral)
        with analyze_corpus(stream_posts(sources, columns, encoding), self.config) as statistics:
            candidates = self.method.prepare_candidates(statistics, self.config)
            labelled = LabelledCandidates.from_words(statistics, candidates, gold_words, neutral_words)
        return labelled.compute_metrics(self.method.compute_scores(candidates) > self.method.score_threshold)
