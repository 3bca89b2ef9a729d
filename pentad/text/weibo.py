"""Column names and markup patterns of Weibo posts.

The patterns behave the same in RE2 and in `re`, and have no capturing groups.
"""

TEXT_COLUMN_ALIASES = (
    *("review", "content", "comment", "sentence", "post", "weibo", "text_a"),
    *("文本", "内容", "正文", "句子", "评论", "评论内容", "微博", "微博内容", "微博正文", "微博中文内容"),
)

HAN_RANGE = "\u3400-\u9fff"
_BLANK_CHARACTER = "[\\s\xa0\u200b-\u200f\u3000\ufeff\ufe0f\ue000-\uf8ff]"
_AT_SIGN = "[@＠]"
_USERNAME_CHARACTER = f"[{HAN_RANGE}A-Za-z0-9_·\\-]"

EMOTICON_PATTERN = f"[\\[［][{HAN_RANGE}A-Za-z0-9]{{1,10}}[\\]］]"
MENTION_PATTERN = f"{_AT_SIGN}{_USERNAME_CHARACTER}{{1,30}}"
URL_PATTERN = "[Hh][Tt][Tt][Pp][Ss]?://[A-Za-z0-9./?=&%_~:+\\-]+"
TOPIC_PATTERN = "[#＃][^#＃\\n]{1,60}[#＃]"

# The "//@username:" that separates a repost's comment from the text that it quotes.
REPOST_MARKER_PATTERN = f"[/／][/／]{_BLANK_CHARACTER}?{_AT_SIGN}{_USERNAME_CHARACTER}*[:：]?"


def _build_reposted_text_pattern(marker: str, placeholder: str) -> str:
    """Returns a pattern for all of a repost chain except its first non-empty comment.

    Args:
        marker: The pattern that separates two comments.
        placeholder: A pattern for what an empty comment may contain, besides blanks, mentions and full stops.
    """
    mention = f"(?:回[复覆復])?{_AT_SIGN}{_USERNAME_CHARACTER}+[:：]?"
    empty_comment = f"(?:{_BLANK_CHARACTER}|{placeholder}|[Rr]epost|{mention}|[.。])*"
    return f"^(?:{empty_comment}(?:{marker}))+|(?:{marker})[\\s\\S]*"


REPOSTED_TEXT_PATTERN = _build_reposted_text_pattern(REPOST_MARKER_PATTERN, "[转轉][发發](?:微博)?")

# The remaining patterns also match text from a crawler, and text with spaces between its words or characters.
_SPACES = "[ \t\xa0\u3000]*"


def _allow_spaces(*patterns: str) -> str:
    return _SPACES.join(patterns)


SPACED_EMOTICON_PATTERN = _allow_spaces("[\\[［]", f"(?:[{HAN_RANGE}A-Za-z0-9]{_SPACES}){{1,10}}[\\]］]")

_HTML_TAG = "</?(?:a|br|div|img|p|span)(?:[\\s/][^<>]*)?>"
# An emoticon is an image with its code in `alt`, so the parts of the tag before and after the code match separately.
_HTML_ATTRIBUTE = "\\s+[a-z\\-]+=(?:\"[^\"<>]*\"|'[^'<>]*')"
_IMAGE_TAG_PARTS = f"<img\\s[^<>\\[]*alt=[\"']?|(?:[\"']?(?:{_HTML_ATTRIBUTE})+|[\"'])\\s*/?>"
_NAME_AND_COLON = f"{_AT_SIGN}(?:{_USERNAME_CHARACTER}|{_SPACES}|</a>)*[:：]"
_REPOST_PLACEHOLDER = _allow_spaces("[转轉]", "[发發]", f"(?:{_allow_spaces(*'微博')})?")
# weiboSpider writes a repost as three fields: "转发理由:comment", "原始用户: author" and "转发内容: quoted text".
_COMMENT_FIELD = _allow_spaces(*"转发理由", "[:：]")
_QUOTE_FIELDS = f"(?:{_allow_spaces(*'原始用户', '[:：]')}[^:：]*|\\n){_allow_spaces(*'转发内容', '[:：]')}"
_CRAWLED_REPOST_MARKER = "|".join(
    [
        _allow_spaces("[/／]", f"[/／](?:{_BLANK_CHARACTER}|{_HTML_TAG})*{_NAME_AND_COLON}"),
        f"[/／][/／]{_BLANK_CHARACTER}?(?:{_HTML_TAG})?{_AT_SIGN}{_USERNAME_CHARACTER}*",
        _QUOTE_FIELDS,
    ]
)
_REPLY_PREFIX = _allow_spaces("回", "[复覆復]", f"(?:{_HTML_TAG})?{_NAME_AND_COLON}")
# Everything that the author of a post did not write: quoted text, HTML, and what Weibo and crawlers insert.
MARKUP_PATTERN = "|".join(
    [
        _build_reposted_text_pattern(
            _CRAWLED_REPOST_MARKER, f"{_COMMENT_FIELD}|{_REPLY_PREFIX}|{_REPOST_PLACEHOLDER}|{_HTML_TAG}"
        ),
        f"^{_BLANK_CHARACTER}*{_COMMENT_FIELD}",
        _REPLY_PREFIX,
        _IMAGE_TAG_PARTS,
        _HTML_TAG,
        "&[a-z]{2,6};",
        _allow_spaces("[.…]*", "[展收]", "[开起]", "全", "文[cd]?"),
        _allow_spaces("\\[", *"组图共", "[0-9]+", "张", "\\]", f"(?:{_allow_spaces(*'原图')})?"),
    ]
)
