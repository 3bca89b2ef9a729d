from sentiment.data.examples import stream_posts
from sentiment.training.distillation import split_into_fragments


def test_fragments_are_whole_clauses_with_their_emoticons():
    author_text = "".join(f"这是第{index}句话，[哈哈]" for index in range(30))
    quoted_text = "看看http://t.cn/a?b=1 "
    (post,) = stream_posts([f"{author_text}//@某人:{quoted_text}"])
    fragments = list(split_into_fragments([post], seed=1))
    *author_fragments, quoted_fragment = (fragment.text for fragment in fragments)

    assert len(author_fragments) > 5
    assert "".join(author_fragments) in author_text
    assert all(text.startswith("这是") and text.endswith("[哈哈]") for text in author_fragments)
    assert quoted_fragment == quoted_text
    assert all(fragment.row is post.row for fragment in fragments)
