"""Maps equivalent characters to one form. Every mapping is one character to one character, which preserves offsets."""

import functools
import unicodedata

import numpy as np

CODE_POINT_TABLE_SIZE = 0x32400  # Higher code points are only tags and private-use characters.
HAN_CODE_RANGES = (range(0x3400, 0xA000), range(0x20000, CODE_POINT_TABLE_SIZE))
_NORMALIZABLE_CODE_POINTS = range(0x30000)  # No higher code point has another normal form.
# OpenCC keeps these because they are valid simplified characters, but in some words they are the traditional form of
# the second character.
_AMBIGUOUS_CHARACTER_TABLE = str.maketrans("瞭彷像覆揹暱藉薰甦座俱澂", "了仿象复背昵借熏苏坐具澄")


@functools.cache
def build_normalization_table(code_points: range = _NORMALIZABLE_CODE_POINTS) -> dict[int, int]:
    """Maps each of `code_points` to its lower-case NFKC form, if that is a single, different character."""
    normal_forms = ((code_point, unicodedata.normalize("NFKC", chr(code_point)).lower()) for code_point in code_points)
    return {code_point: ord(form) for code_point, form in normal_forms if len(form) == 1 and ord(form) != code_point}


@functools.cache
def build_simplification_table() -> dict[int, str]:
    """Maps traditional Chinese code points to simplified characters. Unlike OpenCC, the mapping ignores context."""
    import opencc

    converters = [opencc.OpenCC(config_name) for config_name in ("tw2s", "hk2s", "t2s")]

    def convert_code_points(code_points: np.ndarray) -> np.ndarray:
        # A newline after each character keeps OpenCC from matching phrases.
        text = np.column_stack([code_points, np.full_like(code_points, ord("\n"))]).tobytes().decode("utf-32-le")
        for converter in converters:
            text = converter.convert(text)
        return np.frombuffer(text.encode("utf-32-le"), np.int32)[::2].copy()

    code_points = np.concatenate([np.arange(block.start, block.stop, dtype=np.int32) for block in HAN_CODE_RANGES])
    converted = convert_code_points(code_points)
    is_changed = converted != code_points
    # A second pass is needed because an earlier converter may change the output of a later one.
    pairs = zip(code_points[is_changed].tolist(), map(chr, convert_code_points(converted[is_changed])), strict=True)
    table = {code_point: chr(target) for code_point, target in _AMBIGUOUS_CHARACTER_TABLE.items()}
    table |= {code_point: character.translate(_AMBIGUOUS_CHARACTER_TABLE) for code_point, character in pairs}
    return {code_point: character for code_point, character in table.items() if character != chr(code_point)}


def normalize_text(text: str) -> str:
    """Returns `text` in lower-case, half-width characters, with the same length."""
    return text.translate(build_normalization_table())


def normalize_and_simplify_text(text: str) -> str:
    """Returns `text` in lower-case, half-width, simplified Chinese characters, with the same length."""
    return normalize_text(text).translate(build_simplification_table())
