import headline


def test_salient_keeps_first_sentence_and_document_order():
    text = "Kucing tidur. Cuaca baik. Harga ayam naik. Ayam naik lagi. Harga naik."
    normal_row, repetitive_row, empty_row = headline.salient([text, "Banjir. . . Banjir. . .", " "], sentences=2)
    assert normal_row["salient"] == ["Kucing tidur.", "Harga ayam naik."]
    assert len(repetitive_row["salient"]) == 2
    assert (empty_row["salient"], empty_row["error"]) == ([], "the text is empty")
