"""The special tokens, and the feature sizes that preprocessing and the model share."""

SPECIAL_TOKENS = ("<padding>", "<unknown>", "<end>")
PADDING_ID, UNKNOWN_ID, END_ID = range(len(SPECIAL_TOKENS))

# Each source token has this many categorical features, with this many values each.
TOKEN_FEATURE_COUNT, TOKEN_FEATURE_CARDINALITY = 8, 16
SYLLABLES_PER_TOKEN, SYLLABLE_BUCKET_COUNT = 3, 4096
# The lower bound of each bucket of a source position's offset from the last copied position.
OFFSET_BUCKET_STARTS = (-(2**20), -3, 0, 1, 2, 3, 4, 7, 13)
# The one-hot offset bucket, a same-sentence feature and the coverage.
RELATIVE_FEATURE_COUNT = len(OFFSET_BUCKET_STARTS) + 2
# Tokens that titles insert between an article's words. A copying model is trained to generate them, which keeps its
# decoder aligned with the title during teacher forcing.
CONNECTIVES = (",", ":", "-", "di", "ke", "dari", "dalam", "pada", "untuk", "bagi", "dengan", "dan", "yang", "kini")
