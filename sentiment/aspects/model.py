"""The Keras model that tags the tokens of opinion targets. Its layer and input names are stored in `aspects.keras`."""

import keras
from keras import layers, ops

from pentad.layers.dropout import Dropout
from sentiment.model import apply_both_directions
from sentiment.preprocessing.input_format import MAX_NGRAM_ORDER, PADDING_ID

TAGGER_FILE = "aspects.keras"
OUTSIDE, BEGIN, INSIDE = TAGS = range(3)
# A dictionary word's class is the first of these that its part of speech starts with, and the bin of its count. Class 0
# is no word.
POS_PREFIXES = ("nr", "ns", "n", "vn", "v", "a", "d", "r", "m", "")
FREQUENCY_BIN_EDGES = (100, 2000)
WORD_CLASS_COUNT, WORD_CLASS_DIM = 1 + len(POS_PREFIXES) * (len(FREQUENCY_BIN_EDGES) + 1), 8
# A token's id, the class of the word of each length that ends at it, and that of each longer word that starts at it.
FEATURE_COUNT = 2 * MAX_NGRAM_ORDER
FILTER_COUNT, KERNEL_SIZE, UNITS = 96, 3, 48
TOKEN_DROPOUT, DROPOUT = 0.15, 0.25


def build_tagger_model(vocabulary_size: int, embedding_dim: int) -> keras.Model:
    """Builds a model from right-padded `(batch, time, FEATURE_COUNT)` ids to `(batch, time, len(TAGS))` logits."""
    inputs = keras.Input((None, FEATURE_COUNT), dtype="int32", name="features")
    mask = ops.not_equal(inputs[..., 0], PADDING_ID)
    embeddings = layers.Embedding(vocabulary_size, embedding_dim, name="embedding")(inputs[..., 0])
    word_embeddings = layers.Embedding(WORD_CLASS_COUNT, WORD_CLASS_DIM, name="word_classes")(inputs[..., 1:])
    embeddings = ops.concatenate(
        [Dropout(TOKEN_DROPOUT, noise_shape=(None, None, 1))(embeddings), *ops.unstack(word_embeddings, axis=2)], -1
    )
    embeddings *= ops.cast(mask, "float32")[..., None]
    features = layers.Conv1D(FILTER_COUNT, KERNEL_SIZE, padding="same", activation="relu", name="ngrams")(embeddings)
    features = Dropout(DROPOUT)(features)
    states = Dropout(DROPOUT)(ops.concatenate(apply_both_directions(features, mask, UNITS), axis=-1))
    logits = layers.Dense(len(TAGS), name="tags")(ops.concatenate([states, features], axis=-1))
    return keras.Model(inputs, logits, name="target-tagger")
