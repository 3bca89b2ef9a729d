"""Removes examples that training cannot or must not use."""

import collections
import itertools
from collections.abc import Iterable, Sequence

from pentad.console import format_truncated_list, log
from pentad.data.chunking import HasText
from pentad.data.dataset_splits import HasRow
from pentad.data.labels import encode_labels
from pentad.errors import InputError


def filter_valid_examples[Example: HasRow](
    examples: Sequence[Example], errors: Sequence[str], requirement: str
) -> list[Example]:
    """Returns the examples without an error, and logs the row numbers of the others.

    Args:
        examples: The examples to filter.
        errors: Why each example is invalid, or "" if it is valid.
        requirement: A clause that states what a valid row needs, for the error message.

    Raises:
        InputError: If no example is valid.
    """
    invalid_rows = [(example.row, error) for example, error in zip(examples, errors, strict=True) if error]
    if len(invalid_rows) == len(examples):
        first_row, first_error = invalid_rows[0]
        raise InputError(
            f"No row is valid. {first_row.location}: {first_error}. {requirement}; "
            "choose other columns with --column FIELD=NAME."
        )
    row_numbers_by_source = collections.defaultdict(list)
    for row, _ in invalid_rows:
        row_numbers_by_source[row.source_name].append(row.number)
    for source_name, row_numbers in row_numbers_by_source.items():
        first_error = next(error for row, error in invalid_rows if row.source_name == source_name)
        log.warning(
            f"{source_name}: skipped {len(row_numbers)} invalid rows: {format_truncated_list(row_numbers, 30)}. "
            f"Row {row_numbers[0]}: {first_error}."
        )
    return [example for example, error in zip(examples, errors, strict=True) if not error]


def filter_known_labels[Example](
    validation_examples: Sequence[Example], validation_labels: Sequence[str], labels: Sequence[str]
) -> list[Example]:
    """Returns the `validation_examples` whose entry in `validation_labels` is one of the training `labels`.

    Raises:
        InputError: If there is none, since model selection would be impossible.
    """
    is_known = encode_labels(validation_labels, labels)[0] < len(labels)
    examples = list(itertools.compress(validation_examples, is_known))
    if not examples:
        raise InputError(
            f"The validation set has none of the training labels ({format_truncated_list(labels)}). Check --dev."
        )
    return examples


def exclude_held_out_texts[Item: HasText](unlabelled: Iterable[Item], *held_out: Iterable[HasText]) -> list[Item]:
    """Returns the `unlabelled` items whose text is in no `held_out` split, so that pseudo-labels cannot leak."""
    held_out_texts = {example.text for split in held_out for example in split}
    return [item for item in unlabelled if item.text not in held_out_texts]
