"""Costs for deletion-based sentence compression, which penalize deletions that change the meaning."""

import numpy as np
import tensorflow as tf

from headline.malay import word_lists
from headline.syntax.pos_tagger import Tag, TaggedWords, get_next, get_previous
from headline.syntax.syntactic_roles import SyntacticRoles

# In log-probability units. The tags are heuristic, so even the penalty for an ungrammatical deletion is finite.
# `MAJOR_PENALTY` is for deletions that are often wrong, but that editors also make.
MINOR_PENALTY, MODERATE_PENALTY, MAJOR_PENALTY, SEVERE_PENALTY = 2.0, 9.0, 19.0, 50.0
CUE_SCOPE_WORDS = 3


def fill_where(mask: tf.Tensor, value: float) -> tf.Tensor:
    """Returns a float tensor that is `value` where `mask` is true, and 0 elsewhere."""
    return tf.where(mask, value, 0.0)


class CompressionGrammar:
    """Scores a headline as a left-to-right path through one sentence of the tagged `words`.

    A transition to a word other than the next one deletes the words between. An infinite cost forbids it.

    Attributes:
        words: The constructor's argument.
        roles: The syntactic roles of `words`.
        start_costs: `(articles, length)`, the cost of each word as the first of a path.
        end_costs: `(articles, length)`, the cost of each word as the last of a path.
        transition_costs: `(articles, length, length)`, the cost of going from word `i` to word `j`.
        opens_clause: `(articles, length)`, a mask of the words that start a clause.
        closes_clause: `(articles, length)`, a mask of the predicates without which a clause is incomplete.
    """

    def __init__(self, words: TaggedWords) -> None:
        self.words, self.roles = words, SyntacticRoles(words)
        roles, has_tag = self.roles, words.has_tag
        is_predicate = roles.is_predicate & ~roles.is_speech_verb
        # In `X saw Y fall`, only the last verb completes the clause.
        self.closes_clause = is_predicate & ~words.is_followed_by(
            is_predicate & ~roles.is_conjoined_verb, roles.is_clause_boundary | has_tag(Tag.PREPOSITION)
        )
        self.opens_clause = roles.is_clause_boundary & words.is_followed_by(
            self.closes_clause, roles.is_clause_boundary
        )
        # `police held a man who stole X` entails `a man stole X`, unless `a man` is the subject of a later verb.
        self._is_relative_verb = has_tag(Tag.VERB) & words.is_preceded_by(
            has_tag(Tag.RELATIVIZER), ~has_tag(Tag.ADVERB)
        )
        self._is_relative_verb &= ~words.is_followed_by(self.closes_clause, roles.is_connective)
        self.start_costs, self.end_costs = self._compute_start_costs(), self._compute_end_costs()
        self.closes_clause |= self._is_relative_verb
        self.transition_costs = self._add_speaker_transitions(self._compute_transition_costs())

    def _compute_start_costs(self) -> tf.Tensor:
        """A path should start in the subject of an asserted clause: not negated, alleged, conditional or a question."""
        words, roles, has_tag = self.words, self.roles, self.words.has_tag
        introduces_assertion = has_tag(Tag.SPEECH_VERB, Tag.CLAUSE_LINKER) | words.match_pattern(word_lists.FACTIVES)
        is_governed = words.is_preceded_by(
            roles.is_head & ~introduces_assertion & ~has_tag(Tag.COORDINATOR),
            introduces_assertion | has_tag(Tag.PUNCTUATION),
        )
        is_governed |= words.is_preceded_by(roles.is_relational_noun, introduces_assertion | roles.is_apposition_marker)
        is_subject = has_tag(Tag.NOUN, Tag.DETERMINER) & ~is_governed & ~roles.is_bound_to_previous
        is_subject &= words.is_followed_by(self.closes_clause, roles.is_connective | roles.is_speech_verb)
        is_relativizer = has_tag(Tag.RELATIVIZER) & words.is_followed_by(self._is_relative_verb, roles.is_nominal)
        is_antecedent = words.is_followed_by(is_relativizer, roles.is_head | roles.is_clause_boundary)
        is_antecedent &= ~words.is_preceded_by(roles.is_relational_noun, roles.is_head | roles.is_apposition_marker)
        is_subject |= has_tag(Tag.NOUN) & is_antecedent & ~roles.is_bound_to_previous
        is_unasserted = words.is_preceded_by(roles.is_cue, has_tag(Tag.PUNCTUATION))
        is_unasserted |= words.is_followed_by(words.match_pattern(r"\?"))
        is_unasserted |= words.is_preceded_by(
            roles.is_cue & has_tag(Tag.VERB) | words.match_pattern(word_lists.CONDITIONALS)
        )
        is_noun_modifier = words.is_lowercase & get_previous(has_tag(Tag.NOUN)) & ~words.is_sentence_initial
        return (
            fill_where(~is_subject, MAJOR_PENALTY)
            + fill_where(is_unasserted, SEVERE_PENALTY)
            + fill_where(is_noun_modifier, MINOR_PENALTY)
        )

    def _compute_end_costs(self) -> tf.Tensor:
        """A path should not end inside a phrase, on the subject of a later verb, or before a conditional clause."""
        words, roles, has_tag, match_pattern = self.words, self.roles, self.words.has_tag, self.words.match_pattern
        is_conditional = match_pattern(word_lists.CONDITIONALS)
        is_conditional |= match_pattern("tanpa") & words.is_preceded_by(roles.is_cue, roles.is_clause_boundary)
        is_purpose_marker = match_pattern("supaya|agar")
        is_incomplete = (
            words.is_followed_by(is_conditional, roles.is_predicate)
            | words.is_preceded_by(match_pattern(word_lists.DIRECTIVE_VERBS), is_purpose_marker)
            & words.is_followed_by(is_purpose_marker, roles.is_connective)
            | roles.is_relational_noun & words.is_lowercase
            | has_tag(Tag.VERB) & ~match_pattern("(di|ter).+") & get_next(has_tag(Tag.PREPOSITION))
        )
        is_premature = (
            roles.is_phrase_internal
            | roles.is_nominal & words.is_followed_by(self.closes_clause, roles.is_head | roles.is_clause_boundary)
            | words.is_followed_by(is_purpose_marker | match_pattern("sebagai"), roles.is_clause_boundary)
            | has_tag(Tag.VERB) & (match_pattern("me.+") | get_next(has_tag(Tag.PREPOSITION, Tag.CLAUSE_LINKER)))
        )
        return (
            fill_where(roles.needs_complement, 2 * SEVERE_PENALTY)
            + fill_where(is_incomplete, SEVERE_PENALTY)
            + fill_where(is_premature, MODERATE_PENALTY)
        )

    def _compute_transition_costs(self) -> tf.Tensor:
        """In a pair mask, `mask[..., None]` tests a transition's source word and `mask[:, None]` its target word."""
        words, roles, has_tag, has_between = self.words, self.roles, self.words.has_tag, self.words.has_between
        skips_punctuation = has_between(has_tag(Tag.PUNCTUATION))
        skips_relational_noun = words.is_governor_skipped(
            roles.is_relational_noun, roles.is_apposition_marker | roles.is_head
        )
        is_in_subject = ~(roles.is_predicate | words.is_preceded_by(roles.is_predicate, roles.is_speech_verb))
        splices_noun_phrases = roles.is_nominal[:, None] & skips_punctuation
        splices_noun_phrases |= (has_tag(Tag.NOUN) & words.is_lowercase)[:, None] & has_between(has_tag(Tag.NOUN))
        is_reattached = self._find_reattachments(skips_punctuation, skips_relational_noun)
        orphans_nominal = roles.is_nominal[:, None] & has_between(roles.is_head)
        is_licensed = self._find_licensed_deletions(is_in_subject, ~skips_punctuation & ~skips_relational_noun)
        costs = (
            fill_where(is_reattached | orphans_nominal, MINOR_PENALTY)
            + tf.where(
                is_reattached,
                fill_where(~is_licensed, SEVERE_PENALTY),
                fill_where(orphans_nominal & ~is_licensed, MAJOR_PENALTY),
            )
            + fill_where(splices_noun_phrases, MINOR_PENALTY)
            + fill_where(roles.is_phrase_internal[..., None] & (words.distances > 1), MINOR_PENALTY)
            + fill_where(roles.is_phrase_internal[..., None] & has_between(roles.is_head), MINOR_PENALTY)
            # A verb that is embedded in the subject would be read as the predicate.
            + fill_where(
                is_in_subject[..., None] & (roles.is_embedded_verb & has_tag(Tag.VERB))[:, None], 2 * MINOR_PENALTY
            )
        )
        # Hard constraints: two names or numerals may be adjacent only if they belong to one entity, and a word in the
        # scope of a cue or a hedge requires it.
        is_entity = ~words.is_lowercase | roles.is_numeral
        splices_entities = is_entity[..., None] & is_entity[:, None] & has_between(~is_entity)
        drops_cue = words.is_governor_skipped(roles.is_cue, has_tag(Tag.PUNCTUATION), CUE_SCOPE_WORDS)
        drops_cue |= words.is_governor_skipped(
            words.match_pattern(word_lists.HEDGES), roles.is_nominal | roles.is_head | roles.is_clause_boundary
        )
        return tf.where(words.is_forward_pair & ~splices_entities & ~drops_cue, costs, np.inf)

    def _find_reattachments(self, skips_punctuation: tf.Tensor, skips_relational_noun: tf.Tensor) -> tf.Tensor:
        """Returns a pair mask of the transitions that attach a word to another head, instead of deleting a phrase."""
        words, roles, has_tag, has_between = self.words, self.roles, self.words.has_tag, self.words.has_between
        skips_head = has_between(roles.is_head)
        attaches_locally = (
            has_tag(Tag.RELATIVIZER, Tag.COORDINATOR, Tag.PUNCTUATION)
            | roles.is_conjoined_verb
            | words.match_pattern(word_lists.ADNOMINAL_PREPOSITIONS)
        )
        is_new_subject = (
            roles.is_nominal
            & words.is_lowercase
            & get_previous(has_tag(Tag.PUNCTUATION))
            & words.is_followed_by(roles.is_predicate, roles.is_clause_boundary)
        )
        # Each rule is a word mask of targets, and a pair mask of the deletions that must not precede such a target.
        rules = [
            (roles.is_nominal, skips_relational_noun | has_between(roles.is_predicate | roles.is_connective)),
            (attaches_locally, skips_head),
            (roles.is_embedded_verb, has_between(roles.is_head, 2) | skips_punctuation),
            (has_tag(Tag.PREPOSITION) & ~words.match_pattern("di|pada|dalam"), has_between(has_tag(Tag.VERB))),
            (roles.is_connective, has_between(roles.is_predicate)),
            (
                has_tag(Tag.PREPOSITION, Tag.VERB, Tag.ADVERB),
                has_between(roles.is_predicate | roles.is_connective | is_new_subject),
            ),
        ]
        is_reattached = roles.needs_complement[..., None] & (
            skips_head | skips_punctuation | has_between(roles.is_nominal) & ~roles.is_nominal[:, None]
        )
        is_bound = roles.is_bound_to_next[..., None] | roles.is_bound_to_previous[:, None]
        is_reattached |= is_bound & (words.distances > 1)
        is_reattached |= has_tag(Tag.COORDINATOR)[..., None] & has_between(words.match_pattern(r"\("))
        for is_target, is_invalid_deletion in rules:
            is_reattached |= is_target[:, None] & is_invalid_deletion
        return is_reattached

    def _find_licensed_deletions(self, is_in_subject: tf.Tensor, is_local: tf.Tensor) -> tf.Tensor:
        """Returns a pair mask of the reattachments that are conventional in headlines.

        Args:
            is_in_subject: A word mask of the words that precede their clause's predicate.
            is_local: A pair mask of the transitions that skip neither punctuation nor a relational noun.
        """
        words, roles, has_tag, has_between = self.words, self.roles, self.words.has_tag, self.words.has_between
        # `X made history when he won` may become `X won`.
        keeps_subject = (
            roles.is_same_subject_verb[:, None]
            & ~roles.needs_complement[..., None]
            & ~has_between(roles.is_connective, 2)
        )
        keeps_subject &= ~has_between(roles.is_cue) & (
            ~has_between(roles.is_predicate) | is_in_subject[..., None] & ~has_between(roles.is_predicate, 2)
        )
        skips_at_most_one_head = roles.is_nominal[:, None] & ~has_between(roles.is_head, 2) & is_local
        omits_preposition = has_between(words.match_pattern(word_lists.OMISSIBLE_PREPOSITIONS))
        omits_preposition &= (~roles.needs_complement | has_tag(Tag.VERB))[..., None]
        omits_first_conjunct = has_between(has_tag(Tag.COORDINATOR)) & (roles.is_head & ~roles.is_cue)[..., None]
        return keeps_subject | skips_at_most_one_head & (omits_preposition | omits_first_conjunct)

    def _add_speaker_transitions(self, costs: tf.Tensor) -> tf.Tensor:
        """Allows `STATEMENT - SPEAKER`: a speech verb, output as a dash, between a complete statement and a name."""
        words, roles = self.words, self.roles
        is_near_after = words.is_forward_pair & ~words.has_between(roles.is_head)
        is_subject = tf.transpose(is_near_after, (0, 2, 1))
        is_subject &= ~words.is_preceded_by(roles.is_head, words.has_tag(Tag.PUNCTUATION))[:, None]
        is_name = (
            ~words.is_lowercase
            & words.has_tag(Tag.NOUN)
            & ~words.is_preceded_by(roles.is_relational_noun, roles.is_apposition_marker)
        )
        follows_speaker = words.match_pattern(word_lists.POST_SUBJECT_SPEECH_VERBS)
        is_speaker = tf.where(follows_speaker[..., None], is_subject, is_near_after) & is_name[:, None]
        is_same_sentence = words.is_forward_pair | tf.transpose(words.is_forward_pair, (0, 2, 1))
        costs = tf.where(
            roles.is_speech_verb[:, None], self.end_costs[..., None] + fill_where(~is_same_sentence, np.inf), costs
        )
        return tf.where(roles.is_speech_verb[..., None], fill_where(~is_speaker, np.inf), costs)
