"""Removes markup and boilerplate from published or scraped articles, in TensorFlow ops."""

import html
import html.entities

import tensorflow as tf

from headline.malay.word_lists import MONTHS
from headline.preprocessing.regex_ops import SENTINEL, apply_rewrites, is_full_match, join_rows, split_texts

_NON_CONTENT_TAGS = (
    "script",
    "style",
    "head",
    "nav",
    "aside",
    "footer",
    "figcaption",
    "noscript",
    "iframe",
    "svg",
    "button",
)
_BLOCK_TAGS = "p|br|hr|div|h[1-6]|li|ul|ol|tr|table|blockquote|section|article|header|main|figure|body|html"
_TAG_REMAINDER = r"(?:\s[^<>]*)?/?>"
_MARKUP_REWRITES = [
    (r"<!\[CDATA\[|\]\]>", ""),
    (
        "(?is)<!--.*?(?:-->|$)|"
        + "|".join(rf"<{tag}(?:\s[^<>]*[^<>/])?\s*>.*?(?:</{tag}\s*>|$)" for tag in _NON_CONTENT_TAGS),
        " ",
    ),
    (rf"(?i)</?(?:{_BLOCK_TAGS}){_TAG_REMAINDER}", "\n\n"),
    (rf"(?i)</?t[dh]{_TAG_REMAINDER}", " "),
    (rf"(?i)<[/!?]?[a-z][a-z:-]*{_TAG_REMAINDER}|<\?xml[^<>]*>", ""),
]
_CONTROL_CHARACTER = r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}\x{fffd}]"
_WHITESPACE_REWRITES = [
    (_CONTROL_CHARACTER, ""),
    (r"\r\n?|[\v\f\x{85}\x{2028}\x{2029}]", "\n"),
    (r"[\t\p{Zs}]{2,}|[\t\x{a0}\x{1680}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}]", " "),
    (r" \n ?|\n ", "\n"),
    (r"^\s+|\s+$", ""),
]

_DATE = rf"(?:\d{{1,2}} ?(?i:{MONTHS})\.?|(?i:{MONTHS})\.? \d{{1,2}})(?:,? \d{{4}})?"
_UPPERCASE_LOCATION = r"\p{Lu}[\p{Lu}'’.]+(?:(?:[ /-]|/ )\p{Lu}[\p{Lu}'’.]+){0,3}"
_LOCATION = r"\p{Lu}[\pL'’]+(?:[ /]\p{Lu}[\pL'’]+){0,2}"
_LOCATION_QUALIFIER = rf"(?:, {_LOCATION})?(?: ?\({_LOCATION}\))?"
_DASH = r"(?: [-–—]+ ?|[-–—]+ |[–—]|--)"
_DATELINE_DATE = rf",? ?\(?{_DATE}\)?(?: ?\({_LOCATION}\))?(?: ?[-–—:]+ ?)"
_NEWS_AGENCIES = r"bernama|afp|reuters|agensi|xinhua|utusan(?: online| malaysia)?|harakahdaily"
_CREDIT_LABELS = "sumber|foto|gambar|baca juga|artikel berkaitan"
_AUTHOR_NAMES = r"(?: \p{Lu}[\pL.'’]*| dan| bin| binti){1,8}"
_BOILERPLATE_REWRITES = [
    (r"(?:\bA\+ ?A[-–]|\bA[-–] ?(?:A )?A\+) ?", ""),
    (rf"(?im)^(?:advertisement|iklan|gambar hiasan\.?|\(?(?:{_CREDIT_LABELS}) ?:.{{0,120}})$", ""),
    (rf"^\s*(?i:(?:artikel |laporan |ditulis )?oleh)(?: ?: ?[^\n]{{1,80}}|{_AUTHOR_NAMES})\n", ""),
    (rf"^\s*(?:{_UPPERCASE_LOCATION}|{_LOCATION}){_LOCATION_QUALIFIER}{_DATELINE_DATE}", ""),
    (rf"^\s*(?:{_UPPERCASE_LOCATION}|{_LOCATION}){_LOCATION_QUALIFIER}(?: ?[:|] ?|{_DASH})([^\p{{Ll}} ])", r"\1"),
    # A caption or a standfirst may precede the dateline.
    (rf"^((?:[^\n]*\n+){{1,2}}){_UPPERCASE_LOCATION}{_LOCATION_QUALIFIER}(?:{_DATELINE_DATE}| ?: |{_DASH})", "\\1\n"),
    (rf"(?i)(?:\s[-–—]+|[-–—]{{2,}}|\n) ?(?:{_NEWS_AGENCIES})[ \d/]*\.?\s*$", ""),
    (r"([.!?”\"’])\s*[-–—]+ ?\p{Lu}[\pL\d.]*(?: \p{Lu}[\pL\d]*){0,2}\s*$", r"\1"),
    (r"^\s+|\s+$", ""),
]
# A paragraph ends only at a blank line, a short line or a complete sentence. Other line breaks are hard wrapping.
_LINE_UNWRAP_REWRITES = [
    (r"([^\n]{50}[\pL\d]|,)\n([^\n])", rf"\1{SENTINEL}\2"),
    (r"([^\n.!?])\n(\p{Ll})", r"\1 \2"),
    (SENTINEL, " "),
    (r"\n{2,}", "\n"),
]


class Cleaner(tf.Module):
    """Extracts the body text of articles."""

    def __init__(self) -> None:
        # References below 256 are in the table because browsers decode some of them as Windows-1252.
        entities = [f"&{name}" for name in html.entities.html5 if name.endswith(";")]
        entities += [f"&#{code};" for code in range(256)]
        self.entity_table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(entities, [html.unescape(entity) or " " for entity in entities]), ""
        )

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Returns `(rows,)` `texts` without markup, bylines, datelines or credits, with one paragraph per line."""
        return apply_rewrites(self.strip_markup(texts), _BOILERPLATE_REWRITES + _LINE_UNWRAP_REWRITES)

    def strip_markup(self, texts: tf.Tensor) -> tf.Tensor:
        """Returns `(rows,)` `texts` without markup and with normalized whitespace, which is all that a title needs."""
        valid_texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        texts = apply_rewrites(valid_texts, [(SENTINEL, ""), *_MARKUP_REWRITES])
        # Feeds contain escaped markup, so tags are removed again after unescaping.
        return apply_rewrites(self._unescape_entities(texts), _MARKUP_REWRITES + _WHITESPACE_REWRITES)

    def _unescape_entities(self, texts: tf.Tensor) -> tf.Tensor:
        delimited = apply_rewrites(texts, [(r"&(?:amp;)*(#?\w{1,32};)", rf"{SENTINEL}&\1{SENTINEL}")])
        pieces = split_texts(delimited, SENTINEL)
        is_numeric = is_full_match(pieces.values, r"&#(?:\d{1,6}|[xX][[:xdigit:]]{1,5});")
        codes = apply_rewrites(tf.where(is_numeric, pieces.values, "0"), [("[&#;]", ""), ("^[xX]", "0x")])
        characters = tf.strings.unicode_encode(tf.cast(tf.strings.to_number(codes), tf.int32)[:, None], "UTF-8")
        table_values = self.entity_table.lookup(pieces.values)
        decoded = tf.where(table_values != "", table_values, tf.where(is_numeric, characters, pieces.values))
        return join_rows(pieces.with_values(decoded))
