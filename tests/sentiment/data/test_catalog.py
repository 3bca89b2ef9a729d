import json

import openpyxl
import pytest

from pentad.data.catalog import find_dataset
from sentiment.data.examples import read_labelled


@pytest.mark.parametrize(
    ("dataset_name", "expected"),
    [
        ("ewect", [("甲", "neutral"), ("乙", "fear"), ("丙", "surprise")]),
        ("ewect3", [("甲", "neutral"), ("乙", "negative")]),
    ],
)
def test_ewect_maps_labels_and_drops_duplicate_and_held_out_texts(tmp_path, dataset_name, expected):
    rows = [["甲", "neural"], ["乙", "fear"], ["乙", "sad"], ["丙", "surprise"], ["丁", "happy"], ["", "sad"]]
    workbook = openpyxl.Workbook()
    for row in [["文本", "情绪标签"], *rows]:
        workbook.active.append(row)
    workbook.save(tmp_path / "usual_train.xlsx")
    held_out_json = json.dumps([{"id": 1, "content": "丁", "label": "happy"}])
    for split in ("eval", "test"):
        (tmp_path / f"usual_{split}_labeled.txt").write_text(held_out_json)
    training_path = find_dataset(dataset_name, "sentiment").prepare_splits(tmp_path)["train"]
    assert [post.content for post in read_labelled(training_path)] == expected
