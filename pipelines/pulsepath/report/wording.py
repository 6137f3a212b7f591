"""Numbers and dates in sentences."""

from datetime import date

WORKLIST = "the private page exports/users/today.html, in the lake"


def people(n: float) -> str:
    return "1 person" if round(n) == 1 else f"{n:,.0f} people"


def days(n: float) -> str:
    return "1 day" if round(n) == 1 else f"{n:,.0f} days"


def on(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def count_change(now: int, before: int) -> str:
    if now == before:
        return "the same as"
    size = abs(now - before) / before if before else 0
    return f"{'up' if now > before else 'down'} {f'{size:.0%} ' if size >= 0.01 else ''}from {before:,}"


def share_change(now: float, before: float) -> str:
    if f"{now:.0%}" == f"{before:.0%}":
        return "the same as"
    return f"{'up' if now > before else 'down'} from {before:.0%}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def chance(share: float) -> str:
    """A forecast is never certain, whatever it rounds to."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def in_words(code: str) -> str:
    return code.replace("_", " ")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def figure(value: float | None, sign: str = "") -> str:
    return "–" if value is None else format(value, f"{sign},.0f" if abs(value) >= 100 else f"{sign}.3f")
