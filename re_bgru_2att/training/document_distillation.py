"""Pseudo-labels documents with the `extract` function of a trained run."""

import dataclasses
from collections.abc import Callable

from pentad.artifacts.run_directory import RunDirectory
from pentad.console import log
from pentad.data.dataset_splits import DatasetSplits
from pentad.data.filtering import exclude_held_out_texts
from pentad.runtime.devices import is_gpu_device
from pentad.training.context import TrainingContext
from re_bgru_2att.config import ACCURATE_RECIPE, RelationConfig, resolve_config
from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL, LabelledDocument, Triple
from re_bgru_2att.extraction.metrics import Annotation
from re_bgru_2att.inference.predictor import RelationPredictor
from re_bgru_2att.task import TASK_SPEC
from re_bgru_2att.training.teachers import Teachers

TEACHER_DIRECTORY, TEACHER_TIME_FRACTION = "teacher", 0.6
# A less probable triple is optional, so that the student learns nothing from the teacher's doubtful predictions.
MIN_CONFIDENT_PROBABILITY = 0.55
MIN_OPTIONAL_PROBABILITY = 0.2


def label_unlabelled_documents(
    splits: DatasetSplits[Example],
    config: RelationConfig,
    context: TrainingContext,
    teachers: Teachers,
    train_teacher: Callable[[DatasetSplits[Example], RelationConfig, TrainingContext], RelationPredictor],
) -> list[LabelledDocument]:
    """Returns the `unlabelled` texts with the people and the relations that the teacher run finds in each.

    Args:
        splits: The data of the student, and of a teacher that has to be trained.
        config: The student's settings.
        context: The student's context. A new teacher is trained in its subdirectory `TEACHER_DIRECTORY`.
        teachers: The teachers. The result is empty unless `teachers.labels_documents`.
        train_teacher: Trains or resumes a run.
    """
    if not teachers.labels_documents:
        return []
    teacher_directory = RunDirectory(context.run_directory.path / TEACHER_DIRECTORY)
    if teachers.trains_run and not teacher_directory.metrics_path.exists():
        log.info(f"Training the teacher in {teacher_directory.path}.")
        time_budget = context.time_budget.allocate_fraction(TEACHER_TIME_FRACTION)
        teacher_context = dataclasses.replace(context, run_directory=teacher_directory, time_budget=time_budget)
        train_teacher(splits, resolve_config(ACCURATE_RECIPE, None, {"seed": config.seed}), teacher_context)
    teacher = TASK_SPEC.load_predictor(
        teachers.run or teacher_directory.path, "gpu" if is_gpu_device(context.device) else "cpu"
    )
    held_out = (splits.examples.get(split, []) for split in ("dev", "test"))
    texts = [example.text for example in exclude_held_out_texts(splits.examples["unlabelled"], *held_out)]
    texts = [text for text in dict.fromkeys(texts) if text.strip()]
    log.info(f"The teacher is labelling {len(texts):,} documents.")
    return list(map(_convert_annotation, texts, teacher.annotate_texts(texts), strict=True))


def _convert_annotation(text: str, annotation: Annotation) -> LabelledDocument:
    confident: list[Triple] = []
    optional: list[Triple] = []
    for prediction in annotation.triples:
        if prediction["predicted"] != ALIAS_LABEL and prediction["probability"] >= MIN_OPTIONAL_PROBABILITY:
            head, tail = (annotation.names.index(prediction[end]) for end in ("head", "tail"))
            triples = confident if prediction["probability"] >= MIN_CONFIDENT_PROBABILITY else optional
            triples.append(Triple(head, tail, prediction["predicted"], prediction["word"], prediction["directed"]))
    return LabelledDocument(text, tuple(annotation.mentions), tuple(confident), tuple(optional))
