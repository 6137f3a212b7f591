"""Reads a report with word lists. Whatever they do not account for is left to a person."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, NamedTuple

from pulsepath.config.goals import GoalSettings
from pulsepath.goals.phrases import Phrases, words_of

LIKENESS = 0.85
"""One letter added or dropped in a word of five, or one wrong in a word of seven."""
_CLAUSE_END = re.compile(r"[,;:.!?\n]|\bbut\b", re.IGNORECASE)


class Reading(NamedTuple):
    kind: Literal["warning_sign", "illness", "obstacle", "unrecognised", "nothing"]
    understood: bool
    """Whether no word of it needs a person to read it."""


class Reader:
    def __init__(self, settings: GoalSettings) -> None:
        lists = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
        obstacles = lists["obstacle"] if settings.non_illness_factors is None else settings.non_illness_factors
        own_obstacles = [*settings.obstacle_words, *(settings.non_illness_factors or ())]
        self._warning = Phrases([*lists["warning"], *settings.warning_words])
        self._own_warning = Phrases(settings.warning_words)
        self._not_warning = Phrases([*lists["not_warning"], *settings.illness_words, *own_obstacles])
        self._illness = Phrases([*lists["illness"], *settings.illness_words])
        self._obstacle = Phrases([*obstacles, *own_obstacles])
        self._ordinary = Phrases([*lists["illness"], *settings.illness_words, *obstacles, *own_obstacles])
        self._filler = Phrases([*lists["filler"], *settings.filler_words])
        self._nothing, self._denial = Phrases(lists["nothing"]), Phrases(lists["denial"])
        self._health_words = sorted(self._warning.vocabulary | self._illness.vocabulary)
        self._known = {*self._health_words, *self._obstacle.vocabulary, *self._filler.vocabulary}

    def read(self, report: str) -> Reading:
        if not self._nothing.removed_from(words_of(report)):
            return Reading("nothing", True)
        clauses = [[self._respelled(word) for word in words_of(clause)] for clause in _CLAUSE_END.split(report)]
        stated = [clause for clause in clauses if not self._is_denial(clause)]
        words = [word for clause in stated for word in clause]
        suspect = [word for clause in stated for word in self._not_warning.removed_from(clause)]
        if self._warning.scattered_in(suspect) or self._own_warning.scattered_in(words):
            return Reading("warning_sign", True)

        found = [phrase for clause in stated for phrase in self._ordinary.found_in(clause)]
        left = [word for clause in stated for word in self._filler.removed_from(self._ordinary.removed_from(clause))]
        understood = not left and stated == clauses
        if any(map(self._obstacle.removed_from, found)):
            return Reading("illness", understood)
        return Reading("obstacle", True) if found and understood else Reading("unrecognised", False)

    def _is_denial(self, clause: list[str]) -> bool:
        """Only "no" and the very thing denied: "no chest pain", but not "no end to the chest pain"."""
        if len(clause) < 2 or not self._denial.occur_in(clause[:1]):
            return False
        denied = clause[1:]
        return set(self._illness.removed_from(denied)) <= {*self._warning.scattered_in(denied), "or", "any"}

    def _respelled(self, word: str) -> str:
        """Towards words about health alone, so that a guess can only make a report graver."""
        if word in self._known or len(word) < 4:
            return word
        alike = [known for known in self._health_words if known[0] == word[0]]
        swaps = {word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(min(len(word), 20) - 1)}
        close = get_close_matches(word, [known for known in alike if len(known) > 4], 1, LIKENESS)
        return next(iter([*sorted(swaps.intersection(alike)), *close]), word)
