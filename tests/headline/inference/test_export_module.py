import tensorflow as tf


def test_native_loader_runs_every_signature(trained_run, predictor, run_native_loader):
    texts = ["<p>IPOH: Polis menahan tiga lelaki di Taman Zamrud semalam.</p>", ""]
    outputs = run_native_loader(trained_run, text=texts, title=texts, candidates=1, max_words=20)
    expected = [row["headline"] for row in predictor.predict(texts)]
    assert outputs["serving_default"]["headline"] == outputs["candidates"]["headline"] == expected
    assert outputs["measure"]["tokens"][0] > 0


def test_default_signature_accepts_invalid_utf8(predictor):
    outputs = predictor.call_signature("serving_default", text=tf.constant([b"Harga \xff naik"]))
    assert outputs["headline"][0].decode()


def test_default_signature_accepts_empty_request(predictor):
    assert predictor.call_signature("serving_default", text=tf.constant([], tf.string))["headline"].shape == (0,)
