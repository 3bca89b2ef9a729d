import json

import numpy as np
from gensim.models import KeyedVectors

import kgnas

SETTINGS = {"dimension": 16, "epochs": 5, "batch_size": 64, "learning_rate": 0.05, "initial_scale": 0.1, "dropout": 0.2}
TRAIN_ARGS = ["-m", "pentad", "kgnas", "train", "--out", "run"] + [f"--set={k}={v}" for k, v in SETTINGS.items()]


def read_embeddings(run_path):
    return KeyedVectors.load_word2vec_format(run_path / "vectors.bin", binary=True).vectors


def test_two_workers_resume_after_failure_and_match_single_worker(start_workers, tmp_path):
    chief, worker = start_workers(tmp_path, *TRAIN_ARGS)
    next(line for line in chief.stderr if line.startswith("Epoch 1/"))
    worker.kill()
    chief_stderr = chief.stderr.read()
    assert chief.wait() == 2
    assert "Another worker has stopped" in chief_stderr
    assert "Traceback" not in chief_stderr

    chief, worker = start_workers(tmp_path, *TRAIN_ARGS, "--resume", "--minutes", 100)
    kgnas.fit(out=tmp_path / "single", **SETTINGS)
    (chief_stdout, chief_stderr), (worker_stdout, _) = chief.communicate(), worker.communicate()
    assert (chief.returncode, worker.returncode, worker_stdout) == (0, 0, ""), chief_stderr
    assert "2 devices on 2 workers" in chief_stderr
    assert "Resuming after epoch" in chief_stderr
    assert json.loads(chief_stdout.splitlines()[0])["part"] == "dev"
    assert not list((tmp_path / "worker-1").iterdir())
    assert np.allclose(read_embeddings(tmp_path / "worker-0/run"), read_embeddings(tmp_path / "single"), atol=1e-3)


def test_all_workers_reject_mismatched_data(start_workers, tmp_path):
    for worker_index in range(2):
        (tmp_path / f"worker-{worker_index}").mkdir()
        triples = (f"e{head}\tr\te{(head + 1 + worker_index) % 30}\n" for head in range(30))
        (tmp_path / f"worker-{worker_index}/triples.tsv").write_text("".join(triples))
    for process in start_workers(tmp_path, *TRAIN_ARGS, "--train", "triples.tsv"):
        assert "do not all have the same data" in process.communicate()[1]
