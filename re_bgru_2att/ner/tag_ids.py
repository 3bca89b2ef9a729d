"""The ids and feature sizes that the tagger's preprocessor and model share."""

# The BMES tags, and the tag of a character outside any name.
OUTSIDE, BEGIN, MIDDLE, END, SINGLE = range(5)
TAG_COUNT = 5

PADDING_ID, UNKNOWN_ID = range(2)
RESERVED_TOKENS = ("<gap>", "<unknown>")

# Sentences are packed into one sequence with this many padding steps between them. No layer has a larger dilation,
# so no information crosses a sentence boundary.
SEPARATOR_LENGTH = 4

# The lengths of the gazetteer words that are matched at each character.
WORD_LENGTHS = (2, 3, 4)
WORD_CLASS_COUNT = 32
# For each length, the class of the word that starts at a character and of the word that ends there.
WORD_FEATURE_COUNT = 2 * len(WORD_LENGTHS)
CHARACTER_FEATURE_COUNT = 16
