"""Heuristic syntactic roles, from part-of-speech tags and word order."""

import tensorflow as tf

from headline.malay import word_lists
from headline.preprocessing.tokenizer import NBSP
from headline.syntax.pos_tagger import Tag, TaggedWords, get_next, get_previous


class SyntacticRoles:
    """The roles of the tagged `words`. Each attribute is a boolean `(articles, length)` mask.

    Attributes:
        is_nominal: Part of a noun phrase.
        is_head: Governs the words that follow it.
        is_connective: Joins two clauses.
        is_clause_boundary: A connective or punctuation.
        is_predicate: The main predicate of a clause.
        is_embedded_verb: A verb that depends on a preceding `yang` or preposition, not on the clause's subject.
        is_conjoined_verb: A verb after a coordinator such as `dan`.
        is_same_subject_verb: A verb whose null subject is that of the previous clause.
        is_speech_verb: A verb that attributes a statement, as in `X berkata ...` and `..., kata X`.
        is_relational_noun: A noun whose deletion would make the following name the referent.
        is_apposition_marker: Introduces another name for the referent of a relational noun.
        is_cue: A negation or allegation cue.
        is_numeral: Contains a digit, or is a number word.
        is_bound_to_next: Is meaningful only together with the next word.
        is_bound_to_previous: Is meaningful only together with the previous word.
        needs_complement: Requires the phrase that follows it.
        is_phrase_internal: Its phrase continues with the next word.
    """

    def __init__(self, words: TaggedWords) -> None:
        has_tag, match_pattern = words.has_tag, words.match_pattern
        is_verbal = has_tag(Tag.VERB, Tag.ADVERB)
        self.is_nominal = has_tag(Tag.NOUN, Tag.DETERMINER, Tag.TEMPORAL)
        self.is_connective = has_tag(Tag.SUBORDINATOR, Tag.CLAUSE_LINKER)
        self.is_clause_boundary = self.is_connective | has_tag(Tag.PUNCTUATION)
        self.is_head = self.is_connective | has_tag(
            Tag.PREPOSITION, Tag.COORDINATOR, Tag.RELATIVIZER, Tag.VERB, Tag.SPEECH_VERB
        )

        def find_verbs_after(markers: tf.Tensor) -> tf.Tensor:
            barrier = ~has_tag(Tag.ADVERB, Tag.TEMPORAL, Tag.DETERMINER, Tag.SYMBOL)
            return is_verbal & words.is_preceded_by(markers, barrier)

        self.is_conjoined_verb = find_verbs_after(has_tag(Tag.COORDINATOR))
        is_subordinate = find_verbs_after(has_tag(Tag.RELATIVIZER, Tag.PREPOSITION))
        # A verb with ambiguous attachment belongs to the preceding phrase if a later verb can be the predicate.
        is_ambiguous = is_verbal & (
            get_previous(is_subordinate)
            | words.is_preceded_by(has_tag(Tag.RELATIVIZER), has_tag(Tag.VERB) | self.is_clause_boundary)
        )
        has_later_predicate = words.is_followed_by(
            has_tag(Tag.VERB, Tag.SPEECH_VERB)
            & ~(is_subordinate | self.is_conjoined_verb | get_previous(is_verbal & ~is_subordinate)),
            self.is_connective | match_pattern(",") & get_next(has_tag(Tag.SPEECH_VERB)),
        )
        self.is_embedded_verb = is_subordinate | is_ambiguous & has_later_predicate
        self.is_same_subject_verb = find_verbs_after(match_pattern(word_lists.SAME_SUBJECT_CONJUNCTIONS))
        self.is_predicate = has_tag(Tag.VERB, Tag.SPEECH_VERB) & ~self.is_embedded_verb
        # A predicate may be an adjective or a bare root, which is tagged as a noun. So if a sentence's first clause
        # has no head, its last word is the predicate.
        is_before_first_head = ~words.is_preceded_by(self.is_head)
        self.is_predicate |= (
            is_before_first_head & has_tag(Tag.NOUN) & get_next(self.is_connective | match_pattern("[.?]"))
        )
        self.is_speech_verb = has_tag(Tag.SPEECH_VERB)

        is_nominalization = match_pattern(r"(pe|ke)\p{Ll}{3,}an")
        is_nominalization |= words.is_sentence_initial & match_pattern(r"\p{Ll}{4,}an")
        is_organization = match_pattern(f"(?i){word_lists.ORGANIZATION_NOUNS}")
        self.is_relational_noun = (
            match_pattern(f"(?i){word_lists.RELATIONAL_NOUNS}") | is_nominalization | is_organization
        ) & get_next(self.is_nominal)
        opens_acronym = match_pattern(r"\(") & words.is_preceded_by(
            is_organization, ~has_tag(Tag.NOUN, Tag.COORDINATOR)
        )
        self.is_apposition_marker = (
            has_tag(Tag.PUNCTUATION) | match_pattern(f"(?i){word_lists.HONORIFICS}") | opens_acronym
        )
        self.is_cue = match_pattern(f"(?i){word_lists.NEGATION_CUES}|{word_lists.ALLEGATION_CUES}")

        self.is_numeral = match_pattern(rf".*\pN.*|({word_lists.DIGIT_WORDS})({NBSP}.*)?")
        is_time_unit = match_pattern("minit|jam|hari|minggu|bulan|tahun")
        is_quantified_unit = is_time_unit & get_previous(self.is_numeral | has_tag(Tag.DETERMINER))
        is_range_marker = match_pattern("-|hingga|sehingga") & get_previous(self.is_numeral) & get_next(self.is_numeral)
        self.is_bound_to_previous = (
            is_quantified_unit
            | is_range_marker
            | get_previous(is_range_marker)
            | match_pattern("ini|itu|lalu|tadi|lepas|depan") & ~words.is_sentence_initial
        )
        self.is_bound_to_next = match_pattern("(?i)bekas|timbalan|naib")
        self.is_bound_to_next |= match_pattern("salah") & get_next(match_pattern("se.+|satu"))
        is_transitive = has_tag(Tag.VERB) & (match_pattern("me.+|ada|tiada") | get_next(words.is_lowercase))
        self.needs_complement = (
            self.is_head & ~has_tag(Tag.VERB)
            | has_tag(Tag.DETERMINER, Tag.ADVERB, Tag.PUNCTUATION)
            | self.is_cue
            | match_pattern("adalah|ialah")
            | self.is_bound_to_next
            | is_transitive & get_next(has_tag(Tag.NOUN, Tag.DETERMINER, Tag.SYMBOL))
            | has_tag(Tag.VERB) & get_next(is_verbal)
            | get_next(is_range_marker)
        )
        self.is_phrase_internal = has_tag(Tag.NOUN) & get_next(
            has_tag(Tag.NOUN) & words.is_lowercase & ~match_pattern(f"ini|{word_lists.ANAPHORS}")
        )
        self.is_phrase_internal |= (has_tag(Tag.TEMPORAL) | is_time_unit) & get_next(match_pattern("ini|tadi|lalu"))
