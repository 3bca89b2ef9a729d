import itertools
import json
import random

import pytest

import newword
from pentad import InputError


def test_ranker_learns_last_character_from_gold_words(tmp_path):
    rng = random.Random(1)
    context_characters = "我你他说看想要在和给让叫找问等像"

    def generate_posts(stems):
        words = [stem + suffix for stem, suffix in zip(stems, itertools.cycle("侠鸭"))]
        return [
            f"{index}，{rng.choice(context_characters)}{word}{rng.choice(context_characters)}"
            for word in words
            for index in range(9)
        ]

    characters = rng.sample("鹭茗砚棠岚穗霁荞芮苓菡琥珀黛釉笙箫蔻蕊荟萃澜汐沐漪璃瑾翎鸢鲤麟蟾", 32)
    stems = ["".join(pair) for pair in itertools.batched(characters, 2, strict=True)]
    newword.fit(generate_posts(stems[:12]), [f"{stem}侠" for stem in stems[:12:2]], out=tmp_path / "run")
    test_posts = generate_posts(stems[::-1][1:])
    assert f"{stems[13]}鸭" in {row["word"] for row in newword.discover(test_posts)}
    predicted_words = {row["word"] for row in newword.discover(test_posts, model=tmp_path / "run")}
    assert predicted_words == {f"{stem}侠" for stem in stems[::2]}


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_moved_run_reproduces_training_results(posts, gold_words, tmp_path, preset):
    test_posts, test_gold = posts[:80], gold_words[:6]
    trained = newword.fit(
        posts, gold_words[:10], test=test_posts, test_gold=test_gold, preset=preset, out=tmp_path / "run"
    )
    loaded = newword.load((tmp_path / "run").rename(tmp_path / "moved"))
    assert loaded.method == trained.method
    assert loaded.predict(posts) == trained.predict(posts) != []
    assert loaded.evaluate(test_posts, gold=test_gold) == loaded.card["scores"]["test"]


def test_run_is_overwritten_only_by_resuming_with_same_data(posts, gold_words, tmp_path):
    original = newword.fit(posts, gold_words, out=tmp_path)
    with pytest.raises(InputError, match="is not empty"):
        newword.fit(posts, gold_words, out=tmp_path)
    (tmp_path / "metrics.json").unlink()
    with pytest.raises(InputError, match="is unfinished"):
        newword.load(tmp_path)
    with pytest.raises(InputError, match="train data differs"):
        newword.fit(posts, gold_words[1:], out=tmp_path, resume=True)
    assert newword.fit(posts, gold_words, out=tmp_path, resume=True).method == original.method


def test_time_limit_truncates_training_text(posts, gold_words, tmp_path):
    newword.fit(itertools.cycle(posts), gold_words, out=tmp_path, minutes=0.02)
    assert json.loads((tmp_path / "metrics.json").read_bytes())["dev"]["correct"] > 10
