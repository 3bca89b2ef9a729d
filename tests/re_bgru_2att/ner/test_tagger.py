from re_bgru_2att.ner.tagger import SLICE_LENGTH


def test_names_do_not_depend_on_adjacent_sentences_or_slice_boundaries(predictor, sample_rows):
    texts = [row["text"] for row in sample_rows[:150]]
    assert sum(map(len, texts)) > SLICE_LENGTH
    batched_names = predictor.find_names(texts)
    assert sum(map(len, batched_names)) > len(texts)
    assert batched_names == [predictor.find_names([text])[0] for text in texts]
