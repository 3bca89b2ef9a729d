"""Pseudo-labels relation examples with a fine-tuned BERT teacher."""

import functools
from collections.abc import Sequence

import numpy as np

from pentad.distillation.pseudo_labelling import Distiller, PseudoLabels, Teacher
from pentad.metrics.classification import compute_top_margins
from pentad.runtime.time_budget import TimeBudget
from re_bgru_2att.config import TASK_NAME, RelationConfig, make_encoder_config
from re_bgru_2att.data.examples import Example
from re_bgru_2att.inference.export_module import RelationExportModule
from re_bgru_2att.preprocessing.batching import encode_in_chunks, to_input_tensors
from re_bgru_2att.preprocessing.preprocessor import Preprocessor
from re_bgru_2att.training.setup import build_trainer, find_example_errors


def generate_relation_pseudo_labels(
    distiller: Distiller,
    config: RelationConfig,
    train_examples: Sequence[Example],
    validation_examples: Sequence[Example],
    transfer_set: Sequence[Example],
    time_budget: TimeBudget,
) -> PseudoLabels[Example]:
    """Fine-tunes a teacher, and returns its logits, rounded to three decimals, as the targets.

    Args:
        distiller: The pretrained model and the run that stores its progress.
        config: The student's settings.
        train_examples: The teacher's training set.
        validation_examples: Its validation set.
        transfer_set: The examples to label. Those that cannot be preprocessed are skipped.
        time_budget: The time for the teacher and the student together.
    """

    def build_teacher() -> Teacher[Example]:
        teacher_config = make_encoder_config(config)
        trainer = build_trainer(
            teacher_config, train_examples, validation_examples, time_budget, pretrained=distiller.pretrained
        )

        @functools.cache
        def get_export_module() -> RelationExportModule:
            # It is built on first use, after the trainer has fitted the ensemble weights.
            return RelationExportModule(teacher_config, trainer.vocabulary, trainer.model, trainer.ngram_classifier)

        def predict_logits(examples: list[Example]) -> list[list[float]]:
            outputs = get_export_module().score(*to_input_tensors(examples), np.arange(len(examples), dtype=np.int32))
            return outputs["logits"].numpy().astype(float).round(3).tolist()

        def compute_margins(examples: Sequence[Example]) -> np.ndarray:
            assert trainer.ngram_classifier
            chunks = encode_in_chunks(Preprocessor(teacher_config, trainer.vocabulary.characters), examples)
            return compute_top_margins(np.concatenate([trainer.ngram_classifier(chunk) for chunk in chunks]))

        return Teacher(trainer, predict_logits, compute_margins)

    errors = find_example_errors(transfer_set, config)
    valid_examples = [example for example, error in zip(transfer_set, errors, strict=True) if not error]
    return distiller.generate_pseudo_labels(TASK_NAME, valid_examples, build_teacher, time_budget)
