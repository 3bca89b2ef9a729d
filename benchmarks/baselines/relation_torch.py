"""The paper's relation network at the paper's size, in PyTorch. It imports nothing from pentad.

As a command it predicts a JSON Lines file: `python -m benchmarks.baselines.relation_torch WEIGHTS FILE`.
"""

import json
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

MAX_LENGTH, GRU_UNITS, MAX_DISTANCE, BAGS_PER_BATCH, PREDICTION_BATCH_SIZE = 70, 200, 60, 30, 128

type Rows = Sequence[Mapping[str, str]]


class RelationNetwork(nn.Module):
    """A BiGRU with word and sentence attention over the vocabulary `characters`, which predicts `labels`."""

    def __init__(self, characters: Sequence[str], labels: Sequence[str]) -> None:
        super().__init__()
        self.character_ids, self.labels = {character: index + 2 for index, character in enumerate(characters)}, labels
        shapes = [(len(characters) + 2, 100), (3, 5), (2 * MAX_DISTANCE + 1, 5), (2 * MAX_DISTANCE + 1, 5)]
        self.embeddings = nn.ModuleList(nn.Embedding(*shape) for shape in shapes)
        self.gru = nn.GRU(115, GRU_UNITS, batch_first=True, bidirectional=True)
        self.word_query = nn.Linear(GRU_UNITS, 1, bias=False)
        self.sentence_query = nn.Linear(GRU_UNITS, 1, bias=False)
        self.dropout, self.output = nn.Dropout(0.5), nn.Linear(GRU_UNITS, len(labels))

    def forward(self, tokens: torch.Tensor, bag_ids: torch.Tensor) -> torch.Tensor:
        """Maps `(rows, time, 4)` `tokens` and ascending `(rows,)` `bag_ids` to `(bags, labels)` logits."""
        inputs = torch.cat([embedding(tokens[..., index]) for index, embedding in enumerate(self.embeddings)], dim=-1)
        states = self.gru(self.dropout(inputs))[0]
        states = self.dropout(states[..., :GRU_UNITS] + states[..., GRU_UNITS:])
        word_weights = self.word_query(states.tanh()).masked_fill(tokens[..., :1] == 0, -1e4).softmax(dim=1)
        sentences = (word_weights * states).sum(dim=1).tanh()
        exp_scores, bag_count = self.sentence_query(sentences.tanh()).exp(), int(bag_ids[-1]) + 1
        weighted_sums = torch.zeros(bag_count, GRU_UNITS).index_add(0, bag_ids, exp_scores * sentences)
        return self.output(self.dropout(weighted_sums / torch.zeros(bag_count, 1).index_add(0, bag_ids, exp_scores)))

    def encode_rows(self, rows: Rows) -> torch.Tensor:
        """Returns the `(len(rows), MAX_LENGTH, 4)` character ids, entity types and distances to both entities."""
        ids = np.zeros((len(rows), MAX_LENGTH), np.int64)
        for index, row in enumerate(rows):
            text = row["text"][:MAX_LENGTH]
            ids[index, : len(text)] = [self.character_ids.get(character, 1) for character in text]
        entity_types, distances = np.zeros_like(ids), []
        for entity_type, field in enumerate(("head", "tail"), 1):
            distance = np.arange(MAX_LENGTH) - np.array([[row["text"].find(row[field])] for row in rows])
            entity_types[(distance >= 0) & (distance < np.array([[len(row[field])] for row in rows]))] = entity_type
            distances.append(distance.clip(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE)
        return torch.from_numpy(np.stack([ids, entity_types, *distances], axis=-1))

    @torch.inference_mode()
    def predict(self, rows: Rows, use_buckets: bool) -> list[dict[str, Any]]:
        """Returns `rows` with `predicted` and `probability`. `use_buckets` batches rows of similar length."""
        self.eval()
        tokens = self.encode_rows(rows)
        order = (tokens[..., 0] > 0).sum(dim=1).argsort() if use_buckets else torch.arange(len(rows))
        probabilities = torch.empty(len(rows), len(self.labels))
        for batch in order.split(PREDICTION_BATCH_SIZE):
            logits = self(_trim_padding(tokens[batch], use_buckets), torch.arange(len(batch)))
            probabilities[batch] = logits.softmax(dim=1)
        maxima = probabilities.max(dim=1)
        results = zip(rows, maxima.indices.tolist(), maxima.values.tolist(), strict=True)
        return [{**row, "predicted": self.labels[class_id], "probability": value} for row, class_id, value in results]

    def iter_training_epochs(self, rows: Rows, use_buckets: bool) -> Iterator[None]:
        """Trains one epoch on `rows` per iteration. `use_buckets` batches bags of similar length."""
        tokens, row_indices_by_bag = self.encode_rows(rows), dict[tuple[str, ...], list[int]]()
        for index, row in enumerate(rows):
            row_indices_by_bag.setdefault((row["head"], row["tail"], row["relation"]), []).append(index)
        bags = random.Random(0).sample(list(row_indices_by_bag.items()), len(row_indices_by_bag))
        if use_buckets:
            bags.sort(key=lambda bag: max(len(rows[index]["text"]) for index in bag[1]))
        optimizer = torch.optim.Adam(self.parameters(), 5e-4, weight_decay=1e-4, fused=True)
        while True:
            self.train()
            for start in range(0, len(bags), BAGS_PER_BATCH):
                batch = bags[start : start + BAGS_PER_BATCH]
                batch_tokens = _trim_padding(tokens[[index for _, indices in batch for index in indices]], use_buckets)
                bag_ids = torch.tensor([bag_id for bag_id, (_, indices) in enumerate(batch) for _ in indices])
                logits = self(batch_tokens, bag_ids)
                optimizer.zero_grad()
                targets = torch.tensor([self.labels.index(key[2]) for key, _ in batch])
                nn.functional.cross_entropy(logits, targets).backward()
                optimizer.step()
            yield


def _trim_padding(tokens: torch.Tensor, enabled: bool) -> torch.Tensor:
    return tokens[:, : max(int((tokens[..., 0] > 0).sum(dim=1).max()), 1)] if enabled else tokens


def main() -> None:
    checkpoint = torch.load(sys.argv[1])
    network = RelationNetwork(checkpoint["characters"], checkpoint["labels"])
    network.load_state_dict(checkpoint["weights"])
    with Path(sys.argv[2]).open(encoding="utf-8") as lines:
        results = network.predict([json.loads(line) for line in lines], use_buckets=False)
    sys.stdout.writelines(json.dumps(result, ensure_ascii=False) + "\n" for result in results)


if __name__ == "__main__":
    main()
