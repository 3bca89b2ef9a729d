"""Scores predicted opinion targets and their labels."""

from collections.abc import Callable, Iterable

from pentad.data.labels import normalize_label
from pentad.metrics.classification import compute_match_rates
from sentiment.aspects.signature import AspectOutputs, decode_aspects, get_clause_label
from sentiment.data.examples import Post


def compute_aspect_metrics(
    predictions: Iterable[tuple[Post, AspectOutputs]], map_label: Callable[[str], str]
) -> dict[str, float]:
    """Compares the `aspects` of posts with the model's outputs.

    Args:
        predictions: Each post with its outputs.
        map_label: Is applied to the expected and to the predicted labels.

    Returns:
        The `count` of labelled targets; `target_precision`, `target_recall` and `target_f1`, over the distinct target
        strings of each post; and `polarity_accuracy`, the fraction of labelled targets whose clause gets their label,
        whether or not the target was found.
    """
    correct_count = predicted_count = expected_count = 0
    label_matches = []
    for post, outputs in predictions:
        expected = {post.text[start:end] for start, end, _ in post.aspects}
        predicted = {aspect["target"] for aspect in decode_aspects(post.text, outputs)}
        correct_count += len(expected & predicted)
        predicted_count += len(predicted)
        expected_count += len(expected)
        label_matches += [
            normalize_label(map_label(get_clause_label(outputs, start))) == normalize_label(map_label(label))
            for start, _, label in post.aspects
        ]
    rates = compute_match_rates(correct_count, predicted_count, expected_count)
    return {
        "count": len(label_matches),
        **{f"target_{name}": rate for name, rate in rates.items()},
        "polarity_accuracy": sum(label_matches) / max(len(label_matches), 1),
    }
