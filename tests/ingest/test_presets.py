"""Each vendor's documented layout, with the cases that its public samples lack."""

import json

COLUMNS = ("user_id", "device_id", "ts", "event", "screen")
NOON = "2024-03-01 12:00:00"


def test_ga4(read):
    def event(name, user):
        parameters = {"firebase_screen_class": {"string_value": "Main"}, "firebase_screen": {"string_value": "home"}}
        parameters["seconds"] = {"string_value": None, "int_value": "12"}
        return {"event_timestamp": "1709294400000000", "event_name": name, "user_id": user, "user_pseudo_id": "p"} | {
            "event_params": [{"key": key, "value": value} for key, value in parameters.items()]
        }

    records = [event("screen_view", None), event("tap", "u")]
    result = read(records, preset="ga4", properties={"s": "event_params.seconds"})
    assert result.kept(*COLUMNS) == [(None, "p", NOON, "screen_view", "home"), ("u", "p", NOON, "tap", None)]
    assert result.kept("properties") == [{"s": "12"}] * 2


def test_amplitude_is_in_utc_and_its_sessions_are_used_only_on_request(read):
    record = {"user_id": "u", "device_id": "d", "event_time": f"{NOON}.000000", "session_id": -1, "$insert_id": "i"}
    record |= {"event_type": "[Amplitude] Screen Viewed", "event_properties": {"[Amplitude] Screen Name": "home"}}
    records = [record | {"uuid": "1"}, record | {"uuid": "2", "session_id": 5}]
    result = read(records, preset="amplitude", zone="Asia/Tokyo")
    assert result.kept(*COLUMNS, "source_session_id") == [("u", "d", NOON, record["event_type"], "home", None)] * 2
    assert len(set(result.kept("id_hash"))) == 1
    assert read(records, preset="amplitude", columns={"session_id": "session_id"}).kept("source_session_id") == [
        None,
        "5",
    ]


def test_mixpanel(read):
    def event(name, **properties):
        return {"event": name, "properties": {"time": 1709294400, "$insert_id": "i"} | properties}

    records = [event("Open", distinct_id="$device:d"), event("Plan", distinct_id="u", **{"$device_id": "d"})]
    result = read(records, preset="mixpanel")
    assert result.kept(*COLUMNS) == [(None, "d", NOON, "Open", "Open"), ("u", "d", NOON, "Plan", "Plan")]
    assert len(set(result.kept("id_hash"))) == 2
    assert read(records, preset="mixpanel", timezone="America/Los_Angeles").kept("ts") == ["2024-03-01 20:00:00"] * 2


def test_segment(read):
    common = {"anonymousId": "d", "timestamp": "2024-03-01T12:00:00.000Z", "receivedAt": "2024-03-01T12:00:01.000Z"}
    calls = [
        common | {"messageId": "1", "type": "screen", "name": "home"},
        common | {"messageId": "2", "type": "track", "event": "Tap", "userId": "u", "properties": {"name": "button"}},
    ]
    expected = [(None, "d", NOON, "screen", "home"), ("u", "d", NOON, "Tap", None)]
    assert read(calls, preset="segment").kept(*COLUMNS) == expected
    assert read([{"batch": [call]} for call in calls], preset="segment").kept(*COLUMNS) == expected


def test_snowplow_enriched_stream_has_no_header(read):
    fields = [""] * 131
    view = {"schema": "unstruct_event", "data": {"schema": "screen_view", "data": {"name": "home", "id": "1"}}}
    session = {"schema": "iglu:com.snowplowanalytics.snowplow/client_session/jsonschema/1-0-2", "data": {"userId": "d"}}
    contexts = {"data": [{"schema": "os", "data": {"osType": "ios"}}, session]}
    fields[3], fields[6], fields[124], fields[126] = "2024-03-01 12:00:03.000", "e", f"{NOON}.000", "screen_view"
    fields[52], fields[58] = json.dumps(contexts), json.dumps(view)
    assert read("\t".join(fields) + "\n", preset="snowplow").kept(*COLUMNS) == [
        (None, "d", NOON, "screen_view", "home")
    ]


def test_posthog_ties_an_anonymous_id_to_its_login(read):
    def event(name, distinct_id, properties):
        return {"uuid": name, "event": name, "distinct_id": distinct_id, "timestamp": NOON, "properties": properties}

    records = [
        event("$screen", "anon", {"$screen_name": "home", "$is_identified": False}),
        event("$identify", "u", {"$anon_distinct_id": "anon"}),
        event("tap", "u", json.dumps({"$screen_name": "home", "$is_identified": True})),
    ]
    assert read(records, preset="posthog").kept("user_id", "device_id", "screen") == [
        (None, "anon", "home"),
        ("u", "anon", None),
        ("u", None, None),
    ]
