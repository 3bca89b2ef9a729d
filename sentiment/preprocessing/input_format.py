"""The constants that define the network's inputs. The Keras model imports them, so this imports no TensorFlow."""

PADDING_ID, UNKNOWN_ID = range(2)
RESERVED_TOKENS = ("<padding>", "<unknown>")

MAX_NGRAM_ORDER = 3
# A token has one feature for the n-gram of each order that ends at it, followed by one for its polarity.
FEATURES_PER_TOKEN = MAX_NGRAM_ORDER + 1
