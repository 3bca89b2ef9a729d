"""Groups token attributions into the text spans that `--explain` reports."""

from typing import Any, NamedTuple

import numpy as np

MAX_SPAN_COUNT = 3
MAX_SPAN_TOKENS = 6  # Applies before adjacent spans are merged.
MIN_NEIGHBOUR_RATIO = 0.25  # Relative to the weight of the span's peak token.
MIN_SPAN_RATIO = 0.2  # Relative to the weight of the top span.


class TokenAttributions(NamedTuple):
    """The `(tokens,)` character offsets `starts` and `ends` of one text's tokens, and their attribution `weights`."""

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray


class _Span(NamedTuple):
    weight: float
    start: int
    end: int


def select_top_spans(text: str, attributions: TokenAttributions) -> list[dict[str, Any]]:
    """Returns up to `MAX_SPAN_COUNT` spans of `text`, in descending order of their summed `attributions`.

    Each span starts at the unused token with the highest weight, and is extended greedily over neighbours with more
    than `MIN_NEIGHBOUR_RATIO` of that weight. It is a dict with `text`, `start`, `end` and `weight`.
    """
    starts, ends, weights = attributions
    is_nonspace = [bool(text[start:end].strip()) for start, end in zip(starts, ends, strict=True)]
    # The appended 0 is a sentinel after the last token and, as index -1, before the first.
    remaining = np.append(np.where(is_nonspace, weights, 0), 0)
    spans = []
    for _ in range(2 * MAX_SPAN_COUNT):
        first = last = peak = int(remaining.argmax())
        if remaining[peak] <= 0:
            break
        # A low-weight token between two high-weight ones is usually inside a phrase, so it gets the lower of theirs.
        neighbour_minima = np.minimum(np.roll(remaining, 1), np.roll(remaining, -1))
        smoothed = np.where(remaining > 0, np.maximum(remaining, neighbour_minima), 0)
        threshold = MIN_NEIGHBOUR_RATIO * remaining[peak]
        while last - first + 1 < MAX_SPAN_TOKENS and max(smoothed[first - 1], smoothed[last + 1]) > threshold:
            first, last = (first - 1, last) if smoothed[first - 1] > smoothed[last + 1] else (first, last + 1)
        spans.append(_Span(float(remaining[first : last + 1].sum()), int(starts[first]), int(ends[last])))
        remaining[first : last + 1] = 0
    spans.sort(reverse=True)
    merged_spans = _merge_adjacent_spans([span for span in spans if span.weight >= MIN_SPAN_RATIO * spans[0].weight])
    return [
        {"text": text[start:end], "start": start, "end": end, "weight": round(weight, 3)}
        for weight, start, end in sorted(merged_spans, reverse=True)[:MAX_SPAN_COUNT]
    ]


def _merge_adjacent_spans(spans: list[_Span]) -> list[_Span]:
    merged_spans: list[_Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged_spans and merged_spans[-1].end == span.start:
            previous_span = merged_spans.pop()
            span = _Span(span.weight + previous_span.weight, previous_span.start, span.end)
        merged_spans.append(span)
    return merged_spans
