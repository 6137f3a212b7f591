"""The report's navigation section."""

from pulsepath.navigation.sequences import EXIT, OTHER, START
from pulsepath.report.cards import Figures, Section, Table, card
from pulsepath.report.explorer import NO_SESSIONS, Explorer
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import NoData, Reader

WORTHWHILE_GAIN = 0.05
MOST_CHANGES = 8


def require_chains(lake: Reader) -> None:
    if not lake.has("screens"):
        raise NoData(
            "There are no screen views to show. That needs an events source with a screen column, "
            "sessions in the navigation window, and a run that gets as far as the navigation step."
        )


@card(
    "How people move",
    "A thicker arrow carries more traffic, and its figure is the chance of going that way next. A larger screen has "
    "more views, and ↻ is the chance of a repeat view. "
    "Choose a screen to read its next steps; drag it, or the background, to move it; pinch, or hold Ctrl "
    f"and scroll, to zoom. Screens that under {SMALLEST_GROUP} people saw are pooled as {OTHER}.",
    wide=True,
    template="explorer/explorer.html",
)
def graph(lake: Reader) -> Explorer:
    return Explorer()


@card("Sessions", wide=True)
def tiles(lake: Reader) -> Figures:
    totals = """
        SELECT subject, sum(n) FILTER (from_screen = ?), sum(n) FILTER (to_screen <> ?), count(DISTINCT cluster_id)
        FROM navigation_totals GROUP BY subject"""
    for sessions, views, types in lake.own(totals, START, EXIT):
        per_session = f"{(views or 0) / sessions:.1f}"
        return Figures([("Sessions", f"{sessions:,}"), ("Screens a session", per_session), ("Types", str(types))])
    raise NoData(NO_SESSIONS)


@card("Steps that changed most", "A broken release shows as a step that dries up, or as a jump in exits.")
def changes(lake: Reader) -> Table:
    rows = lake.own(f"""
        SELECT subject, period_start, from_screen || ' → ' || to_screen, previous_probability, probability,
            if(is_significant, 'yes', 'no')
        FROM transition_changes WHERE rank <= {MOST_CHANGES} ORDER BY rank""")
    return Table(
        {"Step": "text", "Before": ".1%", "Now": ".1%", "Beyond chance": "text"},
        [row[1:] for row in rows],
        "No screen has views in both the latest period and the one before, with different steps from it.",
        note=f"The days from {rows[0][0]} against as many before." if rows else "",
    )


@card(
    "Is the current screen enough to predict the next?",
    "Surprise is measured on users that the chain has not seen; lower is better.",
)
def orders(lake: Reader) -> Table:
    rows = lake.rows("""
        SELECT ['Nothing', 'The current screen', 'The last two screens'][chain_order + 1], bits_per_step, gain
        FROM chain_orders ORDER BY chain_order""")
    verdict = ""
    if rows and rows[-1][2] < WORTHWHILE_GAIN:
        verdict = "Yes: knowing the screen before it adds little."
    elif rows:
        verdict = "Not quite: where people came from also matters, so trust single arrows more than long paths."
    columns = {"The chain remembers": "text", "Surprise, bits a step": ".2f", "Gain": ".1%"}
    return Table(columns, rows, "There are too few users to tell.", note=verdict)


@card(
    "Screens",
    "Time runs to the next screen, so a session’s last view has none. PageRank is high where paths meet.",
    wide=True,
)
def screens(lake: Reader) -> Table:
    columns = {"Screen": "text", "Views": ",d", "Entries": ",d", "Exits": ",d", "Exit rate": ".0%"}
    rows = lake.own("""
        SELECT subject, screen, sum(views), sum(entries), sum(exits), sum(exits) / sum(views),
            weighted_avg(mean_seconds, views), weighted_avg(expected_steps, views), sum(pagerank)
        FROM screens GROUP BY subject, screen ORDER BY sum(views) DESC, screen""")
    return Table(columns | {"Seconds a view": ",.0f", "Steps to exit": ".1f", "PageRank": ".3f"}, rows, NO_SESSIONS)


SECTION = Section(
    "navigation",
    "Navigation",
    "How people move through the app, and the types of session they have.",
    [tiles, graph, changes, orders, screens],
    require_chains,
)
