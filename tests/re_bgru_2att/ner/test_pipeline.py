import json

import numpy as np

import re_bgru_2att


def generate_name(rng):
    return "".join(rng.choice(list(characters)) for characters in ("赵钱孙周吴郑", "文武德志", "华强兰芳"))


def write_ner_dataset(directory, rng):
    """Writes names with the surname 欧阳, which the relation rows do not have."""
    directory.mkdir()
    for split in ("train", "test"):
        names = [f"欧阳{generate_name(rng)[1:]}" for _ in range(300)]
        sentences = (f"请 O\n{name[0]} B-PER\n{name[1:]} I-PER\n{rng.choice(list('来去坐'))} O\n\n" for name in names)
        (directory / f"{split}.bio").write_text("".join(sentences), "utf-8")


def generate_relation_rows(rng):
    """Returns rows in both orders, for the directed label `employs` and the symmetric label `knows`."""
    rows = []
    for _ in range(200):
        head, tail = generate_name(rng), generate_name(rng)
        for text, label, reversed_label in (
            (f"{head}雇用了{tail}。", "employs", "none"),
            (f"{tail}受雇于{head}。", "employs", "none"),
            (f"{head}认识{tail}。", "knows", "knows"),
        ):
            rows.append({"head": head, "tail": tail, "text": text, "relation": label})
            rows.append({"head": tail, "tail": head, "text": text, "relation": reversed_label})
    return rows


def test_training_with_ner_dataset_and_directed_labels(tmp_path, run_command):
    rng, ner_directory, run_path = np.random.default_rng(0), tmp_path / "tags", tmp_path / "run"
    write_ner_dataset(ner_directory, rng)
    settings = {"units": 12, "character_dim": 12, "vector_epochs": 0, "epochs": 3, "refit_rows": 0}
    settings |= {"document_epochs": 3, "document_dim": 16, "document_units": 12}
    model = re_bgru_2att.fit(
        generate_relation_rows(rng), names=ner_directory, out=run_path, name_lexicon=False, name_units=16, **settings
    )

    assert model.find_names(["请欧阳文华来"]) == [[("欧阳文华", 1)]]
    stored_metrics = json.loads((run_path / "metrics.json").read_text("utf-8"))["names"]["test"]
    assert run_command("relation", "evaluate", run_path, ner_directory / "test.bio").rows == [stored_metrics]
    assert stored_metrics["f1"] > 0.95
    triples = model.extract(
        ["钱武强受雇于赵文华。", "赵文华雇用了钱武强。", "孙德兰认识周志芳。", "周志芳认识孙德兰。"]
    )
    assert [[triple[key] for key in ("head", "tail", "predicted", "directed", "sentences")] for triple in triples] == [
        ["赵文华", "钱武强", "employs", True, 2],
        ["孙德兰", "周志芳", "knows", False, 2],
    ]
