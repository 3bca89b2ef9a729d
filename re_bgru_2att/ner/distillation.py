"""Fine-tunes a BERT teacher for NER, and pseudo-labels sentences with it."""

import functools
from collections.abc import Sequence

import keras
import numpy as np

from pentad.distillation.pseudo_labelling import Distiller, PseudoLabels, Teacher
from pentad.runtime.time_budget import TimeBudget
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.ner.conll import TaggedSentence, subsample_texts
from re_bgru_2att.ner.gazetteer import EMPTY_GAZETTEER, Gazetteer
from re_bgru_2att.ner.metrics import predict_spans
from re_bgru_2att.ner.model import build_teacher_model
from re_bgru_2att.ner.preprocessor import MAX_VOCABULARY_SIZE, TaggerPreprocessor
from re_bgru_2att.ner.tag_ids import RESERVED_TOKENS
from re_bgru_2att.ner.tagger import NameTagger
from re_bgru_2att.ner.trainer import TaggerTrainer, TrainingSchedule

# The size of the teacher's training set if all sentences are partially annotated, and if any is completely annotated.
TEACHER_CHARACTERS_PARTIAL, TEACHER_CHARACTERS_COMPLETE = 50_000, 300_000
TEACHER_VALIDATION_CHARACTERS = 5_000
TEACHER_BATCH_LENGTH = 384
TEACHER_EPOCH_RANGE = (1, 5)
# This teacher's fraction of the `teacher_characters` limit.
TRANSFER_CHARACTER_FRACTION = 0.2
# Every name that the teacher misses becomes a false negative in the student's training set.
MIN_TEACHER_RECALL = 0.7


def generate_ner_pseudo_labels(
    distiller: Distiller,
    config: RelationConfig,
    gazetteer: Gazetteer,
    training_sentences: Sequence[TaggedSentence],
    validation_sentences: Sequence[TaggedSentence],
    transfer_sentences: Sequence[TaggedSentence],
    time_budget: TimeBudget,
) -> PseudoLabels[TaggedSentence]:
    """Fine-tunes the NER teacher and labels the transfer set with it.

    Args:
        distiller: Holds the pretrained weights and checkpoints both stages.
        config: The run's settings.
        gazetteer: The source of the teacher's word features.
        training_sentences: The sentences to fine-tune on, which are subsampled.
        validation_sentences: The sentences on which the teacher must reach `MIN_TEACHER_RECALL`.
        transfer_sentences: The sentences to label.
        time_budget: The time for the teacher and the student together.

    Returns:
        The labelled sentences. Each target is a list of `(start, end)` spans.
    """

    def build_teacher() -> Teacher[TaggedSentence]:
        keras.utils.set_random_seed(config.seed)
        pretrained = distiller.pretrained
        has_complete_annotation = any(sentence.is_complete for sentence in training_sentences)
        max_characters = TEACHER_CHARACTERS_COMPLETE if has_complete_annotation else TEACHER_CHARACTERS_PARTIAL
        characters = pretrained.characters[: MAX_VOCABULARY_SIZE - len(RESERVED_TOKENS)]
        model = build_teacher_model(
            pretrained.build_encoder(), pretrained.compute_token_embeddings([""] * len(RESERVED_TOKENS) + characters)
        )
        tagger = NameTagger(TaggerPreprocessor.from_gazetteer([*RESERVED_TOKENS, *characters], gazetteer), model)
        schedule = TrainingSchedule(
            epoch_count=config.teacher_epochs,
            total_characters=max_characters,
            epoch_range=TEACHER_EPOCH_RANGE,
            learning_rate=config.teacher_learning_rate,
            batch_length=TEACHER_BATCH_LENGTH,
        )
        trainer = TaggerTrainer(
            schedule,
            config.seed,
            tagger,
            # A pretrained encoder recognizes locations and rare words without synthetic sentences.
            EMPTY_GAZETTEER,
            subsample_texts(training_sentences, max_characters),
            subsample_texts(validation_sentences, TEACHER_VALIDATION_CHARACTERS),
        )
        return Teacher(
            trainer,
            predict_targets=functools.partial(predict_spans, find_names=trainer.find_names),
            compute_margins=lambda sentences: np.zeros(len(sentences)),
            meets_quality_threshold=lambda metrics: metrics["recall"] >= MIN_TEACHER_RECALL,
        )

    return distiller.generate_pseudo_labels(
        "names", transfer_sentences, build_teacher, time_budget, TRANSFER_CHARACTER_FRACTION
    )
