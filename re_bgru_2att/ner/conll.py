"""Sentences with person name spans, from CoNLL-style BIO or BMES files or from relation examples."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from pentad.atomic_files import PathLike
from pentad.console import log
from pentad.data.chunking import HasText
from pentad.errors import InputError
from pentad.tables.decoding import decode_lines, open_binary_stream
from pentad.tables.reader import get_source_name, is_workbook
from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.name_matcher import NameMatcher

PERSON_ENTITY_TYPES = {"", "per", "person", "name", "nr", "nh", "per.nam", "人名", "姓名", "人物"}
MAX_HEADER_LINES, MAX_LINE_LENGTH = 5, 300
_SENTENCE_TERMINATORS = ("。", "！", "？")
# A token, which may itself be a delimiter, then any other columns, then the tag's prefix and entity type.
_LINE_PATTERN = re.compile(
    r"""(?P<token>"(?:[^"]|"")+"|\S+?|\s?)(?:[ \t\u3000]+(?:\S+[ \t]+)*|[,;|] ?)"""
    r""""?(?P<prefix>O|[BIMELSU](?![a-z]))(?:[-_](?P<entity_type>[^\s",;|]+))?"?[\s,;|]*""",
    re.IGNORECASE,
)

# The start and the exclusive end of a name, in characters.
type Span = tuple[int, int]
# A match of `_LINE_PATTERN`, or None for a blank line.
type _ParsedLine = re.Match[str] | None


@dataclasses.dataclass(frozen=True, slots=True)
class TaggedSentence:
    """A sentence and its person names.

    Attributes:
        text: The sentence.
        spans: The non-overlapping names, in order.
        is_complete: Whether every name is annotated. If not, `text` may have names outside `spans`.
    """

    text: str
    spans: tuple[Span, ...]
    is_complete: bool = True

    @property
    def content(self) -> tuple[str, tuple[Span, ...]]:
        """The values that identify the sentence. Their order is part of the stored data hash."""
        return self.text, self.spans

    def merge_spans(self, predicted_spans: Iterable[Sequence[int]]) -> "TaggedSentence":
        """Returns a completely annotated copy that also has the `predicted_spans` that overlap none of `spans`."""
        new_spans = [
            (start, end)
            for start, end in predicted_spans
            if all(end <= gold_start or gold_end <= start for gold_start, gold_end in self.spans)
        ]
        return TaggedSentence(self.text, tuple(sorted([*self.spans, *new_spans])))


def count_characters(sentences: Iterable[HasText]) -> int:
    """Returns the total text length of `sentences`."""
    return sum(len(sentence.text) for sentence in sentences)


def subsample_texts[Item: HasText](sentences: Sequence[Item], max_characters: int) -> list[Item]:
    """Returns evenly spaced `sentences` with a total length of at most about `max_characters`."""
    return list(sentences[:: 1 + count_characters(sentences) // max_characters])


def read_tagged_sentences(path: PathLike, encoding: str | None = None) -> list[TaggedSentence]:
    """Reads a file with a token and its BIO or BMES tag on each line, and a blank line after each sentence.

    Args:
        path: The file, which may be compressed.
        encoding: Its encoding, or None to detect it.

    Raises:
        InputError: If a line is malformed, or no token is tagged as a person.
    """
    source_name = get_source_name(path)
    with open_binary_stream(path, source_name, preload=True) as stream:
        lines = list(_parse_lines(decode_lines(stream, source_name, encoding), source_name))
    # If an editor has inserted a blank line after every line, only two or more blank lines end a sentence.
    if not any(line and next_line for line, next_line in itertools.pairwise(lines)):
        lines = [line for previous_line, line in itertools.pairwise([None, *lines]) if line or not previous_line]
    if all(lines[:-1]):  # The file has no blank lines between sentences.
        lines = list(_insert_sentence_breaks(filter(None, lines)))
    sentences = [
        _build_sentence(filter(None, group)) for has_tokens, group in itertools.groupby(lines, bool) if has_tokens
    ]
    if not any(sentence.spans for sentence in sentences):
        raise InputError(f"{source_name} has no person tags. Tag people as PER, PERSON or NAME, as in `张 B-PER`.")
    return sentences


def is_tagged_file(path: PathLike, encoding: str | None) -> bool:
    """Returns whether most of the first 100 lines of `path`, decoded with `encoding`, are a short token and a tag."""
    with open_binary_stream(path, str(path), preload=False) as stream:
        if is_workbook(stream):
            return False
        lines = [line for line in itertools.islice(decode_lines(stream, str(path), encoding), 100) if line.strip()]
    matches = [match for line in lines if len(line) < 20 and (match := _match_line(line))]
    return 2 * len(matches) > len(lines) and any(match["entity_type"] or match["prefix"] in "Oo" for match in matches)


def tag_relation_examples(examples: Sequence[Example]) -> list[TaggedSentence]:
    """Returns a partially annotated sentence for each distinct text of `examples`.

    Its spans are the heads and tails of the examples with that text, and any other example's names of three or more
    characters.
    """
    names_by_text: dict[str, set[str]] = {}
    for example in examples:
        names_by_text.setdefault(example.text, set()).update(example.pair)
    # A short name, such as 高峰, is often a common word in another text.
    long_name_matcher = NameMatcher({name for names in names_by_text.values() for name in names if len(name) > 2})
    sentences = []
    for text, names in names_by_text.items():
        matcher = NameMatcher(names | {name for *_, name in long_name_matcher.find_matches(text)})
        spans = tuple((start, end) for start, end, _ in matcher.find_matches(text))
        sentences.append(TaggedSentence(text, spans, is_complete=False))
    return sentences


def _match_line(line: str) -> re.Match[str] | None:
    if len(line) > MAX_LINE_LENGTH:
        return None
    return _LINE_PATTERN.fullmatch(line) or _LINE_PATTERN.fullmatch(line.lstrip())


def _parse_lines(lines: Iterable[str], source_name: str) -> Iterator[_ParsedLine]:
    """Skips up to `MAX_HEADER_LINES` malformed lines before the first tag, and raises for any other."""
    header_line_count, has_seen_tag = 0, False
    for line_number, line in enumerate(lines, 1):
        if not line.strip(' \t\r\n\u3000,;|"') or line.startswith("-DOCSTART-"):
            yield None
        elif match := _match_line(line):
            if header_line_count and not has_seen_tag:
                log.warning(
                    f"{source_name}: the tags start at row {line_number}; earlier rows are skipped as a header."
                )
            has_seen_tag = True
            yield match
        elif has_seen_tag or header_line_count == MAX_HEADER_LINES:
            raise InputError(
                f"{source_name}, row {line_number}: {line.strip()[:30]!r} is not a token and its BIO or BMES tag, "
                "as in `张 B-PER`. Fix or remove that row."
            )
        else:
            header_line_count += 1


def _insert_sentence_breaks(lines: Iterable[re.Match[str]]) -> Iterator[_ParsedLine]:
    for line in lines:
        yield line
        if line["token"] in _SENTENCE_TERMINATORS:
            yield None


def _build_sentence(lines: Iterable[re.Match[str]]) -> TaggedSentence:
    spans: list[Span] = []
    tokens, offset, is_span_open = [], 0, False
    for line in lines:
        token, prefix = line["token"] or " ", line["prefix"].upper()
        if len(token) > 2 and token[0] == token[-1] == '"':
            token = token[1:-1].replace('""', '"')
        is_person = prefix != "O" and (line["entity_type"] or "").lower() in PERSON_ENTITY_TYPES
        if is_person and is_span_open and prefix in "IMEL":
            spans[-1] = (spans[-1][0], offset + len(token))
        elif is_person:
            spans.append((offset, offset + len(token)))
        is_span_open = is_person and prefix in "BIM"
        tokens.append(token)
        offset += len(token)
    return TaggedSentence("".join(tokens), tuple(spans))
