"""Scores `extract` on labelled documents and the names on tagged files, and samples triples from raw text to judge.

python -m benchmarks.extraction_quality RUN [--documents dev.jsonl] [--names test.bio] [--judge articles.jsonl]
"""

import argparse
import random
from typing import Any

import jieba.posseg

import re_bgru_2att
from pentad.tables import write_table
from re_bgru_2att.extraction.documents import stream_document_chunks
from re_bgru_2att.extraction.metrics import build_document_table
from re_bgru_2att.ner.conll import read_tagged_sentences

JUDGED_TRIPLE_COUNT = 50


def find_jieba_spans(texts: Any) -> dict[str, Any]:
    """Returns the person names that jieba finds in the string tensor `texts`, in the name tagger's output format."""
    spans = []
    for row_index, text in enumerate(texts.numpy()):
        end = 0
        for word, pos_tag in jieba.posseg.cut(text.decode()):
            end += len(word)
            if pos_tag.startswith("nr"):
                spans.append((row_index, end - len(word), end))
    return dict(zip(("row", "start", "end"), zip(*spans, strict=True), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--documents", nargs="+", default=[], help="labelled documents")
    parser.add_argument("--names", nargs="+", default=[], help="BIO or BMES files, to compare the names with jieba's")
    parser.add_argument("--judge", metavar="PATH", help="texts, from which random triples are printed for review")
    args = parser.parse_args()
    predictor = re_bgru_2att.load(args.run)

    from re_bgru_2att.ner.metrics import compute_ner_metrics

    for path in args.documents:
        write_table([{"file": path, **row} for row in build_document_table(predictor.evaluate(path))])
    for path in args.names:
        jieba_metrics = compute_ner_metrics(read_tagged_sentences(path), find_jieba_spans)
        metrics_by_tagger = {"pentad": predictor.evaluate_names(path), "jieba": jieba_metrics}
        write_table([{"file": path, "tagger": name, **metrics} for name, metrics in metrics_by_tagger.items()])
    if args.judge:
        chunks = stream_document_chunks(args.judge, None, None)
        triples = [triple for chunk in chunks for triple in predictor.extract([chunk.text])]
        print(f"{len(triples)} triples")
        for triple in random.Random(1).sample(triples, min(JUDGED_TRIPLE_COUNT, len(triples))):
            arrow = "→" if triple["directed"] else "–"
            print(triple["head"], arrow, triple["tail"], triple["predicted"], triple["evidence"][0]["text"])


if __name__ == "__main__":
    main()
