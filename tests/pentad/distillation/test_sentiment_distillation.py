import shutil

import numpy as np
import pytest

import sentiment
from pentad import InputError
from pentad.atomic_files import read_json
from pentad.distillation.pseudo_labelling import Distiller
from sentiment.data.examples import SAMPLE_PATH, read_labelled
from sentiment.model import load_model


def test_distilled_run_resumes_and_learns_words_from_unlabelled_posts(tiny_bert_copy, tmp_path, monkeypatch):
    rows = [post.row.fields for post in read_labelled(SAMPLE_PATH)]
    # No labelled post contains these two words. The teacher can classify each post from the rest of its text.
    unlabelled = [
        word + row["text"][:11]
        for word, label in (("鲸鳗", "正面"), ("蝙蝠", "负面"))
        for row in rows
        if row["label"] == label
    ]
    run_path = tmp_path / "run"
    options = {"teacher": tiny_bert_copy, "unlabelled": unlabelled, "out": run_path, "resume": True}
    options |= {"units": 8, "vector_dim": 8, "epochs": 2, "teacher_epochs": 1, "teacher_layers": 1}

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Distiller, "_label_examples", raise_interrupt)
        sentiment.fit(rows, **options)
    with pytest.raises(InputError, match="teacher data differs"):
        sentiment.fit(rows, **options | {"teacher": None})
    teacher_checkpoint_path = run_path / "checkpoints" / "sentiment-teacher.npz"
    checkpoint_mtime = teacher_checkpoint_path.stat().st_mtime_ns
    sentiment.fit(rows, **options)
    assert teacher_checkpoint_path.stat().st_mtime_ns == checkpoint_mtime

    shutil.rmtree(tiny_bert_copy)
    predictor = sentiment.load(run_path)
    assert [row["predicted"] for row in predictor.predict(["鲸鳗", "蝙蝠"])] == ["正面", "负面"]
    assert read_json(run_path / "metrics.json")["teacher"]["lessons"] > len(unlabelled)


def test_encoder_run_predicts_explains_and_exports(tiny_bert_path, tmp_path, run_command, run_native_loader):
    run_path = tmp_path / "run"
    settings = ["--set=ngrams=false", "--set=epochs=4", "--set=learning_rate=0.02", "--set=teacher_length=40"]
    process = run_command("sentiment", "train", "--teacher", tiny_bert_path, "--encoder", "--out", run_path, *settings)
    (metrics,) = process.rows
    assert metrics["accuracy"] > 0.5

    predictor = sentiment.load(sentiment.export(run_path, tmp_path / "models"))
    texts = ["今天太开心了[哈哈]", "", "很失望" * 14, "很失望" * 14 + "开心" * 2000, "𠀀"]
    batch_rows = predictor.predict(texts, explain=True)
    assert batch_rows[0]["spans"]
    assert "error" in batch_rows[1]
    # These two texts differ only after `teacher_length` tokens.
    assert batch_rows[2]["probability"] == pytest.approx(batch_rows[3]["probability"], abs=2e-4)
    for text, batch_row in zip(texts[::2], batch_rows[::2], strict=True):
        (single_row,) = predictor.predict([text], explain=True)
        assert single_row["probability"] == pytest.approx(batch_row["probability"], abs=2e-4)
        assert [span["text"] for span in single_row["spans"]] == [span["text"] for span in batch_row["spans"]]
    for outputs in run_native_loader(run_path, text=texts[:1]).values():
        assert outputs["probability"] == pytest.approx([batch_rows[0]["probability"]], abs=2e-4)

    inputs = {"tokens": np.array([[5, 6, 0], [5, 6, 7]]), "evidence": np.zeros((2, 3, 0))}
    logits = load_model(run_path / "model.keras")(inputs)
    assert np.isfinite(logits).all()
    assert not np.allclose(*logits)
