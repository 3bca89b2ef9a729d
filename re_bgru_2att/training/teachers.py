"""Resolves and validates `--teacher`, without importing TensorFlow."""

import dataclasses
from pathlib import Path

from pentad.artifacts.loading import find_saved_model, is_stored_model
from pentad.atomic_files import PathLike
from pentad.data.dataset_splits import DatasetSplits
from pentad.distillation.config import check_pretrained_source, check_teacher
from pentad.errors import InputError
from re_bgru_2att.config import FAST_RECIPE, TASK_NAME, RelationConfig
from re_bgru_2att.data.examples import Example


@dataclasses.dataclass(frozen=True)
class Teachers:
    """The models that a run distils.

    Attributes:
        bert: A BERT to fine-tune for the pair classifier and the name tagger, or None.
        run: A relation run or export that labels the unlabelled documents, or None.
        trains_run: Whether the accurate recipe is trained first, to label them.
    """

    bert: PathLike | None = None
    run: PathLike | None = None
    trains_run: bool = False

    @property
    def labels_documents(self) -> bool:
        return self.run is not None or self.trains_run

    @property
    def has_teacher(self) -> bool:
        return self.bert is not None or self.labels_documents


def resolve_teachers(teacher: PathLike | None, config: RelationConfig, preset: str) -> Teachers:
    """Returns what `teacher` and `preset` select. Raises `InputError` if that is invalid or conflicts with `config`."""
    if config.document_encoder:
        check_pretrained_source(config.document_encoder, "document_encoder")
    if teacher is not None and is_stored_model(Path(teacher)):
        check_teacher(None, config, preset)
        if "extraction" not in find_saved_model(teacher, TASK_NAME)[1]:
            raise InputError(
                f"--teacher {teacher} has no document model. Pass a run that was trained with --data people."
            )
        return Teachers(run=teacher)
    check_teacher(teacher, config, preset)
    return Teachers(bert=teacher, trains_run=teacher is None and preset == FAST_RECIPE)


def check_distillation_inputs(splits: DatasetSplits[Example], config: RelationConfig, teachers: Teachers) -> None:
    """Raises `InputError` if the `unlabelled` split of `splits` is unusable, or `config` does not suit `teachers`."""
    unlabelled = splits.examples.get("unlabelled", [])
    if unlabelled and not teachers.has_teacher:
        raise InputError("--unlabelled requires a teacher. Add --teacher, or remove --unlabelled.")
    if teachers.labels_documents and not unlabelled:
        raise InputError("Distilling a relation run requires texts for it to label. Add --unlabelled PATH.")
    if teachers.bert is not None and config.maximum_length > config.teacher_length:
        raise InputError(
            f"teacher_length must be at least maximum_length. Add --set teacher_length={config.maximum_length}."
        )
    needs_tagger = teachers.labels_documents or config.encoder or not any(example.head for example in unlabelled)
    if config.name_epochs == 0 and unlabelled and needs_tagger:
        raise InputError("name_epochs=0 disables the name tagger, so nothing would use --unlabelled. Remove one.")
