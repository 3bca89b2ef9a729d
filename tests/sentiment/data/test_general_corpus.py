import collections
import json
import zipfile

import pytest

from pentad.data.catalog import find_dataset
from sentiment.data import labelled_sentences
from sentiment.data.aspects import read_aspect_posts
from sentiment.data.conversion import hash_text
from sentiment.data.examples import read_labelled
from sentiment.data.general_corpus import SOURCE_SAMPLES, write_general_splits
from sentiment.data.generation import OpinionGenerator
from sentiment.data.polarity import POLARITIES


def prepare_rows(dataset_name, directory):
    """Returns the sorted `(text, label)` of all splits of a data set whose upstream files are in `directory`."""
    paths = set(find_dataset(dataset_name).prepare_splits(directory).values())
    records = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
    return sorted((record["text"], record["label"]) for record in records)


def test_shopping_omits_other_categories_and_conflicting_texts(tmp_path):
    with zipfile.ZipFile(tmp_path / "online_shopping_10_cats.zip", "w") as archive:
        lines = 'cat,label,review\n水果,1,"甜,  脆"\n酒店,0,吵\n衣服,0,还行\n平板,1,还行\n手机,0,卡\n手机,0,卡\n'
        archive.writestr("online_shopping_10_cats.csv", lines)
    assert prepare_rows("shopping10", tmp_path) == [("卡", "negative"), ("甜, 脆", "positive")]


def test_asap_labels_by_stars(tmp_path):
    for split, line in [("train", "1,甲\\\\n乙,2.0"), ("dev", "2,丙,3.0"), ("test", "3,丁,4.0")]:
        (tmp_path / f"{split}.csv").write_text(f"id,review,star\n{line}\n", "utf-8-sig")
    assert prepare_rows("asap", tmp_path) == [("丁", "positive"), ("丙", "neutral"), ("甲 乙", "negative")]


def test_absa_groups_targets_by_clause(tmp_path):
    lines = ["$T$ 和 屏 好", "电 池", "Positive", "电 池 和 $T$ 好", "屏", "Positive", "$T$ 差", "屏", "Negative"]
    (tmp_path / "phone.train.txt").write_text("\n".join(lines), "utf-8")
    (tmp_path / "phone.test.txt").write_text("\n".join(lines[6:]), "utf-8")
    (post,) = read_aspect_posts(find_dataset("absa4").prepare_splits(tmp_path)["aspects"])
    assert (post.text, post.aspects) == ("电池和屏好", ((0, 2, "positive"), (3, 4, "positive")))


def test_general_splits_mix_sources_without_held_out_texts(tmp_path, monkeypatch):
    def write_rows(name, texts):
        records = [{"text": text, "label": "1", "aspects": []} for text in texts]
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        return [tmp_path / name]

    monkeypatch.setattr(labelled_sentences, "LABELS_PATH", tmp_path / "targets.tsv")
    (tmp_path / "targets.tsv").write_text(f"{hash_text('鲸肉很嫩'):016x}\t0:2+\n")
    paths_by_source = {
        name: {
            "train": write_rows(f"{name}.jsonl", [name, "测试文本", "来了。鲸肉 很嫩！"]),
            "test": write_rows("test.jsonl", ["测试文本"]),
            "aspects": write_rows("targets.jsonl", ["无"]),
        }
        for name in SOURCE_SAMPLES
    }
    paths = write_general_splits(paths_by_source, tmp_path / "out")

    training_rows, validation_rows = ({post.content for post in read_labelled(paths[key])} for key in ("train", "dev"))
    assert {(text, "positive") for text in [*SOURCE_SAMPLES, "鲸肉很嫩"]} <= training_rows
    assert not {text for text, _ in training_rows} & {"测试文本", *(text for text, _ in validation_rows)}
    assert "subclass" in read_labelled(paths["train"])[0].row.cells
    assert collections.Counter(label for _, label in training_rows).keys() == {*POLARITIES}
    assert ("鲸肉很嫩", "", (0, 2, "positive")) in [post.content for post in read_aspect_posts(paths["aspects"])]


@pytest.mark.parametrize("label", ["positive", "negative"])
def test_generated_contrast_has_label_of_its_last_clause(label):
    text_by_label = {"positive": "甲", "negative": "乙"}
    contrasts = OpinionGenerator(0).generate_contrasts([(text, key) for key, text in text_by_label.items()], 50)
    assert {text[-1] for text, text_label in contrasts if text_label == label} == {text_by_label[label]}
