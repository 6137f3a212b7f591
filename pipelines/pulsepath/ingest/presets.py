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
    attributes: dict[str, str] = field(default_factory=dict)
    signature: tuple[str, ...] = ()
    """Fields that give the vendor away; each item is a set of alternatives, separated by `|`."""
    timezone: str = "UTC"
    date_order: Literal["day_first", "month_first"] | None = None
    header: tuple[str, ...] = ()
    has_local_epochs: bool = False
    """Whether epoch times count from 1970 on the clock of the source's `timezone`."""


def _is_server_library(name: str) -> str:
    languages = "node|python|ruby|php|java|jdk|go|rust|rs|elixir|clojure|dotnet|net"
    return f"CASE WHEN regexp_matches(lower({name}), '(^|[-/.])({languages})(-ts)?($|/)') THEN 'true' END"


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
        # A page's id is the millisecond at which it loaded; its last digits are enough to order one instant's events.
        "sequence": """(coalesce(try_cast({batch_page_id} AS BIGINT) % 100000000000, 0) * 10000000
            + coalesce(try_cast({batch_ordering_id} AS INTEGER), 0)::BIGINT * 1000
            + try_cast({batch_event_index} AS INTEGER))::VARCHAR""",
    },
    attributes={"platform": "{platform}", "app_version": "{app_info.version}", "country": "{geo.country}"},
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
        "sequence": "{event_id}",
        "sent_by_server": _is_server_library("{library}"),
    },
    attributes={"platform": "{platform}", "app_version": "{version_name}", "country": "{country}"},
)

_MIXPANEL_ID = "coalesce({properties.distinct_id}, {distinct_id})"
_MIXPANEL_DEVICE = "coalesce({properties.$device_id}, {device_id})"
_MIXPANEL_TIME = "coalesce({time}, {properties.time})"
_MIXPANEL_EVENT = "coalesce({event}, {event_name}, {name})"
_MIXPANEL_KNOWN = "coalesce({properties.$identified_id}, {properties.$user_id})"
# $merge names two ids in no order. An anonymous one is a UUID, and the other names the person.
_MIXPANEL_MERGED = """list_transform(list_sort([
    (regexp_full_match({properties.$distinct_ids.0}, '[0-9a-fA-F-]+-[0-9a-fA-F]+'), {properties.$distinct_ids.0}),
    (regexp_full_match({properties.$distinct_ids.1}, '[0-9a-fA-F-]+-[0-9a-fA-F]+'), {properties.$distinct_ids.1})
]), lambda id: id[2])"""
_MIXPANEL = Preset(
    signature=("properties.distinct_id|distinct_id", "event|event_name|name", "properties.time|time"),
    has_local_epochs=True,
    columns={
        # Before a login, distinct_id is the device's id, with or without a prefix.
        "user_id": f"""CASE WHEN {_MIXPANEL_EVENT} = '$merge' THEN {_MIXPANEL_MERGED}[1] ELSE coalesce(
            {_MIXPANEL_KNOWN}, CASE WHEN {_MIXPANEL_EVENT} = '$create_alias' THEN {{properties.alias}} END,
            CASE WHEN NOT starts_with({_MIXPANEL_ID}, '$device:') THEN nullif({_MIXPANEL_ID}, {_MIXPANEL_DEVICE}) END
        ) END""",
        # Under the original ID merge, distinct_id is any one of a person's ids, also where $user_id is another.
        "alias": f"""replace(CASE {_MIXPANEL_EVENT} WHEN '$merge' THEN {_MIXPANEL_MERGED}[2]
            WHEN '$create_alias' THEN coalesce(
                nullif({_MIXPANEL_ID}, coalesce({_MIXPANEL_KNOWN}, {{properties.alias}})), {{properties.alias}})
            WHEN '$identify' THEN coalesce({{properties.$anon_id}}, {{properties.$anon_distinct_id}})
            ELSE CASE WHEN {_MIXPANEL_KNOWN} <> {_MIXPANEL_ID} THEN {_MIXPANEL_ID} END END, '$device:', '')""",
        "sent_by_server": _is_server_library("coalesce({properties.mp_lib}, {mp_lib})"),
        "device_id": f"coalesce({_MIXPANEL_DEVICE}, nullif(split_part({_MIXPANEL_ID}, '$device:', 2), ''))",
        "timestamp": _MIXPANEL_TIME,
        "event": _MIXPANEL_EVENT,
        "screen": _MIXPANEL_EVENT,
        "event_id": f"coalesce({{properties.$insert_id}}, {{insert_id}}) || {_MIXPANEL_EVENT} || {_MIXPANEL_TIME}",
    },
    attributes={
        "platform": "coalesce({properties.$os}, {os})",
        "app_version": "coalesce({properties.$app_version_string}, {app_version_string})",
        "country": "coalesce({properties.mp_country_code}, {mp_country_code})",
    },
)

# A warehouse has a table for each type of call, and no column for it. There a `name` may be a person's.
_SEGMENT_TYPE = r"""coalesce(
    CASE WHEN {type} IN ('track', 'screen', 'page', 'identify', 'alias', 'group') THEN {type} END,
    CASE WHEN {event} IS NOT NULL THEN 'track'
    WHEN regexp_matches({@file}, '(?i)(^|[^a-z])(screens|pages)([^a-z]|$)') THEN NULL
    WHEN {previousId} IS NOT NULL THEN 'alias'
    WHEN {groupId} IS NOT NULL THEN 'group'
    WHEN regexp_matches({@file}, '(?i)identif(y|ies)[^/]*/([^/]*/)?[^/]*$')
        OR coalesce({email}, {first_name}, {last_name}, {phone}) IS NOT NULL THEN 'identify' END)"""
_SEGMENT = Preset(
    signature=("anonymousId", "messageId|receivedAt"),
    columns={
        "user_id": "{userId}",
        "device_id": "{anonymousId}",
        "timestamp": "{timestamp}",
        "received_at": "{receivedAt}",
        "event": f"coalesce({{event}}, {_SEGMENT_TYPE})",
        "event_id": "coalesce({messageId}, {id})",
        "screen": f"""CASE WHEN coalesce({_SEGMENT_TYPE}, 'screen') IN ('screen', 'page')
            THEN coalesce({{name}}, {{properties.name}}, {{properties.path}}, {{path}}) END""",
        "alias": "{previousId}",
        "sent_by_server": f"""CASE WHEN {{context.library.name}} IS NULL AND {{channel}} = 'server' THEN 'true'
            ELSE {_is_server_library("{context.library.name}")} END""",
    },
    attributes={
        "platform": "coalesce({context.device.type}, {context.os.name})",
        "app_version": "{context.app.version}",
        "country": "{context.location.country}",
    },
)

# The enriched stream has 131 fields and no header. These are the positions that are read.
_SNOWPLOW_POSITIONS = {
    1: "platform",
    3: "collector_tstamp",
    5: "event",
    6: "event_id",
    12: "user_id",
    15: "domain_userid",
    18: "geo_country",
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
        "sent_by_server": "CASE WHEN {platform} = 'srv' THEN 'true' END",
    },
    attributes={
        "platform": """coalesce({contexts_com_snowplowanalytics_snowplow_mobile_context_1.osType},
            {contexts_com_snowplowanalytics_snowplow_mobile_context_1.os_type},
            nullif(regexp_extract({contexts}, '"osType" ?: ?"([^"]+)"', 1), ''), nullif({platform}, 'srv'))""",
        "app_version": """coalesce({contexts_com_snowplowanalytics_mobile_application_1.version},
            nullif(regexp_extract({contexts}, 'mobile/application/.*?"version" ?: ?"([^"]+)"', 1), ''))""",
        "country": "{geo_country}",
    },
)

_POSTHOG_IS_ANONYMOUS = "({properties.$is_identified} IN ('false', '0') OR {distinct_id} = {properties.$device_id})"
_POSTHOG = Preset(
    signature=("distinct_id", "timestamp", "event"),
    columns={
        "user_id": f"""CASE WHEN {{event}} = '$create_alias' AND {_POSTHOG_IS_ANONYMOUS} THEN {{properties.alias}}
            WHEN {{event}} = '$identify' OR {{properties.$is_identified}} IN ('true', '1') THEN {{distinct_id}}
            WHEN {{properties.$is_identified}} IS NULL THEN nullif({{distinct_id}}, {{properties.$device_id}}) END""",
        "alias": f"""CASE WHEN {{event}} = '$identify' THEN {{properties.$anon_distinct_id}}
            WHEN {{event}} = '$create_alias' AND {_POSTHOG_IS_ANONYMOUS} THEN {{distinct_id}}
            WHEN {{event}} IN ('$create_alias', '$merge_dangerously') THEN {{properties.alias}} END""",
        "sent_by_server": _is_server_library("{properties.$lib}"),
        # $identify names the anonymous id that it ends, which ties the two together.
        "device_id": """coalesce({properties.$anon_distinct_id},
            CASE WHEN {properties.$is_identified} IN ('false', '0') THEN {distinct_id} END, {properties.$device_id})""",
        "timestamp": "{timestamp}",
        "event": "{event}",
        "event_id": "coalesce({uuid}, {id})",
        "screen": """CASE {event} WHEN '$screen' THEN {properties.$screen_name}
            WHEN '$pageview' THEN {properties.$pathname} END""",
    },
    attributes={
        "platform": "coalesce({properties.$os}, {properties.$os_name})",
        "app_version": "{properties.$app_version}",
        "country": "{properties.$geoip_country_code}",
    },
)

_FITABASE = Preset(
    signature=("Id", "Time|ActivityDate|ActivityMinute", "Value|HeartRate|VeryActiveMinutes|Steps"),
    timezone=OWN_WALL_CLOCK,
    date_order="month_first",
    columns={
        "user_id": "{Id}",
        "timestamp": "coalesce({Time}, {ActivityMinute})",
        "steps": "coalesce({TotalSteps}, {StepTotal}, {Steps})",
        "bpm": "coalesce({Value}, {HeartRate})",
        "day": "coalesce({ActivityDate}, {ActivityDay})",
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
