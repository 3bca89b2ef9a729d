import pytest

from pentad import InputError
from pentad.artifacts.metadata import EXTRA_ASSETS_DIRECTORY, write_metadata
from pentad.data.dataset_splits import DatasetSplits
from re_bgru_2att.config import FAST_RECIPE, TASK_NAME, RelationConfig
from re_bgru_2att.data.examples import stream_unlabelled_examples
from re_bgru_2att.training.teachers import Teachers, check_distillation_inputs, resolve_teachers

CONFIG = RelationConfig()


def test_teacher_is_resolved_from_the_preset_or_a_pretrained_directory(tmp_path):
    assert not resolve_teachers(None, CONFIG, "default").has_teacher
    assert resolve_teachers(None, CONFIG, FAST_RECIPE) == Teachers(trains_run=True)
    assert resolve_teachers(tmp_path, CONFIG, FAST_RECIPE) == Teachers(bert=tmp_path)
    with pytest.raises(InputError, match=r"document_encoder .*missing is neither"):
        resolve_teachers(None, RelationConfig(document_encoder=str(tmp_path / "missing")), "default")


def test_exported_teacher_must_have_a_document_model(tmp_path):
    (tmp_path / "1" / EXTRA_ASSETS_DIRECTORY).mkdir(parents=True)
    write_metadata(tmp_path / "1", metadata := {"task": TASK_NAME, "sample": False})
    with pytest.raises(InputError, match="has no document model"):
        resolve_teachers(tmp_path, CONFIG, "default")
    write_metadata(tmp_path / "1", metadata | {"extraction": {}})
    assert resolve_teachers(tmp_path, CONFIG, FAST_RECIPE) == Teachers(run=tmp_path)


@pytest.mark.parametrize(
    ("text_count", "settings", "teachers", "message"),
    [
        (1, {}, Teachers(), "--unlabelled requires a teacher"),
        (0, {}, Teachers(trains_run=True), "Add --unlabelled"),
        (0, {"maximum_length": 99, "teacher_length": 98}, Teachers(bert="bert"), "teacher_length=99"),
        (1, {"name_epochs": 0}, Teachers(run="run"), "name_epochs=0"),
    ],
)
def test_unusable_distillation_inputs_are_rejected(text_count, settings, teachers, message):
    unlabelled = list(stream_unlabelled_examples([{"text": "张伟来了。"}], None, None))[:text_count]
    splits = DatasetSplits("train", {"unlabelled": unlabelled}, {}, False)
    with pytest.raises(InputError, match=message):
        check_distillation_inputs(splits, RelationConfig(**settings), teachers)
