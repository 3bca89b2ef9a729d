"""The tensor sizes that the document model and the code that builds its inputs share."""

# The number of earlier mentions to which a new name may be linked.
ANTECEDENT_COUNT = 24
# The characters before and after a mention that word attention reads.
WINDOW_BEFORE, WINDOW_AFTER = 26, 14
WINDOW_LENGTH = WINDOW_BEFORE + WINDOW_AFTER
# The characters in one step of the BiGRU. The convolutions below it already relate neighbouring characters.
STRIDE = 2
# Padding; then outside a name, in another's name or in the person's own, each with two binary flags.
MARKER_COUNT = 1 + 3 * 4

# The number of values of each one-hot feature of two mentions.
DISTANCE_BUCKETS, SENTENCE_GAP_BUCKETS, MENTION_GAP_BUCKETS, NAME_LENGTH_BUCKETS = 12, 4, 5, 6
_NAME_FEATURE_COUNT = 10 + 2 * NAME_LENGTH_BUCKETS
_MENTION_FEATURE_COUNT = _NAME_FEATURE_COUNT + DISTANCE_BUCKETS + SENTENCE_GAP_BUCKETS + MENTION_GAP_BUCKETS + 1
LINK_FEATURE_COUNT = _MENTION_FEATURE_COUNT + 1
PAIR_FEATURE_COUNT = _MENTION_FEATURE_COUNT
