"""Trains the name tagger as a stage of a relation training run."""

import dataclasses
import zlib
from collections.abc import Sequence

import keras

from pentad.console import log
from pentad.distillation.pseudo_labelling import Distiller
from pentad.text.normalization import build_simplification_table
from pentad.training.training_run import TrainingRun
from re_bgru_2att.config import TASK_NAME, RelationConfig
from re_bgru_2att.data.examples import Example
from re_bgru_2att.ner.conll import TaggedSentence, count_characters, subsample_texts, tag_relation_examples
from re_bgru_2att.ner.distillation import generate_ner_pseudo_labels
from re_bgru_2att.ner.gazetteer import EMPTY_GAZETTEER, Gazetteer, load_jieba_gazetteer
from re_bgru_2att.ner.loading import NerDataset
from re_bgru_2att.ner.metrics import compute_ner_metrics
from re_bgru_2att.ner.model import CHARACTER_FEATURES_LAYER, build_tagger_model
from re_bgru_2att.ner.preprocessor import MAX_VOCABULARY_SIZE, TaggerPreprocessor
from re_bgru_2att.ner.tag_ids import RESERVED_TOKENS
from re_bgru_2att.ner.tagger import NameTagger
from re_bgru_2att.ner.trainer import TaggerTrainer, TrainingSchedule
from re_bgru_2att.preprocessing.character_table import select_frequent_characters

# The tagger's fraction of the remaining time budget.
TIME_FRACTION_WITHOUT_NER_DATASET, TIME_FRACTION_WITH_NER_DATASET = 0.15, 0.4
# Relation examples annotate few of their names, so more of their text costs time for little gain.
MAX_RELATION_CHARACTERS = 200_000
MAX_OVERSAMPLING_FACTOR = 3
MIN_CHARACTER_COUNT = 2
# If the NER data set has no `dev` split, one of this many hash buckets of `train` becomes the validation set.
VALIDATION_BUCKET_COUNT = 20
MIN_VALIDATION_SPANS = 20


@dataclasses.dataclass(frozen=True)
class TaggerTrainingResult:
    """A trained tagger.

    Attributes:
        tagger: The tagger, with the weights of its best epoch.
        metrics: Its metrics by split: `rows` for the relation validation set, and any `dev` and `test` split of the
            NER data set.
    """

    tagger: NameTagger
    metrics: dict[str, dict[str, float]]


def train_tagger(
    run: TrainingRun,
    config: RelationConfig,
    ner_dataset: NerDataset | None,
    training_examples: Sequence[Example],
    validation_examples: Sequence[Example],
    distiller: Distiller | None,
    unlabelled_examples: Sequence[Example],
) -> TaggerTrainingResult | None:
    """Trains or resumes the `names` stage of a run.

    Args:
        run: The active training run.
        config: Its settings.
        ner_dataset: The completely annotated sentences of `--names`, or None.
        training_examples: The relation training set, whose heads and tails are a partial annotation.
        validation_examples: The relation validation set.
        distiller: Provides a teacher whose pseudo-labels are added to the training set, or None.
        unlabelled_examples: Additional texts for the teacher to label.

    Returns:
        The tagger and its metrics, or None if `config.name_epochs` is 0.
    """
    if config.name_epochs == 0:
        return None
    time_fraction = TIME_FRACTION_WITH_NER_DATASET if ner_dataset else TIME_FRACTION_WITHOUT_NER_DATASET
    time_budget = run.time_budget.allocate_fraction(time_fraction)
    relation_sentences = tag_relation_examples(training_examples)
    training_sentences = subsample_texts(relation_sentences, MAX_RELATION_CHARACTERS)
    evaluation_splits = {"rows": tag_relation_examples(validation_examples)}
    if ner_dataset:
        ner_splits = _add_validation_split(ner_dataset.splits)
        # The relation texts are in-domain, so they are oversampled to keep a large NER data set from dominating.
        size_ratio = count_characters(ner_splits["train"]) / count_characters(training_sentences)
        training_sentences *= min(max(round(size_ratio / 4), 1), MAX_OVERSAMPLING_FACTOR)
        training_sentences += ner_splits.pop("train")
        evaluation_splits |= ner_splits

    gazetteer = load_jieba_gazetteer() if config.name_lexicon else EMPTY_GAZETTEER
    validation_sentences = evaluation_splits.get("dev", evaluation_splits["rows"])
    if distiller:
        transfer_sentences = [*relation_sentences, *tag_relation_examples(unlabelled_examples)]
        pseudo_labels = generate_ner_pseudo_labels(
            distiller, config, gazetteer, training_sentences, validation_sentences, transfer_sentences, time_budget
        )
        training_sentences += map(
            TaggedSentence.merge_spans, pseudo_labels.examples, pseudo_labels.targets, strict=True
        )

    log.info("Training the name tagger.")
    keras.utils.set_random_seed(config.seed)
    tagger = _build_tagger(config, training_sentences, gazetteer)
    trainer = TaggerTrainer(
        TrainingSchedule(config.name_epochs), config.seed, tagger, gazetteer, training_sentences, validation_sentences
    )
    # This tagger generates the relation teacher's transfer set, which must not change once labelling has started.
    is_frozen = distiller is not None and distiller.has_started_labelling(TASK_NAME)
    run.train_model(trainer, stage="names", time_budget=time_budget, restore_only=is_frozen)
    metrics = {
        split: compute_ner_metrics(sentences, trainer.find_names) for split, sentences in evaluation_splits.items()
    }
    for split, split_metrics in metrics.items():
        summary = "precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}".format_map(split_metrics)
        log.info(f"Names, {split}: {summary}")
    return TaggerTrainingResult(tagger, metrics)


def _add_validation_split(splits: dict[str, list[TaggedSentence]]) -> dict[str, list[TaggedSentence]]:
    """Returns a copy of `splits`, with `dev` split from `train` if it is missing and `train` is large enough.

    Sentences are assigned by a hash of their text, so that duplicates are in the same split.
    """
    if "dev" in splits:
        return dict(splits)
    training_sentences, validation_sentences = [], []
    for sentence in splits["train"]:
        if zlib.crc32(sentence.text.encode()) % VALIDATION_BUCKET_COUNT == 0:
            validation_sentences.append(sentence)
        else:
            training_sentences.append(sentence)
    if not training_sentences or sum(len(sentence.spans) for sentence in validation_sentences) < MIN_VALIDATION_SPANS:
        return dict(splits)
    return {**splits, "train": training_sentences, "dev": validation_sentences}


def _build_tagger(config: RelationConfig, sentences: Sequence[TaggedSentence], gazetteer: Gazetteer) -> NameTagger:
    text = "".join([*(sentence.text for sentence in sentences), *gazetteer.words])
    frequent_characters = select_frequent_characters(
        [text.translate(build_simplification_table())], MIN_CHARACTER_COUNT
    )
    characters = [*RESERVED_TOKENS, *frequent_characters][:MAX_VOCABULARY_SIZE]
    model = build_tagger_model(config, len(characters))
    model.get_layer(CHARACTER_FEATURES_LAYER).embeddings.assign(gazetteer.compute_character_features(characters))
    return NameTagger(TaggerPreprocessor.from_gazetteer(characters, gazetteer), model)
