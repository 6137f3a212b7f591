"""The report's navigation section."""

from collections.abc import Iterator

from pulsepath.report.blocks import Block, Figures, NoData, Reader, Table
from pulsepath.report.explorer import explorer

WORTHWHILE_GAIN = 0.05


def blocks(lake: Reader) -> Iterator[Block]:
    _require_chains(lake)
    [(sessions, views, types)] = lake.rows(
        "SELECT sum(n_sessions), sum(n_sessions * mean_screens), count(*) FROM clusters"
    )
    yield Figures(
        [
            ("Sessions", f"{sessions:,}"),
            ("Screens a session", f"{views / sessions:.1f}"),
            ("Types of session", str(types)),
        ]
    )
    yield explorer(lake)
    yield _changes(lake)
    yield _orders(lake)
    yield Table(
        "Screens",
        "Time runs to the next screen, so a session’s last view has none. PageRank is high where paths meet.",
        {
            "Screen": "",
            "Views": ",d",
            "Entries": ",d",
            "Exits": ",d",
            "Exit rate": ".0%",
            "Seconds a view": ",.0f",
            "Steps to exit": ".1f",
            "PageRank": ".3f",
        },
        lake.rows("""
            SELECT screen, views, entries, exits, exits / views, mean_seconds, expected_steps, pagerank
            FROM screens WHERE segment = 'all' ORDER BY views DESC, screen"""),
        wide=True,
    )


def user_blocks(lake: Reader) -> Iterator[Block]:
    _require_chains(lake)
    profile = """
        SELECT cluster_id || '. ' || label, own.n_sessions, own.share, clusters.share
        FROM user_session_types AS own JOIN clusters USING (cluster_id)
        WHERE user_id = ? ORDER BY own.share DESC, cluster_id"""
    yield Table(
        "Types of session",
        "A type is named after the screens that set it apart.",
        {"Type": "", "Sessions": ",d", "Their share": ".0%", "Everyone’s share": ".0%"},
        lake.rows(profile, lake.user_id),
    )


def _require_chains(lake: Reader) -> None:
    if not lake.has("screens"):
        raise NoData(
            "There are no screen views to show. This section needs an events source with a screen column, "
            "sessions in the navigation window, and a run that gets as far as the navigation step."
        )


def _changes(lake: Reader) -> Table:
    rows = lake.rows("""
        SELECT period_start, from_screen || ' → ' || to_screen, previous_probability, probability,
            if(is_significant, 'yes', 'no')
        FROM transition_changes WHERE segment = 'all' AND rank <= 8 ORDER BY rank""")
    return Table(
        "Steps that changed most",
        f"The days from {rows[0][0]} against as many before. A broken release shows as a step that dries up, "
        "or as a jump in exits."
        if rows
        else "No screen has views in both the latest period and the one before, with different steps from it.",
        {"Step": "", "Before": ".1%", "Now": ".1%", "Beyond chance": ""},
        [row[1:] for row in rows],
    )


def _orders(lake: Reader) -> Table:
    rows = lake.rows("""
        SELECT ['Nothing', 'The current screen', 'The last two screens'][chain_order + 1], bits_per_step, gain
        FROM chain_orders ORDER BY chain_order""")
    if not rows:
        verdict = "There are too few users to tell."
    elif rows[-1][2] < WORTHWHILE_GAIN:
        verdict = "Yes: knowing the screen before it adds little."
    else:
        verdict = "Not quite: where people came from also matters, so trust single arrows more than long paths."
    return Table(
        "Is the current screen enough to predict the next?",
        f"{verdict} Surprise is measured on users that the chain has not seen; lower is better.",
        {"The chain remembers": "", "Surprise, bits a step": ".2f", "Gain": ".1%"},
        rows,
    )
