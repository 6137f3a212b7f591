"""Finding a list's phrases in text that people or devices wrote."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

_WORD_BREAK = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


def folded(text: str) -> str:
    """Without case, accents or apostrophes, and with `runTogether` words apart."""
    letters = unicodedata.normalize("NFKD", _WORD_BREAK.sub(" ", text).casefold())
    return "".join(letter for letter in letters if letter not in "'’" and unicodedata.category(letter)[0] != "M")


def words_of(text: str) -> list[str]:
    """`chest_pain`, `ChestPain` and `CHEST-PAIN!` are the same two words. A symbol, such as an emoji, is a word."""
    found = re.findall(r"[^\W_]+|[^\w\s]", folded(text))
    return [word for word in found if word.isalnum() or unicodedata.category(word) == "So"]


class Phrases:
    """In a phrase, `|` separates alternatives for a word, and `*` stands for any letters."""

    def __init__(self, phrases: Iterable[str]) -> None:
        spelled = [re.findall(r"(?:[^\W_]|[|*])+|[^\w\s!-~]", folded(phrase)) for phrase in phrases]
        spelled = sorted(filter(None, spelled), key=len, reverse=True)
        self.vocabulary = {one for phrase in spelled for word in phrase for one in word.split("|") if "*" not in one}
        self._phrases = [
            [re.compile("|".join(map(fnmatch.translate, word.split("|")))) for word in phrase] for phrase in spelled
        ]

    def occur_in(self, words: Sequence[str]) -> bool:
        return bool(self.found_in(words))

    def found_in(self, words: Sequence[str]) -> list[Sequence[str]]:
        return [part for part, is_phrase in self._parts(words) if is_phrase]

    def removed_from(self, words: Sequence[str]) -> list[str]:
        return [part[0] for part, is_phrase in self._parts(words) if not is_phrase]

    def scattered_in(self, words: Sequence[str]) -> set[str]:
        """The words of every phrase that is all there, in any order and however far apart."""
        found = ([set(filter(pattern.match, words)) for pattern in phrase] for phrase in self._phrases)
        return {word for matches in found if all(matches) for match in matches for word in match}

    def _parts(self, words: Sequence[str]) -> Iterator[tuple[Sequence[str], bool]]:
        """From left to right, the longest phrase that starts there, or else the one word."""
        place = 0
        while place < len(words):
            fitting = (
                len(phrase)
                for phrase in self._phrases
                if place + len(phrase) <= len(words)
                and all(pattern.match(words[place + n]) for n, pattern in enumerate(phrase))
            )
            length = next(fitting, 0)
            yield words[place : place + (length or 1)], length > 0
            place += length or 1
