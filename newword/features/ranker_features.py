"""The input features of the ranker. Their names and meanings are part of the format of `model.json`."""

import numpy as np

from newword.counting.candidates import Candidates, Columns
from newword.features.context_features import SIDES
from newword.preprocessing.dictionary import WORD_CATEGORY_TAGS

MAX_VARIETY = 10
# The minimum denominator of `cohesion`, in bits. In a text of a few lines, one bit would otherwise be most of it.
MIN_COHESION_BITS = 8


def build_ranker_features(candidates: Candidates, symbol_count: int) -> Columns:
    """Returns the float32 features of `candidates`, from a corpus of `symbol_count` symbols.

    `candidates` must have the context and character features. Most of its columns are copied, and these are derived:

    - `spelling`: the clipped log odds of a new word of any category;
    - `strays`, `cuts`, `log_cuts`, `variety`: the value of the side that is less like a word boundary, with `variety`
      capped and logarithmic;
    - `cohesion`: mutual information as a fraction of its maximum, which does not grow with the corpus;
    - `log_count` and `length`.
    """
    columns = candidates.columns
    min_variety = np.minimum(columns["left_variety"], columns["right_variety"])
    min_boundary_fraction = np.minimum(columns["left_cuts"], columns["right_cuts"])
    max_information = np.log2(symbol_count / columns["count"])
    information_deficit = max_information - columns["mutual_information"]
    derived_features = {
        "spelling": np.logaddexp.reduce([columns[category] for category in WORD_CATEGORY_TAGS]).clip(-10, 6),
        "strays": np.maximum(columns["left_strays"], columns["right_strays"]),
        "cuts": min_boundary_fraction,
        "log_cuts": np.log(min_boundary_fraction + 0.01),
        "variety": np.log(np.minimum(min_variety, MAX_VARIETY)),
        "cohesion": 1 - information_deficit / np.maximum(max_information, MIN_COHESION_BITS),
        "log_count": np.log(columns["count"]),
        "length": np.searchsorted(candidates.trie.level_starts, candidates.nodes, "right") - 1,
    }
    copied_names = [
        *WORD_CATEGORY_TAGS,
        *(f"{side}_{name}" for side in SIDES for name in ("strays", "cuts", "edges", "entropy")),
        *("pieces", "lone_pieces", "grammar_pieces", "suffix", "mutual_information", "overlap"),
    ]
    features = derived_features | {name: columns[name] for name in copied_names}
    return {name: column.astype(np.float32, copy=False) for name, column in features.items()}


def compute_nesting_features(candidates: Candidates, log_odds: np.ndarray) -> Columns:
    """Compares each of `candidates` with those that contain it or that it contains, by their `log_odds`.

    Returns:
        - `fragment`: the fraction of its occurrences that are within a more probable word (千玺 in 易烊千玺);
        - `compound`: if it contains a preferred word (肖战 in 肖战说), the fraction of that word's occurrences that are
          outside it.
    """
    counts = candidates.columns["count"]
    fragment, compound = np.zeros((2, len(candidates)), np.float32)
    for length, rows in candidates.iter_length_slices():
        for start, end, nodes in candidates.iter_substring_nodes(length, rows):
            if end - start < length:
                substring_rows = candidates.row_by_node[nodes]
                indices = np.flatnonzero(substring_rows >= 0)
                outer_rows, inner_rows = rows.start + indices, substring_rows[indices]
                outer_log_odds, inner_log_odds = log_odds[outer_rows], log_odds[inner_rows]
                nested_fraction = (counts[outer_rows] / counts[inner_rows]).astype(np.float32)
                # A word that occurs mostly outside a longer one is preferred, however probable the longer one is.
                prefers_inner = (inner_log_odds > 0) & ((inner_log_odds > outer_log_odds) | (nested_fraction < 0.5))
                prefers_outer = (outer_log_odds > np.maximum(inner_log_odds, 0)) & ~prefers_inner
                np.maximum.at(fragment, inner_rows, nested_fraction * prefers_outer)
                np.maximum.at(compound, outer_rows, (1 - nested_fraction) * prefers_inner)
    return {"fragment": fragment, "compound": compound}
