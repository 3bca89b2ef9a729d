import itertools

from newword.config import NewWordConfig
from newword.data.posts import stream_posts
from newword.features.corpus_statistics import analyze_corpus
from newword.metrics import LabelledCandidates
from newword.modeling.cascade import Cascade


def test_tuned_thresholds_maximize_f1(posts, gold_words):
    initial_cascade, config = Cascade(3, 0.9, 5.8, 0.7), NewWordConfig()
    with analyze_corpus(stream_posts([posts], None, None), config) as statistics:
        candidates = initial_cascade.prepare_candidates(statistics, config, for_training=True)
        labelled = LabelledCandidates.from_words(statistics, candidates, gold_words[::2], [])

    def evaluate_f1(cascade):
        return labelled.compute_metrics(cascade.apply_filters(candidates)[-1])["f1"]

    alternatives = itertools.starmap(Cascade, itertools.product((3, 6), (0.5, 1), (0, 7.6, 7.8), (0, 1, 2.5)))
    best_alternative_f1 = max(map(evaluate_f1, alternatives))
    assert evaluate_f1(initial_cascade.fit(labelled)) >= best_alternative_f1 > evaluate_f1(initial_cascade)
