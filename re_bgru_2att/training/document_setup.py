"""Builds and trains the document model: its vocabulary, its embeddings and the documents of each epoch."""

import random
from collections.abc import Callable, Sequence

import keras

from pentad.console import log
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.runtime.devices import is_gpu_device
from pentad.text.word_embeddings import build_embedding_matrix, train_word2vec
from pentad.training.training_run import TrainingRun
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL, LabelledDocument
from re_bgru_2att.data.text_folding import fold_text
from re_bgru_2att.extraction.export_module import ExtractionExportModule
from re_bgru_2att.extraction.model import CHARACTER_MODEL, EMBEDDING_LAYER, NORMALIZATION_LAYER, build_document_model
from re_bgru_2att.extraction.preprocessor import DocumentPreprocessor
from re_bgru_2att.extraction.vocabulary import DocumentVocabulary
from re_bgru_2att.modeling.gru import set_use_cudnn
from re_bgru_2att.ner.conll import subsample_texts
from re_bgru_2att.ner.tag_ids import RESERVED_TOKENS
from re_bgru_2att.ner.tagger import NameTagger
from re_bgru_2att.preprocessing.character_table import select_frequent_characters
from re_bgru_2att.training.document_batches import BatchBuilder
from re_bgru_2att.training.document_data import build_generator
from re_bgru_2att.training.document_encoder import StateCache, build_pretrained_encoder
from re_bgru_2att.training.document_trainer import DocumentTrainer

EMBEDDING_STD, WORD2VEC_EPOCHS = 0.5, 5
# The size of the sample on which the pretrained states are standardized.
NORMALIZATION_CHARACTERS = 10_000
# Each epoch has this fraction of the completely labelled documents that state no relation.
UNRELATED_DOCUMENT_RATE = 0.4
# Relation words are reported for a relation if at least this fraction of its training triples have one.
MIN_WORD_FRACTION = 0.2


def train_document_model(
    run: TrainingRun,
    config: RelationConfig,
    labels: Sequence[str],
    directed_labels: Sequence[str],
    documents: Sequence[LabelledDocument],
    validation_documents: Sequence[LabelledDocument],
    name_source: NameTagger | PretrainedBert,
) -> ExtractionExportModule:
    """Trains or resumes the `documents` stage of `run`.

    Args:
        run: The active training run.
        config: Its settings.
        labels: The relations, excluding the no-relation class.
        directed_labels: Those whose head and tail are not interchangeable.
        documents: The training set, to which generated documents are added.
        validation_documents: The validation set.
        name_source: The trained name tagger, or the encoder that `config.document_encoder` names.
    """
    log.info("Training the document model.")
    keras.utils.set_random_seed(config.seed)
    has_encoder = isinstance(name_source, PretrainedBert)
    get_documents = _make_epoch_sampler(config, labels, documents, regenerate=not has_encoder)
    first_documents = get_documents(1)
    texts = [fold_text(document.text) for document in first_documents]
    pretrained_model = None
    if isinstance(name_source, PretrainedBert):
        characters, pretrained_model = build_pretrained_encoder(name_source, config.document_encoder_layers)
    else:
        characters = [*RESERVED_TOKENS, *select_frequent_characters(texts, config.minimum_count)]
    relations = [label for label in labels if label != ALIAS_LABEL] or list(labels)
    vocabulary = DocumentVocabulary(
        characters,
        relations,
        directed_relations=[relation for relation in relations if relation in directed_labels],
        word_relations=[relation for relation in relations if _has_relation_words(relation, first_documents)],
        has_alias_label=ALIAS_LABEL in labels,
    )
    model = build_document_model(config, len(characters), len(relations), pretrained_model)
    if not has_encoder and config.vector_epochs:
        epoch_count = min(config.vector_epochs, WORD2VEC_EPOCHS)
        vectors = train_word2vec(list(map(list, texts)), config.document_dim, epoch_count, config.seed, run.time_budget)
        matrix = build_embedding_matrix(vectors, characters, EMBEDDING_STD, config.seed)
        model.get_layer(CHARACTER_MODEL).get_layer(EMBEDDING_LAYER).embeddings.assign(matrix)

    set_use_cudnn(model, is_gpu_device(run.device))
    preprocessor = DocumentPreprocessor(characters)
    state_cache = StateCache(preprocessor, pretrained_model) if pretrained_model else None
    if state_cache:
        sample = [document.text for document in subsample_texts(first_documents, NORMALIZATION_CHARACTERS)]
        model.get_layer(CHARACTER_MODEL).get_layer(NORMALIZATION_LAYER).adapt(
            state_cache.get_states(sample)[None].astype("float32")
        )
    trainer = DocumentTrainer(
        config,
        model,
        BatchBuilder(preprocessor, vocabulary, config.passage_length),
        state_cache,
        get_documents,
        [document.merge_aliases() for document in validation_documents],
    )
    run.train_model(trainer, stage="documents")
    tagger = name_source if isinstance(name_source, NameTagger) else None
    return ExtractionExportModule(model, vocabulary, preprocessor, tagger, config.passage_length)


def _make_epoch_sampler(
    config: RelationConfig, labels: Sequence[str], documents: Sequence[LabelledDocument], regenerate: bool
) -> Callable[[int], list[LabelledDocument]]:
    """`regenerate` is false for a pretrained encoder, which would have to read the new documents of every epoch."""
    generator = build_generator(config, labels, documents)
    documents = [document.merge_aliases() for document in documents]

    def sample_documents(epoch: int) -> list[LabelledDocument]:
        rng = random.Random(config.seed + 2**31 * epoch)
        sampled = [
            document
            for document in documents
            if document.triples or document.unrelated_pairs is not None or rng.random() < UNRELATED_DOCUMENT_RATE
        ]
        seed = rng.getrandbits(64) if regenerate else config.seed + 2**31
        return (sampled or documents) + generator.generate_documents(config.generated_documents, seed)

    return sample_documents


def _has_relation_words(relation: str, documents: Sequence[LabelledDocument]) -> bool:
    words = [triple.word for document in documents for triple in document.triples if triple.relation == relation]
    return sum(map(bool, words)) > MIN_WORD_FRACTION * len(words)
