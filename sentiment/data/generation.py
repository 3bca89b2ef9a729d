"""Generates opinions whose label follows from their grammar: negation, double negation, questions and contrast.

In public data a word nearly always has the label of its text, so a model learns to ignore the words around it.
"""

import itertools
import random
from collections.abc import Sequence
from typing import NamedTuple

from sentiment.data.conversion import AspectText, LabelledText
from sentiment.data.polarity import NEGATIVE, NEUTRAL, OPPOSITE_POLARITY, POSITIVE
from sentiment.data.written_rows import ATTRIBUTES_PATH, WORDS_PATH

# Templates are separated by spaces. T is the target and A is the adjective.
_AFFIRMATIONS = (
    "TA TA T很A T很A T真A T太A了 T挺A的 T特别A T非常A T比较A T也很A T超级A T好A啊 T是真的A T确实A T还是那么A "
    "T相当A 感觉T很A 这家的T很A 很A的T 这么A的T T比想象中A T越来越A T不是一般的A TA得不得了 TA得不行 没想到T这么A"
)
_NEGATIONS = (
    "T不A T不A T也不A T不太A T不是很A T并不A T一点也不A T一点都不A T不怎么A T不算A T没那么A T没有想象中A T真的不A "
    "不觉得TA 没觉得T有多A T算不上A T根本不A"
)
_DOUBLE_NEGATIONS = "不得不说T很A 不得不承认T确实A T不是不A T不能说不A T不可谓不A 没有人不说TA T没有一次不A"
_QUESTIONS = "TA吗 请问TA吗？ T怎么样？ 请问T是什么样的 想问一下TA不A 有人知道TA不A吗 T是多少 T在哪里看"
_MENTIONS = "T 这家的T 他们的T 它的T 这里的T 至于T 说到T 先说T T方面 关于T 点了T 买了T 看了一下T"
# For each kind in `words.tsv`, the templates that keep the polarity of the word W, and those that invert it. An
# underscore is a space, and N is a neutral text.
_WORD_TEMPLATES = {
    "feeling": (
        "我很W 真让人W 太W了 好W啊 这次特别W 看完只觉得W 不得不说很W 很难不W 没有理由不W 不是不W 不能不让人W 怎么能不W",
        "我一点也不W 没让我W 从来没让人W过 并不觉得W 我不W 不是很W 完全不会W 没什么可W的 再也不W了",
    ),
    "quality": (
        "真的很W 太W了 这个好W 也太W了吧 非常W 不得不说真W 不能说不W 没见过这么W的 还有比这更W的吗 不要太W",
        "一点也不W 并不W 不怎么W 不算W 这个不W 没有那么W 完全不W 不觉得W 哪里W了",
    ),
    "noun": ("有W 确实有W 有很多W 不是没有W", "没有W 没有任何W 毫无W 一点W都没有 没什么W 没发现W"),
    "event": ("又W了 今天W了 居然W了 已经W两次了", "从来没W过 一次都没W 没有W 再也不会W了"),
    "phrase": ("W W！ 真是W 简直W 只能说W 这次W 这个真的W", ""),
    "english": (
        "W so_W it_is_really_W this_was_W very_W! absolutely_W the_service_is_W 真的很W 太W了",
        "not_W not_W_at_all it_wasn't_W never_W this_isn't_very_W",
    ),
    "english-phrase": ("W W! honestly,_W wow,_W", ""),
    "emoji": ("W WW NW NW NWWW", ""),
}
# X is the conceded opinion and Y is the verdict.
_CONTRASTS = (
    "X，但是Y X，但Y X但是Y X，可是Y X，不过Y X，然而Y 虽然X，但是Y 虽然X，但Y 虽然X，不过Y 尽管X，Y 虽说X，可Y "
    "本以为X，结果Y 都说X，其实Y"
)
_CLAUSE_SEPARATORS = ("，", "，", "，", "，", "", "", "。", "！", "；", "，而且", "，但是", "，就是", "，不过")


class Opinion(NamedTuple):
    """A clause: its `text`, its `label`, and the `target` that it is about."""

    text: str
    label: str
    target: str


class OpinionGenerator:
    """Combines the targets and adjectives of `attributes.tsv` at random, with `seed`."""

    def __init__(self, seed: int) -> None:
        self._rng = random.Random(seed)
        lines = ATTRIBUTES_PATH.read_text("utf-8").splitlines()[1:]
        self._attributes = [[cell.split() for cell in line.split("\t")] for line in lines]

    def generate_opinion(self) -> Opinion:
        """Returns an affirmed, negated, doubly negated or questioned attribute of a target, or a mere mention."""
        targets, *adjectives = self._rng.choice(self._attributes)
        target, polarity = self._rng.choice(targets), self._rng.choice([POSITIVE, NEGATIVE])
        adjective = self._rng.choice(adjectives[polarity == NEGATIVE])
        template_groups = [
            (_AFFIRMATIONS, polarity),
            (_NEGATIONS, OPPOSITE_POLARITY[polarity]),
            (_DOUBLE_NEGATIONS, polarity),
            (_QUESTIONS, NEUTRAL),
            (_MENTIONS, NEUTRAL),
        ]
        ((templates, label),) = self._rng.choices(template_groups, [10, 7, 1, 1, 2])
        return Opinion(self._fill_template(templates, T=target, A=adjective), label, target)

    def generate_word_uses(self, neutral_texts: Sequence[str], use_count: int) -> list[LabelledText]:
        """Returns `use_count` texts for each word of `words.tsv`. Emoji are appended to one of `neutral_texts`."""
        rows = []
        for line in WORDS_PATH.read_text("utf-8").splitlines()[1:]:
            kind, polarity, words = line.split("\t")
            affirmations, negations = _WORD_TEMPLATES[kind]
            for index, word in itertools.product(range(use_count), words.split()):
                is_negated = negations and index % 3 == 1
                text = self._fill_template(
                    negations if is_negated else affirmations, W=word, N=self._rng.choice(neutral_texts)
                )
                rows.append((text.replace("_", " "), OPPOSITE_POLARITY[polarity] if is_negated else polarity))
        return rows

    def generate_contrasts(self, rows: Sequence[LabelledText], count: int) -> list[LabelledText]:
        """Returns `count` texts that concede one of `rows` and conclude with one of the opposite label."""
        texts = {
            polarity: [text.rstrip("。！!~") for text, label in rows if label == polarity]
            for polarity in OPPOSITE_POLARITY
        }
        contrasts = []
        for label in self._rng.choices(list(texts), k=count):
            concession, verdict = (self._rng.choice(texts[key]) for key in (OPPOSITE_POLARITY[label], label))
            contrasts.append((self._fill_template(_CONTRASTS, X=concession, Y=verdict), label))
        return contrasts

    def generate_review(self, fillers: Sequence[str]) -> AspectText:
        """Returns a text of up to three clauses, some from `fillers`, and the `(target, label)` of its opinions."""
        text, aspects = "", []
        for index in range(self._rng.randint(1, 3)):
            text += self._rng.choice(_CLAUSE_SEPARATORS) if index else ""
            if self._rng.random() < 0.2:
                text += self._rng.choice(fillers) + "，"
            opinion = self.generate_opinion()
            if self._rng.random() < 0.1 and opinion.label != NEUTRAL:
                second_target = self._rng.choice(self._rng.choice(self._attributes)[0])
                aspects.append((second_target, opinion.label))
                targets = f"{second_target}{self._rng.choice('和和跟、')}{opinion.target}"
                opinion = opinion._replace(text=opinion.text.replace(opinion.target, targets, 1))
            text += opinion.text
            if opinion.label != NEUTRAL:
                aspects.append((opinion.target, opinion.label))
        return text, aspects

    def _fill_template(self, templates: str, **values: str) -> str:
        return self._rng.choice(templates.split()).translate({ord(name): value for name, value in values.items()})
