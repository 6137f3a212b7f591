"""Vendors' export layouts, as data for the one reader.

Each column is a SQL expression over the file's fields, written `{name}` or `{name.nested}`. A field that a file
lacks is NULL, so one expression covers a vendor's raw export and its flattened warehouse copies.
"""

from dataclasses import dataclass, field
from typing import Literal, get_args

from pulsepath.config.sources import OWN_WALL_CLOCK, WearablePreset


@dataclass(frozen=True)
class Preset:
    columns: dict[str, str] = field(default_factory=dict)
    signature: tuple[str, ...] = ()
    """Fields that give the vendor away; each item is a set of alternatives, separated by `|`."""
    timezone: str = "UTC"
    date_order: Literal["day_first", "month_first"] | None = None
    header: tuple[str, ...] = ()
    has_local_epochs: bool = False
    """Whether epoch times count from 1970 on the clock of the source's `timezone`."""


_GA4 = Preset(
    signature=("user_pseudo_id",),
    columns={
        "user_id": "{user_id}",
        "device_id": "{user_pseudo_id}",
        "timestamp": "coalesce({event_timestamp}, {timestamp})",
        "event": "coalesce({event_name}, {name})",
        # Every event carries the screen that was showing; only a view is a step to it.
        "screen": """CASE coalesce({event_name}, {name})
            WHEN 'screen_view' THEN coalesce({event_params.firebase_screen}, {param_firebase_screen},
                                             {event_params.firebase_screen_class}, {param_firebase_screen_class})
            WHEN 'page_view' THEN coalesce({event_params.page_title}, {param_page_title}) END""",
    },
)

_AMPLITUDE = Preset(
    signature=("amplitude_id|$insert_id", "event_time", "event_type"),
    columns={
        "user_id": "{user_id}",
        "device_id": "{device_id}",
        "timestamp": "{event_time}",
        "received_at": "{server_received_time}",
        "event": "{event_type}",
        "event_id": "coalesce({$insert_id}, {uuid})",
        "screen": """CASE {event_type}
            WHEN '[Amplitude] Screen Viewed' THEN {event_properties.[Amplitude] Screen Name}
            WHEN '[Amplitude] Page Viewed' THEN {event_properties.[Amplitude] Page Path} END""",
    },
)

_MIXPANEL_ID = "coalesce({properties.distinct_id}, {distinct_id})"
_MIXPANEL_DEVICE = "coalesce({properties.$device_id}, {device_id})"
_MIXPANEL_TIME = "coalesce({time}, {properties.time})"
_MIXPANEL_EVENT = "coalesce({event}, {event_name}, {name})"
_MIXPANEL = Preset(
    signature=("properties.distinct_id|distinct_id", "event|event_name|name", "properties.time|time"),
    has_local_epochs=True,
    columns={
        # Before a login, distinct_id is the device's id, with or without a prefix.
        "user_id": f"""coalesce({{properties.$user_id}}, CASE WHEN NOT starts_with({_MIXPANEL_ID}, '$device:')
            THEN nullif({_MIXPANEL_ID}, {_MIXPANEL_DEVICE}) END)""",
        "device_id": f"coalesce({_MIXPANEL_DEVICE}, nullif(split_part({_MIXPANEL_ID}, '$device:', 2), ''))",
        "timestamp": _MIXPANEL_TIME,
        "event": _MIXPANEL_EVENT,
        "screen": _MIXPANEL_EVENT,
        "event_id": f"coalesce({{properties.$insert_id}}, {{insert_id}}) || {_MIXPANEL_EVENT} || {_MIXPANEL_TIME}",
    },
)

_SEGMENT = Preset(
    signature=("anonymousId", "messageId|receivedAt"),
    columns={
        "user_id": "{userId}",
        "device_id": "{anonymousId}",
        "timestamp": "{timestamp}",
        "received_at": "{receivedAt}",
        "event": "coalesce({event}, {type})",
        "event_id": "coalesce({messageId}, {id})",
        # The warehouse tables `screens` and `pages` have neither a type nor an event.
        "screen": """CASE WHEN {type} IN ('screen', 'page') OR coalesce({type}, {event}) IS NULL
            THEN coalesce({name}, {properties.name}, {properties.path}, {path}) END""",
    },
)

# The enriched stream has 131 fields and no header. These are the positions that are read.
_SNOWPLOW_POSITIONS = {
    3: "collector_tstamp",
    5: "event",
    6: "event_id",
    12: "user_id",
    15: "domain_userid",
    35: "page_urlpath",
    52: "contexts",
    58: "unstruct_event",
    124: "derived_tstamp",
    126: "event_name",
    130: "true_tstamp",
}
_SNOWPLOW = Preset(
    signature=("collector_tstamp",),
    header=tuple(_SNOWPLOW_POSITIONS.get(position, "") for position in range(131)),
    columns={
        "user_id": "{user_id}",
        "device_id": """coalesce({domain_userid},
            {contexts_com_snowplowanalytics_snowplow_client_session_1.userId},
            {contexts_com_snowplowanalytics_snowplow_client_session_1.user_id},
            {contexts_com_snowplowanalytics_snowplow_client_session_1_0_1.user_id},
            {contexts_com_snowplowanalytics_snowplow_client_session_1_0_2.user_id},
            nullif(regexp_extract({contexts}, 'client_session/.*?"userId" ?: ?"([^"]+)"', 1), ''))""",
        "timestamp": "coalesce({derived_tstamp}, {collector_tstamp})",
        "received_at": "{collector_tstamp}",
        "event": "coalesce({event_name}, {event})",
        "event_id": "{event_id}",
        "screen": """CASE coalesce({event_name}, {event})
            WHEN 'screen_view' THEN coalesce({unstruct_event_com_snowplowanalytics_mobile_screen_view_1.name},
                {unstruct_event_com_snowplowanalytics_mobile_screen_view_1_0_0.name}, {unstruct_event.data.data.name})
            WHEN 'page_view' THEN {page_urlpath} END""",
    },
)

_POSTHOG = Preset(
    signature=("distinct_id", "timestamp", "event"),
    columns={
        "user_id": """CASE WHEN {event} = '$identify' OR {properties.$is_identified} IN ('true', '1') THEN {distinct_id}
            WHEN {properties.$is_identified} IS NULL THEN nullif({distinct_id}, {properties.$device_id}) END""",
        # $identify names the anonymous id that it ends, which ties the two together.
        "device_id": """coalesce({properties.$anon_distinct_id},
            CASE WHEN {properties.$is_identified} IN ('false', '0') THEN {distinct_id} END, {properties.$device_id})""",
        "timestamp": "{timestamp}",
        "event": "{event}",
        "event_id": "coalesce({uuid}, {id})",
        "screen": """CASE {event} WHEN '$screen' THEN {properties.$screen_name}
            WHEN '$pageview' THEN {properties.$pathname} END""",
    },
)

_FITABASE = Preset(
    signature=("Id", "Time|ActivityDate", "Value|HeartRate|VeryActiveMinutes"),
    timezone=OWN_WALL_CLOCK,
    date_order="month_first",
    columns={
        "user_id": "{Id}",
        "timestamp": "{Time}",
        "bpm": "coalesce({Value}, {HeartRate})",
        "day": "{ActivityDate}",
        "moderate_minutes": "{FairlyActiveMinutes}",
        "vigorous_minutes": "{VeryActiveMinutes}",
    },
)

WEARABLES: tuple[str, ...] = get_args(WearablePreset)

PRESETS: dict[str, Preset] = {
    "ga4": _GA4,
    "firebase": _GA4,
    "amplitude": _AMPLITUDE,
    "segment": _SEGMENT,
    "snowplow": _SNOWPLOW,
    "posthog": _POSTHOG,
    "mixpanel": _MIXPANEL,
    "fitabase": _FITABASE,
} | dict.fromkeys(WEARABLES, Preset(timezone=OWN_WALL_CLOCK))
