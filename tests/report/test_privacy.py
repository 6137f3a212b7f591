import re

import duckdb
import pytest

from pulsepath.lake.manifest import published
from pulsepath.lake.reader import open_published
from pulsepath.lake.store import open_store
from pulsepath.presence.alarms import feed_alarms
from pulsepath.report import privacy, write_report
from pulsepath.report.groups import MOST_GROUPS
from pulsepath.report.lake import Reader
from pulsepath.report.privacy import Shareable, large_enough
from tests.navigation.lakes import FIRST_DAY, TABLES, lake_of, segment_rows, session_rows
from tests.report.pages import body, content, data_of
from tests.sandbox import Sandbox


def groups_shown(folder, sizes):
    """`sizes` has the people of each segment and platform."""
    cells = [cell for cell, size in sizes.items() for _ in range(size)]
    attributes = [
        {"user_id": f"user-{user}", "attribute": attribute, "value": value, "valid_from": FIRST_DAY}
        for user, cell in enumerate(cells)
        for attribute, value in zip(["segment", "platform"], cell, strict=True)
    ]
    lake = Sandbox(folder, 'breakdowns = ["platform", ["segment", "platform"]]', checks=False)
    lake.put("user_segments", segment_rows(lambda user: cells[user][0], len(cells))).put("automated_users")
    lake.put("user_attributes", attributes).build("breakdown_groups", day=FIRST_DAY)
    return [subject["name"] for subject in data_of(write_report(lake.store))["subjects"][1:]]


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ({"big": 30, "mid": 12, "tiny": 5, "wee": 5}, ["big", "mid"]),
        ({"big": 30, "mid": 12, "tiny": 1}, ["big"]),  # everyone, less big and mid, would be one person
        ({"big": 30, "tiny": 1}, []),
        ({f"s{number:03}": 10 for number in range(30)}, [f"s{number:03}" for number in range(20)]),
    ],
)
def test_small_groups_are_neither_shown_nor_left_to_subtraction(tmp_path, sizes, shown):
    names = groups_shown(tmp_path, {(segment, "ios"): size for segment, size in sizes.items()})
    assert names == [*shown, *(f"{segment}, ios" for segment in shown)]


def test_many_breakdowns_share_a_bounded_number_of_groups(tmp_path):
    assert len(groups_shown(tmp_path, {(f"s{n}", f"p{n}"): 10 for n in range(30)})) == MOST_GROUPS


def test_a_small_pair_is_not_left_to_subtraction_from_either_of_its_attributes(tmp_path):
    sizes = {(segment, platform): 20 for segment in ("BE", "IN", "NL") for platform in ("ios", "web")}
    names = groups_shown(tmp_path, sizes | {("BE", "ios"): 2})
    assert {"BE", "IN", "NL", "ios", "web"} <= set(names)
    assert not {"BE, ios", "BE, web"} & set(names)
    assert len({"IN, ios", "NL, ios"} & set(names)) == 1


@pytest.mark.parametrize("recent_sessions", [50_000, 5])
def test_a_screen_or_a_path_needs_ten_people_however_many_views_it_has(tmp_path, monkeypatch, recent_sessions):
    monkeypatch.setattr(privacy, "RECENT_SESSIONS", recent_sessions)
    taken = [
        (["home", "kims_results", "kims_results"], [0] * 60),
        (["home", "nine_saw"], [*range(9)] * 3),
        (["ten_saw", "(exit)"], range(10)),
        (["team", "home", "team"], [*range(9)] * 3),
        (["home", "team"], range(40)),
    ]
    pairs = [(path, user) for path, users in taken for user in users]
    days = [0] * (len(pairs) - 40) + [7] * 40
    sessions = session_rows([path for path, _ in pairs], days)
    sessions = [row | {"user_id": f"user-{user}"} for row, (_, user) in zip(sessions, pairs, strict=True)]
    report = write_report(lake_of(tmp_path, sessions, "[navigation.clusters]\nn_clusters = 3", tables=TABLES).store)
    assert not re.search(r"kims_results|nine_saw|user-\d|00000000-0000", content(report))
    graph = body(report, "navigation-graph")
    assert set(graph["names"]) == {"(start)", "home", "team", "ten_saw", r"\(exit)", "(other)", "(exit)"}
    paths = {tuple(graph["names"][i] for i in path) for chain in graph["chains"] for _, path in chain["paths"]}
    assert paths == ({("home", "team"), ("ten_saw", r"\(exit)")} if recent_sessions > 5 else {("home", "team")})
    assert ["(other)", "147"] in [row[:2] for row in body(report, "navigation-screens")["rows"]]


def test_no_text_from_the_data_can_be_read_through_the_gate(troubled):
    """Whatever a card asks for, of any table."""
    store = open_store(troubled.lake)
    manifest = published(store)
    secrets = troubled.rows("""
        SELECT user_id FROM users UNION SELECT session_id::VARCHAR FROM sessions UNION SELECT device_id FROM heart_rate
        UNION SELECT parse_filename(file) FROM source_files UNION SELECT factor FROM external_factors
        UNION SELECT 'patient_8877'""")
    with open_published(store, manifest) as db:
        lake = Reader(db, Shareable(db, manifest), manifest, troubled.config)
        seen = {
            word
            for table in manifest.tables
            for word in re.findall(r"[\w.-]+", str(lake.rows(f"FROM {table} LIMIT 50")))
        }
        assert "lesson" in seen
        assert seen & {secret for (secret,) in secrets} == set()
        for forbidden in ("SELECT error FROM runs", "SELECT screen FROM events", "SELECT path FROM cluster_paths"):
            with pytest.raises(duckdb.BinderException):
                lake.rows(forbidden)


def test_the_nightly_report_holds_no_id_and_no_file_name(nightly_report):
    assert not re.search(r"\bu\d{6}\b|raw/|patient_8877|chest_strap", content(nightly_report))


def test_an_outage_names_neither_a_sources_path_nor_a_rare_value(tmp_path):
    parts = {"source": ("events:raw/kim/*.csv", 50), "device": ("Kim’s phone", 1), "platform": ("android", 50)}
    outages = [
        {"kind": "events", "attribute": name, "value": value, "expected_users": users, "reason": "stopped"}
        | {"first_day": FIRST_DAY, "last_day": FIRST_DAY, "is_down": True}
        for name, (value, users) in parts.items()
    ]
    lake = Sandbox(tmp_path, checks=False).put("feed_outages", outages)
    lake.put("feed_health", [{"kind": "events", "day": FIRST_DAY, "status": "partial"}]).build(day=FIRST_DAY)
    with lake.connect() as db:
        alarms = feed_alarms(db)
    report = content(write_report(lake.store, problems=alarms))
    assert "android" in report and "kim" not in report.lower()


def test_a_health_figure_is_withheld_where_the_rest_of_its_breakdown_is_a_few_people():
    counts = {"all": 41, "segment:a": 20, "segment:b": 20, "segment:c": 1, "os:x": 26, "os:y": 8, "os:z": 7}
    rows = ", ".join(map(str, counts.items()))
    shown = duckdb.sql(f"SELECT subject FROM (VALUES {rows}) AS t (subject, n) QUALIFY {large_enough('n')} ORDER BY 1")
    assert shown.fetchall() == [("all",), ("os:x",)]
