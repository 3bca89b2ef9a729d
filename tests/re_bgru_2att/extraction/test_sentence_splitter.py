import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from pentad.tensor_ops import to_string_tensor
from re_bgru_2att.extraction.sentence_splitter import split_sentences
from tests.re_bgru_2att.extraction.helpers import decode_strings

# A leading closing quote is covered by the expected failure below.
DOCUMENTS = st.text("张a。”， \n\r\u3000😀", max_size=12).filter(lambda text: not text.lstrip().startswith("”"))


def split_text(text):
    return decode_strings(split_sentences(to_string_tensor([text])).to_strings())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("他说：“走吧！”大家就走了。真的？！", ["他说：“走吧！”", "大家就走了。", "真的？！"]),
        ("张三的妻子是李\r\n梅。", ["张三的妻子是李梅。"]),
        (
            "小传\n　　他早年在县城的学堂里读\n书，后来去了\n省城。",
            ["小传", "他早年在县城的学堂里读书，后来去了省城。"],
        ),
        ("第一章家世\n　　他生于县城。", ["第一章家世", "他生于县城。"]),
        ("张三老师\n李四学生\n\n完。", ["张三老师", "李四学生", "完。"]),
        ("张三 的 妻子 是 Mary Lee 。", ["张三的妻子是Mary Lee。"]),
        (" \n", []),
    ],
)
def test_split_sentences(text, expected):
    assert split_text(text) == expected


@given(st.lists(DOCUMENTS, max_size=4))
def test_splitting_preserves_characters_offsets_and_document_boundaries(texts):
    batch = split_sentences(to_string_tensor(texts))
    sentences = decode_strings(batch.to_strings())
    assert sentences == [sentence for text in texts for sentence in split_text(text)]
    joined_text, positions = "".join(sentences), tf.range(tf.size(batch.source_indices))
    locations = zip(
        batch.get_document_ids(positions).numpy(),
        batch.get_document_spans(positions, positions + 1)[0].numpy(),
        strict=True,
    )
    assert "".join(texts[document_id][offset] for document_id, offset in locations) == joined_text
    assert "".join(joined_text.split()) == "".join("".join(texts).split())


@pytest.mark.xfail(strict=True, reason="a run of terminators and closing punctuation can span two documents")
def test_leading_closing_quote_does_not_depend_on_previous_document():
    assert decode_strings(split_sentences(to_string_tensor(["。", "”a"])).to_strings()) == ["。", *split_text("”a")]
