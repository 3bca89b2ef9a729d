import json
import re
import shutil

import numpy as np
import pytest

import re_bgru_2att
from pentad.layers.bert_encoder import PretrainedEncoder
from pentad.layers.traversal import find_layers
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.examples import SAMPLE_PATH, read_labelled_examples, stream_unlabelled_examples
from re_bgru_2att.model import load_model
from re_bgru_2att.ner.conll import TaggedSentence
from re_bgru_2att.training.transfer_set import build_transfer_set, prepare_unlabelled_examples

SAMPLE_ROWS = [example.row.fields for example in read_labelled_examples(SAMPLE_PATH)]
RAW_TEXT = "周鲸的妻子是李梅。今天下雨了。"


def has_pretrained_encoder(run_path):
    return bool(list(find_layers(load_model(run_path / "model.keras"), PretrainedEncoder)))


def test_student_learns_from_pseudo_labels_and_loads_without_teacher(tiny_bert_copy, tmp_path, monkeypatch):
    # The untrained BERT would fail the NER teacher's quality threshold.
    monkeypatch.setattr("re_bgru_2att.ner.distillation.MIN_TEACHER_RECALL", 0)
    train_rows, validation_rows = SAMPLE_ROWS[::3], SAMPLE_ROWS[1::30]
    # 鲸 occurs only in unlabelled rows, and 龘 only in one that is also a test row.
    test_row = {**validation_rows[0], "text": validation_rows[0]["text"] + "龘龘"}
    unlabelled = [{**row, "relation": "", "text": row["text"] + "鲸"} for row in SAMPLE_ROWS[2::3]]
    unlabelled += [{"text": RAW_TEXT}, test_row]
    settings = {"units": 16, "character_dim": 16, "vector_epochs": 1, "epochs": 3, "teacher_epochs": 1}
    settings |= {"name_epochs": 1, "name_lexicon": False, "document_epochs": 1, "generated_documents": 0}
    run_path = tmp_path / "run"
    predictor = re_bgru_2att.fit(
        train_rows, validation_rows, [test_row], teacher=tiny_bert_copy, unlabelled=unlabelled, out=run_path, **settings
    )

    metrics = json.loads((run_path / "metrics.json").read_bytes())
    assert metrics["teacher"] == predictor.card["teacher"]
    assert metrics["teacher"]["lessons"] > len(unlabelled)
    assert metrics["dev"]["micro_f1"] > 0.4
    characters = json.loads((run_path / "vocabulary.json").read_bytes())["characters"]
    assert "鲸" in characters
    assert "龘" not in characters
    with np.load(run_path / "names.npz") as tagger_arrays:
        assert "鲸" in tagger_arrays["characters"]
    assert "tiny-bert" in (run_path / "report.html").read_text("utf-8")
    state_paths = sorted((run_path / "checkpoints").glob("*.json"))
    assert [path.name for path in state_paths] == ["names-lessons.json", "relation-lessons.json"]
    for path in [run_path / "config.json", *state_paths]:
        assert not re.search(f"{re.escape(str(tmp_path))}|鲸|u9cb8", path.read_text("utf-8"))
    shutil.rmtree(tiny_bert_copy)
    assert not has_pretrained_encoder(run_path)


def test_encoder_model_learns_and_serves_every_signature(tiny_bert_path, tmp_path, run_native_loader):
    run_path = tmp_path / "run"
    settings = {"name_epochs": 0, "ngrams": False, "epochs": 4, "learning_rate": 0.02}
    predictor = re_bgru_2att.fit(SAMPLE_ROWS, teacher=tiny_bert_path, encoder=True, out=run_path, **settings)
    assert predictor.card["encoder"] == "tiny-bert"
    assert predictor.card["scores"]["dev"]["micro_f1"] > 0.18
    assert has_pretrained_encoder(run_path)

    valid_rows = [*SAMPLE_ROWS[:4], {"head": "张三", "tail": "李梅", "text": "雨" * 600 + "张三的妻子是李梅。"}]
    rows = [*valid_rows, {"head": "张三", "tail": "王五", "text": "张三是李四的老师。"}]
    *batch_results, invalid_result = predictor.predict(rows)
    assert "王五" in invalid_result["error"]
    expected = [predictor.predict([row])[0]["probability"] for row in valid_rows]
    assert [result["probability"] for result in batch_results] == pytest.approx(expected, abs=2e-4)
    inputs = {name: [row[name] for row in rows] for name in ("head", "tail", "text")}
    outputs = run_native_loader(run_path, **inputs, head_start=[-1] * len(rows), tail_start=[-1] * len(rows))
    for signature_name in ("serving_default", "offsets"):
        assert outputs[signature_name]["probability"] == pytest.approx([*expected, 0], abs=2e-4)
    assert outputs["bags"]["weights"] == pytest.approx([1] * len(valid_rows) + [0])


def test_transfer_set_has_new_pairs_and_substituted_relation_words():
    text = "张小三的妻子是李小梅，儿子是张小明。"
    triples = [("张小三", "李小梅", "夫妻"), ("张小三", "张小明", "父母")]
    rows = [{"head": head, "tail": tail, "relation": relation, "text": text} for head, tail, relation in triples]
    transfer_set = build_transfer_set(read_labelled_examples(rows), [], tagger=None, seed=1)
    assert [example.pair for example in transfer_set if example.text == text] == [("李小梅", "张小明")]
    augmented_texts = [example.text for example in transfer_set if example.text != text]
    assert len(augmented_texts) == 4
    assert all(("妻子是李" in augmented) != ("儿子是张" in augmented) for augmented in augmented_texts)
    assert not any(example.relation for example in transfer_set)


@pytest.mark.parametrize(
    ("content", "expected_pair"),
    [
        pytest.param(f"{RAW_TEXT}\n", ("", ""), id="raw_text"),
        pytest.param(f"id,正文\n1,{RAW_TEXT}\n", ("", ""), id="text_column"),
        pytest.param(f"人物1,人物2,文本\n周鲸,李梅,{RAW_TEXT}\n", ("周鲸", "李梅"), id="rows_with_header"),
        pytest.param(f"周鲸\t李梅\t{RAW_TEXT}\n", ("周鲸", "李梅"), id="rows_without_header"),
    ],
)
def test_unlabelled_input_is_rows_or_raw_text(tmp_path, content, expected_pair):
    (tmp_path / "unlabelled.txt").write_text(content, "gb18030")
    (example,) = stream_unlabelled_examples(tmp_path / "unlabelled.txt", None, None)
    assert (example.pair, example.text) == (expected_pair, RAW_TEXT)
    texts = [prepared.text for prepared in prepare_unlabelled_examples([example], RelationConfig())]
    assert texts == ([RAW_TEXT] if any(expected_pair) else ["周鲸的妻子是李梅。", "今天下雨了。"])


def test_predicted_spans_are_added_unless_they_overlap_annotated_spans():
    sentence = TaggedSentence("王明华和李梅见了张三", ((0, 3),), is_complete=False)
    expected = TaggedSentence(sentence.text, ((0, 3), (4, 6), (8, 10)), is_complete=True)
    assert sentence.merge_spans([[8, 10], [0, 2], [4, 6]]) == expected
