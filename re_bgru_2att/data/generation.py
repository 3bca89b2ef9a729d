"""Generates labelled documents from sentence templates, most of which are hard negatives.

`templates.tsv` and `roles.tsv` are model-written. docs/development.md describes their syntax.
"""

import csv
import random
import re
from collections.abc import Collection, Sequence

from pentad.data.resources import get_resource_path
from re_bgru_2att.data.labelled_documents import (
    DIRECTED_LABELS,
    SYMMETRIC_LABELS,
    LabelledDocument,
    Mention,
    Triple,
)

TEMPLATE_COUNTS = (1, 1, 1, 2, 3)
# The probability that a person takes the surname of a blood relative, and that of anyone else.
RELATIVE_SURNAME_RATE, OTHER_SURNAME_RATE = 0.55, 0.06
MISSING_FULL_STOP_RATE = 0.15
_BLOOD_RELATIONS = ("父母", "祖孙", "兄弟姐妹")
_ALTERNATIVES_PATTERN = re.compile(r"\(([^()]*)\)")
_SLOT_PATTERN = re.compile(r"\{(?P<slot>\w+)(?::(?P<sex>[mf]))?(?:\.(?P<form>\w))?\}")
_HAN_NAME_PATTERN = re.compile(r"[\u4e00-\u9fff]{2,3}")
_PRONOUNS = {"m": "他", "f": "她"}

type _Row = dict[str, str]


def read_resource_rows(file_name: str) -> list[_Row]:
    """Returns the rows of the tab-separated `file_name` in this package."""
    lines = get_resource_path("re_bgru_2att.data", file_name).read_text("utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE, restval=""))


class DocumentGenerator:
    """Fills templates with random names and role nouns.

    Args:
        relations: The relations to generate. Templates that state another one are not used.
        names: The names to draw from. Chinese ones are also recombined.
    """

    def __init__(self, relations: Collection[str], names: Sequence[str]) -> None:
        self._relations = [label for label in (*DIRECTED_LABELS, *SYMMETRIC_LABELS) if label in relations]
        self._roles = [role for role in read_resource_rows("roles.tsv") if role["label"] in relations]
        self._templates = [template for template in read_resource_rows("templates.tsv") if self._is_usable(template)]
        self._names = [name for name in names if len(name) > 1]
        self._han_names = list(filter(_HAN_NAME_PATTERN.fullmatch, self._names))

    def generate_documents(self, count: int, seed: int) -> list[LabelledDocument]:
        """Returns `count` documents for `seed`, or none if there is no built-in relation or no name."""
        rng = random.Random(seed)
        return [self._generate_document(rng) for _ in range(count if self._roles and self._names else 0)]

    def _is_usable(self, template: _Row) -> bool:
        triples = (triple.split() for triple in template["triples"].split(";") if not triple.strip().startswith("?"))
        return all(fields[1].startswith("r") or fields[2] in self._relations for fields in triples if fields)

    def _generate_document(self, rng: random.Random) -> LabelledDocument:
        document = _DocumentBuilder()
        for template in rng.choices(self._templates, k=rng.choice(TEMPLATE_COUNTS)):
            self._append_template(document, template, rng)
        text = document.text.removesuffix("。") if rng.random() < MISSING_FULL_STOP_RATE else document.text
        return LabelledDocument(text, tuple(document.mentions), tuple(document.triples), tuple(document.optional))

    def _append_template(self, document: "_DocumentBuilder", template: _Row, rng: random.Random) -> None:
        text = _ALTERNATIVES_PATTERN.sub(lambda match: rng.choice(match[1].split("|")), template["text"])
        matches = list(_SLOT_PATTERN.finditer(text))
        slots = list(dict.fromkeys(match["slot"] for match in matches))
        person_slots = [slot for slot in slots if slot[0] not in "rX"]
        people = {slot: document.person_count + index for index, slot in enumerate(person_slots)}
        document.person_count += len(people)
        sexes = {slot: rng.choice("mf") for slot in people} | {m["slot"]: m["sex"] for m in matches if m["sex"]}
        statements = [triple.split() for triple in template["triples"].split(";") if triple.strip()]
        roles = {slot: self._draw_role(slot, statements, sexes, rng) for slot in slots if slot[0] == "r"}

        triples = []
        for fields in statements:
            target = document.optional if fields[0].startswith("?") else document.triples
            new_triples = self._parse_statement([fields[0].lstrip("?"), *fields[1:]], people, roles, text)
            target += new_triples
            triples += new_triples
        names = self._draw_names(people, triples, document, rng)

        position = 0
        for match in matches:
            document.text += text[position : match.start()]
            slot, form, position = match["slot"], match["form"], match.end()
            if slot in roles:
                document.text += roles[slot]["word"]
            elif form == "p":
                document.text += _PRONOUNS[sexes[slot]]
            elif form == "s":
                document.append_name(_shorten_name(names[slot]), people[slot])
            else:
                key = slot + (form or "")
                names[key] = names.get(key) or self._draw_name(document, rng)
                document.append_name(names[key], people.get(slot))
        document.text += text[position:]

    def _draw_role(self, slot: str, statements: list[list[str]], sexes: dict[str, str], rng: random.Random) -> _Row:
        """Draws a relation, and then one of its role nouns that suits the sexes of the people that `slot` joins."""
        joined = [(fields[0].lstrip("?"), fields[2]) for fields in statements if fields[1] == slot]
        roles = [
            role
            for role in self._roles
            if all(
                role["owner_gender"] in ("-", sexes.get(owner)) and role["holder_gender"] in ("-", sexes.get(holder))
                for owner, holder in joined
            )
        ] or self._roles
        relation = rng.choice(list(dict.fromkeys(role["label"] for role in roles)))
        return rng.choice([role for role in roles if role["label"] == relation])

    def _parse_statement(
        self, fields: list[str], people: dict[str, int], roles: dict[str, _Row], text: str
    ) -> list[Triple]:
        """Returns no triple if the alternatives that were chosen for `text` omit one of its slots."""
        if not all(slot in people or slot in roles for slot in fields[: 3 if fields[1][0] == "r" else 2]):
            return []
        if role := roles.get(fields[1]):
            owner, holder = people[fields[0]], people[fields[2]]
            head, tail = (holder, owner) if role["holder"] == "head" else (owner, holder)
            return [Triple(head, tail, role["label"], role["word"], has_direction=role["holder"] != "-")]
        head, tail = people[fields[0]], people[fields[1]]
        if fields[2] == "*":
            return [Triple(head, tail, relation, has_direction=False) for relation in self._relations]
        words = [word for word in "".join(fields[3:]).split("|") if word in text]
        return [Triple(head, tail, fields[2], max(words, key=len, default=""))]

    def _draw_names(
        self, people: dict[str, int], triples: list[Triple], document: "_DocumentBuilder", rng: random.Random
    ) -> dict[str, str]:
        relatives = {frozenset(triple[:2]) for triple in triples if triple.relation in _BLOOD_RELATIONS}
        names: dict[str, str] = {}
        for slot, person in people.items():
            namesakes = [
                name
                for other, name in names.items()
                if rng.random()
                < (RELATIVE_SURNAME_RATE if frozenset((person, people[other])) in relatives else OTHER_SURNAME_RATE)
            ]
            names[slot] = self._draw_name(document, rng, *namesakes[:1])
        return names

    def _draw_name(self, document: "_DocumentBuilder", rng: random.Random, namesake: str = "") -> str:
        """Returns a name that `document` does not have yet, if possible with the surname of `namesake`."""
        for _ in range(10):
            name = rng.choice(self._names)
            if "·" in namesake:
                name = f"{rng.choice([name for name in self._names if '·' in name]).split('·')[0]}·"
                name += _shorten_name(namesake)
            elif _HAN_NAME_PATTERN.fullmatch(namesake or name) and self._han_names and (namesake or rng.random() < 0.7):
                first, second = rng.choices(self._han_names, k=2)
                name = (namesake or name)[0] + rng.choice([first, namesake or first])[1:-1] + second[-1]
            if name not in document.names:
                break
        document.names.add(name)
        return name


class _DocumentBuilder:
    """The growing text and labels of one generated document."""

    def __init__(self) -> None:
        self.text, self.person_count = "", 0
        self.names: set[str] = set()
        self.mentions: list[Mention] = []
        self.triples: list[Triple] = []
        self.optional: list[Triple] = []

    def append_name(self, name: str, person: int | None) -> None:
        """Appends `name`, as a mention unless `person` is None."""
        if person is not None:
            self.mentions.append(Mention(len(self.text), len(self.text) + len(name), person))
        self.text += name


def _shorten_name(name: str) -> str:
    """Returns the surname of a foreign name, or the given name of a three-character Chinese one."""
    return name[1:] if len(name) == 3 and _HAN_NAME_PATTERN.fullmatch(name) else re.split("[· ]", name)[-1] or name
