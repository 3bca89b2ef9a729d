"""The ids and tensor layout that the preprocessor and the model share."""

# Entities are numbered in text order. A repeat is a mention other than the selected one.
PADDING_ID, UNKNOWN_ID, FIRST_ENTITY_ID, SECOND_ENTITY_ID, FIRST_REPEAT_ID, SECOND_REPEAT_ID = range(6)
RESERVED_TOKENS = ("<padding>", "<unknown>", "<first>", "<second>", "<first again>", "<second again>")
# The texts whose pretrained embeddings the reserved tokens get in a BERT encoder.
RESERVED_TOKEN_TEXTS = ("", "", "甲", "乙", "甲", "乙")

# A token's entity type: its position in a mention or, outside all mentions, whether it equals a surname.
OUTSIDE_TYPE = 0
HEAD_START_TYPE, HEAD_INSIDE_TYPE, HEAD_END_TYPE, TAIL_START_TYPE, TAIL_INSIDE_TYPE, TAIL_END_TYPE = range(1, 7)
SURNAME_MATCH_BASE_TYPE = 6  # Plus 1 for the first entity's surname and 2 for the second's.
ENTITY_TYPE_COUNT = 10

NON_ASCII_WHITESPACE = "\xa0\u200b\u3000\ufeff"

MAX_DISTANCE = 60
PAIR_FEATURE_COUNT = 12
NAME_SUFFIX_LENGTH = 2

# The last axis of the model's `tokens` input. Distances are clipped, and offset by `MAX_DISTANCE`.
CHANNEL_COUNT = 4
CHARACTER_CHANNEL, TYPE_CHANNEL, HEAD_DISTANCE_CHANNEL, TAIL_DISTANCE_CHANNEL = range(CHANNEL_COUNT)
