"""Consent, what is known of a user and since when, and who is the same person."""

import gzip
import os
from datetime import date

import pytest

from pulsepath.errors import InputError

USERS = '[[sources]]\nkind = "users"\npath = "users/*"\n'


@pytest.mark.parametrize("on_rewrite", ["keep", "replace"])
def test_only_a_value_of_false_lifts_a_flag(project, on_rewrite):
    app = project(USERS + f'on_rewrite = "{on_rewrite}"')

    def flagged_after(content):
        app.write("users/all.csv", content)
        query = "SELECT list(user_id ORDER BY user_id) FILTER (opted_out), list(user_id) FILTER (is_excluded)"
        return app.run("known_users").rows(f"{query} FROM known_users")[0]

    header = "user_id,segment,exclude,opted_out\n"
    assert flagged_after(header + "a,BE,no,yes\nb,BE,no,yes\nc,BE,no,no\ns,BE,yes,no\n") == (["a", "b"], ["s"])
    assert flagged_after("user_id,do_not_contact\na,yes\nb,yes\nc,no\ns,no\n") == (["a", "b"], ["s"])
    assert "3 users stay opted out or excluded" in app.said
    assert app.rows("SELECT DISTINCT segment FROM known_users") == [("BE",)]
    # b is left out, c's row has a stray comma, d's rows disagree, and the file is cut before a's flag.
    doubtful = "c,B,E,no,yes\nd,BE,no,yes\nd,BE,no,no\na,BE,no,"
    assert flagged_after(header + doubtful) == (["a", "b", "c", "d"], ["s"])
    assert flagged_after(header + "".join(f"{user},BE,no,no\n" for user in "abcds")) == (None, None)
    app = project(USERS + f'on_rewrite = "{on_rewrite}"\nname = "renamed"').run("known_users")
    assert app.rows("FROM known_users WHERE opted_out OR is_excluded") == []


def test_a_later_export_that_equals_an_archived_one_is_a_new_statement(project):
    app = project(USERS)
    for day, flag in enumerate(["yes", "no", "yes"], 1):
        export = app.write(f"users/2024-03-0{day}.csv", f"user_id,opted_out\na,{flag}\n")
        assert app.run("known_users").rows("SELECT opted_out FROM known_users") == [(flag == "yes",)]
        export.unlink()


@pytest.mark.parametrize("flag", ["opted_out", "exclude"])
@pytest.mark.parametrize(
    ("first", "second", "third_saved", "expected"),
    [("yes", "no", 3, True), ("no", "yes", 3, True), ("yes", "no", 1, False)],
    ids=["may be said again", "may be moved", "moved with its time"],
)
def test_an_undated_copy_of_a_gone_file_may_set_a_flag_but_lifts_none(
    project, flag, first, second, third_saved, expected
):
    app = project(USERS)

    def is_flagged_after(name, value, saved):
        export = app.write(f"users/{name}.csv", f"user_id,{flag}\na,{value}\n")
        os.utime(export, (1_700_000_000 + saved,) * 2)
        [(is_flagged,)] = app.run("known_users").rows("SELECT opted_out OR is_excluded FROM known_users")
        export.unlink()
        return is_flagged

    is_flagged_after("ab", first, 1)
    is_flagged_after("cd", second, 2)
    assert is_flagged_after("ef", first, third_saved) == expected
    assert not is_flagged_after("gh", "false", 4)


def test_no_run_goes_on_without_a_first_users_file_that_is_half_written(project):
    app = project(USERS)
    app.write("users/all.csv.gz", gzip.compress(b"user_id,opted_out\na,yes\n")[:-6])
    with pytest.raises(InputError, match=r"all\.csv\.gz is not whole"):
        app.run("known_users")


def test_a_move_does_not_rewrite_the_past(project):
    app = project(USERS + 'attributes = { platform = "os" }\ncontact_fields = { email = "mail" }')
    header = "user_id,segment,timezone,os,mail,completed,opted_out\n"
    app.write("raw/a.csv", "user_id,timestamp\n" + "".join(f"ann,2024-03-0{day}T02:00:00Z\n" for day in (2, 3, 8)))
    before = header + "ann,US,America/Los_Angeles,ios,a@example.org,no,no\nbob,BE,,,b@example.org,2024-02-01,yes\n"
    after = before.replace("US,America/Los_Angeles,ios,a@example.org,no", "JP,Asia/Tokyo,ios,ann@example.org,yes")
    for day, content in enumerate(
        [before, before + "\n", after, after + "x,,,,,,\n", header + after[len(header) :] * 2, after], 4
    ):
        app.write("users/all.csv", content.replace("\n", "\r\n" if day % 2 else "\n"))
        app.run("events" if day in (4, 9) else "user_statements", "contact_details", day=f"2024-03-0{day}")
    assert app.events("day::VARCHAR") == [("2024-03-01",), ("2024-03-02",), ("2024-03-08",)]
    assert app.rows(
        "SELECT attribute, value, valid_from::VARCHAR FROM user_statements WHERE user_id = 'ann' ORDER BY 1, 3"
    ) == [
        ("platform", "ios", "1900-01-01"),
        ("segment", "US", "1900-01-01"),
        ("segment", "JP", "2024-03-06"),
        ("timezone", "America/Los_Angeles", "1900-01-01"),
        ("timezone", "Asia/Tokyo", "2024-03-06"),
    ]
    assert app.rows("SELECT completed FROM known_users WHERE user_id <> 'x' ORDER BY user_id") == [
        (date(2024, 3, 6),),
        (date(2024, 2, 1),),
    ]
    assert app.rows("FROM contact_details") == [("ann", {"email": "ann@example.org"})]
    assert app.rows("SELECT count(*) FROM landed_users WHERE user_id = 'bob'") == [(3,)]


def _posthog(minute, distinct_id, event="tap", **properties):
    named = {f"${name[1:]}" if name[0] == "_" else name: value for name, value in properties.items()}
    time = f"2024-03-0{1 + minute // 10}T10:0{minute % 10}:00Z"
    return {
        "uuid": f"{distinct_id}{minute}",
        "event": event,
        "distinct_id": distinct_id,
        "timestamp": time,
        "properties": named,
    }


def _mixpanel(minute, distinct_id, event="tap", **properties):
    named = _posthog(minute, distinct_id, **properties)["properties"]
    return {"event": event, "properties": named | {"distinct_id": distinct_id, "time": 1709287200 + 60 * minute}}


def test_identity_follows_each_vendors_rules(project):
    vendors = ("posthog", "mixpanel", "amplitude", "segment")
    app = project("".join(f'[[sources]]\npreset = "{name}"\npath = "{name}/*"\n' for name in vendors), top="shards = 2")
    app.write(
        "posthog/1",
        [
            _posthog(0, "anon-1", _is_identified=False),
            _posthog(1, "anon-1", "$create_alias", alias="kim", _is_identified=False),
            _posthog(2, "kim"),
            _posthog(0, "anon-2", _is_identified=False),
            _posthog(1, "anon-2", _lib="posthog-python"),
            _posthog(0, "anon-3", _is_identified=False),
            _posthog(1, "anon-3", "$create_alias", alias="max"),
        ],
    )
    app.write(
        "mixpanel/1",
        [
            _mixpanel(0, "1-1", _device_id="1-1"),
            _mixpanel(1, "1-1", _device_id="1-1", _user_id="ann"),
            _mixpanel(2, "1-1", _device_id="2-2"),
            _mixpanel(3, "1-1"),
            _mixpanel(0, "3-3", _device_id="3-3"),
            _mixpanel(1, "bea", "$identify", _identified_id="bea", _anon_id="3-3"),
            _mixpanel(2, "4-4"),
            _mixpanel(3, "4-4", "$merge", _distinct_ids=["4-4", "bea"]),
        ],
    )
    turns = enumerate([None, "cy", None, None, "di", None])
    app.write(
        "amplitude/1",
        [{"user_id": user, "device_id": "a", "event_time": f"2024-03-01 10:0{n}:00"} for n, user in turns],
    )
    header = "id,anonymous_id,user_id,timestamp,"
    app.write("segment/screens.csv", f"{header}name\n1,s,,2024-03-01 10:00,Welcome\n2,s,,2024-03-01 10:09,Plan\n")
    app.write("segment/identifies.csv", f"{header}name\n3,s,eve,2024-03-01 10:01,Eve Madeup\n")
    app.write(
        "segment/tracks.csv",
        f"{header}event,context_library_name\n4,,eve,2024-03-01 11:00,plan_renewed,analytics-python\n",
    )
    app.run(day="2024-03-05")
    # A merge that comes days later reaches back. One person's id cannot be made another's anonymous id.
    later = [
        _posthog(50, "lee", "$identify", _anon_distinct_id="anon-2"),
        _posthog(51, "anon-2", _lib="posthog-python"),
        _posthog(52, "ned", "$identify", _anon_distinct_id="kim"),
    ]
    app.write("posthog/2", later)
    app.checks = True
    counts = dict(app.run(day="2024-03-06").rows("SELECT user_id, count(*) FROM events GROUP BY 1"))
    assert counts == {"kim": 3, "lee": 4, "max": 2, "ned": 1, "ann": 4, "bea": 4, "cy": 4, "di": 2, "eve": 4}
    assert app.rows("SELECT screen, event, is_passive FROM events WHERE user_id = 'eve' ORDER BY ts") == [
        ("Welcome", None, False),
        (None, "identify", True),
        ("Plan", None, False),
        (None, "plan_renewed", True),
    ]
