from pentad.data.dataset_splits import DatasetSplits
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.data.labelled_documents import LabelledDocument, Mention
from re_bgru_2att.training.document_data import add_name_spans, add_tagged_documents, prepare_training_data

CONFIG = RelationConfig(name_lexicon=False, generated_documents=5, development_share=0.2)
ROW = {"head": "王强", "tail": "赵敏", "relation": "NA", "text": "王强见到赵敏。"}


def build_splits(records):
    return DatasetSplits("train", {"train": read_labelled_examples(records)}, {"train": "train"}, False)


def test_pair_rows_are_unchanged():
    data = prepare_training_data(splits := build_splits([ROW]), CONFIG)
    assert data.row_splits is splits and not data.generated and not any(data.documents.values())


def test_documents_are_split_without_leakage_and_converted_to_rows():
    labels = {"people": ["张伟", "李娜", "王强"], "triples": [["张伟", "李娜", "夫妻"]]}
    records = [{"text": f"张伟和李娜见了王强{index % 10}次。", **labels} for index in range(20)]
    data = prepare_training_data(build_splits([*records, ROW]), CONFIG)
    train, dev = ({document.text for document in data.documents[split]} for split in ("train", "dev"))
    assert dev and len(train) + len(dev) == len(train | dev) == 10 and len(data.generated) == 5
    assert {row.text for row in data.row_splits.examples["dev"] if row.is_derived} == dev
    assert {row.relation for row in data.row_splits.examples["train"] if row.text in train} == {"夫妻", "NA"}


def test_predicted_spans_add_people_but_never_replace_labelled_mentions():
    document = LabelledDocument("王强张伟和王强张伟", (Mention(2, 4, 0),), ())
    mentions = add_name_spans(document, [(0, 2), (3, 5), (5, 7), (7, 9)]).mentions
    new_id = mentions[0].person
    assert new_id != 0 and mentions == ((0, 2, new_id), (2, 4, 0), (5, 7, new_id), (7, 9, 0))


def test_tagged_documents_are_folded():
    document = LabelledDocument("張偉來了", (Mention(0, 2, 0),), ())
    assert add_tagged_documents(None, [], [document]) is None
    (sentence,) = add_tagged_documents(None, [document], []).splits["train"]
    assert (sentence.text, sentence.spans) == ("张伟来了", ((0, 2),))
