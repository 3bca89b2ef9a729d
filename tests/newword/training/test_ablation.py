import newword
from newword.config import PRESETS
from newword.data.loading import SplitSources, load_splits
from newword.training.ablation import compare_methods


def format_unsupervised_row(metrics):
    return f"| default, no labels | {100 * metrics['precision']:.1f} | {100 * metrics['recall']:.1f} |"


def test_ranker_is_evaluated_at_its_own_minimum_frequency(posts, gold_words, tmp_path, monkeypatch):
    # In a text this short, only a frequency far above the paper preset's excludes a word.
    monkeypatch.setitem(PRESETS["paper"], "minimum_frequency", 0.004)
    rows = posts + [
        {"text": f"又：{post['text']}"} for post in posts if any(word in post["text"] for word in gold_words[:8])
    ]
    splits = load_splits(SplitSources(rows, gold_words), SplitSources(), None, None)
    table = compare_methods(splits, tmp_path, seed_count=1, config_path=None, settings={})
    assert format_unsupervised_row(newword.load().evaluate(rows, gold=gold_words)) in table
    paper_frequency_ranker = newword.load(preset="paper", method="ranker", source="text")
    assert format_unsupervised_row(paper_frequency_ranker.evaluate(rows, gold=gold_words)) not in table
