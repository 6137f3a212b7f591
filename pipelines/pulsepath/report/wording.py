"""Numbers and dates in sentences."""

from datetime import date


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
