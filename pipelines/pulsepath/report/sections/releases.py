"""The report's releases section."""

from collections import Counter
from collections.abc import Iterator

from pulsepath.report.cards import Section, Table, card
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import NoData, Reader
from pulsepath.report.wording import counted, figure, on

RECENT_RELEASE_DAYS = 28
MOST_CHANGES = 40
_WHAT = """
    if(kind = 'transition', from_screen || ' → ' || to_screen, concat(replace(metric, '_', ' '), ', step ' || step))"""


def _require_releases(lake: Reader) -> None:
    if not lake.has("release_changes"):
        raise NoData(
            "No release has been compared. List their dates under [releases] in the config, or give the events an "
            "app_version attribute."
        )


def alerts(lake: Reader) -> Iterator[str]:
    largest = f"""
        SELECT release, any_value(release_day), arg_max({{'what': {_WHAT}, 'finding': finding, 'who': subject}}, abs(z))
        FROM release_changes WHERE is_flagged AND release_day > ? - {RECENT_RELEASE_DAYS} GROUP BY release ORDER BY 2"""
    names = {subject.key: subject.name for subject in lake.gate.subjects}
    for release, day, change in lake.rows_of("release_changes", largest, lake.manifest.day):
        whom = "" if change["who"] == "all" else f" for {names[change['who']]}"
        yield f"After {release}, of {on(day)}, “{change['what']}” {change['finding']}{whom}, beyond the usual swings."


@card(
    "Each release",
    "The days after a release against the same weekdays before it, judged by how much such comparisons swung in the "
    "past. Releases are not randomised, so these are changes and not effects.",
    wide=True,
)
def releases(lake: Reader) -> Table:
    findings = (
        "SELECT subject, release_day, release, list(finding) FROM release_changes GROUP BY ALL ORDER BY 2 DESC, 3"
    )
    flagged = "SELECT release, list(DISTINCT subject) FROM release_changes WHERE is_flagged GROUP BY release"
    where: dict[str, list[str]] = dict(lake.rows(flagged))
    return Table(
        {"Day": "date", "Release": "text", "Finding": "prose", "Changes are seen for": "prose"},
        [
            (
                *(day, release, _in_all(Counter(found))),
                "; ".join(group.name for group in lake.gate.subjects if group.key in where.get(release, [])) or None,
            )
            for day, release, found in lake.own(findings)
        ],
        "Too few of this group used the app around any release.",
    )


def _in_all(findings: Counter[str]) -> str:
    if changed := findings["rose"] + findings["fell"]:
        return f"{counted(changed, 'figure')} changed beyond the usual swings."
    if findings["as usual"]:
        return "Nothing changed beyond the usual swings."
    return "Not known: the feed was down." if findings["not observed"] else "Too few to tell."


@card("What changed", "Every figure that moved further than it usually swings, the surest first.", wide=True)
def changes(lake: Reader) -> Table:
    flagged = f"""
        SELECT subject, release_day, release, kind, {_WHAT}, n_users, before, after, usual_swing FROM release_changes
        WHERE is_flagged AND n_users >= {SMALLEST_GROUP}
        QUALIFY row_number() OVER (PARTITION BY subject ORDER BY release_day DESC, abs(z) DESC) <= {MOST_CHANGES}
        ORDER BY release_day DESC, abs(z) DESC"""
    return Table(
        {"Day": "date", "Release": "text", "Kind": "text", "What": "text"}
        | dict.fromkeys(["People", "Before", "After", "Usual swing"], ",d"),
        [(*row[:5], *map(figure, row[5:])) for row in lake.own(flagged)],
        "Nothing changed beyond the usual swings.",
    )


SECTION = Section("releases", "Releases", "What changed after each release.", [releases, changes], _require_releases)
