"""The cell's search space.

An architecture is eleven choices. The three macro choices connect the cell: each is `4 * source + operation`. The
eight micro choices are two activations, and whether each of the transforms T1 to T6 is a dense layer.
"""

import re
from collections.abc import Iterable

from pentad.errors import InputError

type Architecture = tuple[int, ...]

MACRO_OPTION_COUNTS = (4, 13, 13)
MICRO_OPTION_COUNTS = (3, 3, 2, 2, 2, 2, 2, 2)
OPTION_COUNTS = MACRO_OPTION_COUNTS + MICRO_OPTION_COUNTS
FIRST_TRANSFORM_INDEX = 5  # The index of the choice for T1; those for T2 to T6 follow.
GATE_OPERATION = 3
_INTERMEDIATE_SOURCE = 2  # The node P.
_ZERO_SOURCE = 3

HAND_DESIGNED_ARCHITECTURES = {
    "transe": "0,0,12",
    "distmult": "0,1,12",
    "complex": "0,2,12",
    "path-sum": "0,4,12",
    "path-product": "0,5,12",
    "path-gate": "3,7,8",
}
# The search results of Interstellar's authors, by data set.
PUBLISHED_ARCHITECTURES = {
    "wn18rr": "0,0,2",
    "fb15k-237": "2,1,11,1,1,0,0,0,0,0,0",
    "dbp-wd": "0,4,10,1,1,0,0,1,1,0,1",
    "dbp-yg": "1,11,2,2,1,0,1,1,1,0,1",
    "en-fr": "0,2,7",
    "en-de": "2,2,7,1,0,0,0,1,0,0,0",
    "dbp-wd-dense": "0,10,7,0,1,0,0,0,0,0,0",
    "dbp-yg-dense": "2,10,2,2,0,0,0,0,0,0,0",
    "en-fr-dense": "0,2,7",
    "en-de-dense": "0,2,7",
}
NAMED_ARCHITECTURES = HAND_DESIGNED_ARCHITECTURES | PUBLISHED_ARCHITECTURES


def parse_architecture(text: str) -> Architecture:
    """Parses `text`: a name, eleven integers, or the three macro choices, in which case all micro choices are 0.

    Raises:
        InputError: If `text` has none of these forms, or a choice is out of range.
    """
    choices_text = NAMED_ARCHITECTURES.get(text.strip().lower(), text)
    numbers = re.findall(r"\d+", choices_text) if re.fullmatch(r"[\d\s,()\[\]]{,100}", choices_text) else []
    if len(numbers) not in (len(MACRO_OPTION_COUNTS), len(OPTION_COUNTS)):
        raise InputError(
            f"Unknown architecture {text[:60]!r}. Pass eleven integers, such as {PUBLISHED_ARCHITECTURES['dbp-wd']}, "
            f"or one of: {', '.join(NAMED_ARCHITECTURES)}."
        )
    choices = [*map(int, numbers), *[0] * (len(OPTION_COUNTS) - len(numbers))]
    for position, (choice, option_count) in enumerate(zip(choices, OPTION_COUNTS, strict=True), 1):
        if choice >= option_count:
            raise InputError(
                f"Architecture {text!r}: number {position} must be from 0 to {option_count - 1}, not {choice}."
            )
    return tuple(choices)


def format_architecture(architecture: Iterable[int]) -> str:
    """Returns `architecture` as comma-delimited integers, which `parse_architecture` accepts."""
    return ",".join(map(str, architecture))


def simplify_architecture(architecture: Iterable[int]) -> Architecture:
    """Returns the equivalent of `architecture` in which every choice that has no effect is 0."""
    choices = list(map(int, architecture))
    sources = [choice // 4 for choice in choices[1:3]]
    unused_indices = [] if _INTERMEDIATE_SOURCE in sources else [0, 3, 5, 6]
    unused_indices += [index for index, source in zip((7, 9), sources, strict=True) if source == _ZERO_SOURCE]
    return tuple(0 if index in unused_indices else choice for index, choice in enumerate(choices))


def is_bilinear(architecture: Architecture) -> bool:
    """Returns whether `architecture` is equivalent to DistMult or ComplEx."""
    choices = simplify_architecture(architecture)
    return not any(choices[3:]) and max(choices[1:3]) == 12 and min(choices[1:3]) in (1, 2, 5, 6)


def format_formula(architecture: Architecture) -> str:
    """Returns the equations of `architecture`, from subject s, relation r and state h to next state H and output v."""

    def format_transform(number: int, operand: str) -> str:
        if not architecture[FIRST_TRANSFORM_INDEX + number - 1]:
            return operand
        return f"W{number} {operand}" if number % 2 else f"(W{number} {operand} + b{number})"

    def format_node(choice: int, transform_number: int, right_operand: str, activation: int) -> str:
        source, operation = divmod(choice, 4)
        text = format_transform(transform_number + 1, right_operand)
        if source != _ZERO_SOURCE:
            template = ("{} + {}", "{} ⊙ {}", "{} ⊗ {}", "gate({}, {})")[operation]
            text = template.format(format_transform(transform_number, "shP"[source]), text)
        return ("{}", "tanh({})", "σ({})")[activation].format(text)

    equations = [
        f"P = {format_node(architecture[0], 1, 'h', architecture[3])}",
        f"H = {format_node(architecture[1], 3, 'r', architecture[4])}",
        f"v = {format_node(architecture[2], 5, 'H', 0)}",
    ]
    return "; ".join(equations if "P" in "".join(equations[1:]) else equations[1:])
