import zipfile

import pandas as pd

from re_bgru_2att.data.catalog import prepare_distant55k, prepare_percent4
from re_bgru_2att.data.examples import read_labelled_examples


def test_percent4_split_matches_pandas_sample(tmp_path, sample_rows):
    frame = pd.DataFrame(sample_rows[:51])[["head", "tail", "relation", "text"]]
    frame.set_axis(["人物1", "人物2", "关系", "文本"], axis=1).to_excel(tmp_path / "人物关系表.xlsx", index=False)
    paths = prepare_percent4(tmp_path)
    actual = {split: pd.read_json(path, lines=True).to_dict("records") for split, path in paths.items()}
    train_frame = frame.sample(frac=0.8, random_state=1024)
    assert actual == {"train": train_frame.to_dict("records"), "test": frame.drop(train_frame.index).to_dict("records")}


def test_distant55k_splits_share_no_pair(tmp_path, sample_rows):
    field_orders = [("head", "tail", "relation", "text"), ("tail", "head", "relation", "text")]
    lines = ["\t".join(map(row.get, fields)) for row in sample_rows for fields in field_orders]
    with zipfile.ZipFile(tmp_path / "test.txt.zip", "w") as archive:
        archive.writestr("test.txt", "\n".join(lines))
    train_examples, test_examples = map(read_labelled_examples, prepare_distant55k(tmp_path).values())
    assert len(train_examples) + len(test_examples) == len(lines)
    assert 0.1 < len(test_examples) / len(lines) < 0.3
    train_pairs = {frozenset(example.pair) for example in train_examples}
    assert train_pairs.isdisjoint(frozenset(example.pair) for example in test_examples)
