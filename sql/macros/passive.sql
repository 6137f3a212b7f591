{# Which events happen without the person. Arguments are SQL expressions, and each result is true or false.
   Names are compared by their letters and digits alone, so `PushReceived` is `push_received`. #}

{% set MESSAGE = "(local|remote|silent|daily|marketing)?"
    ~ "(push(notification|notif|message)?|notification|notif|reminder(notification|push|email)?|nudge"
    ~ "|email|sms|newsletter|campaign(message)?|fcm(message)?|apns)s?" %}
{% set DELIVERY = "(sent|send|received?|deliver|delivered|delivery|bounced?|queued|dropped|deferred|failed"
    ~ "|shown|displayed|fired|triggered|dismiss|dismissed|foreground|impression)" %}
{% set OPENED = MESSAGE ~ "(open|opened|tap|tapped|click|clicked|linkclicked)" %}
{% set UNINSTALL = "(app|application|device)?uninstall(ed)?(app|application)?|(app|application)removed?" %}

{% set USUAL_NAMES = [
    "(on|did)?" ~ MESSAGE ~ DELIVERY,
    "(sent|received?|delivered)" ~ MESSAGE,
    "message(received?|delivered|delivery|bounced)",
    "silentpush|(push|fcm|device)token(refresh|refreshed|updated?|registered)|tokenrefresh(ed)?",
    "email(open|opened|markedasspam)",
    "(app)?(background|bg)(data|app|health|steps?)?(sync|fetch|refresh|task|job|upload|update|work|location).*",
    "(auto|periodic|scheduled|silent)sync.*|sync(in)?background|keepalive",
    "(app|application|os)(updated?|upgraded?)",
    "identify",
    UNINSTALL,
] %}

{% set GA4 = [
    "appcleardata|appexception|appstorerefund|appstoresubscription(cancel|convert|renew)",
    "dynamiclinkappupdate|firebasecampaign",
] %}
{% set VENDORS_NAMES = {
    "ga4": GA4,
    "firebase": GA4,
    "amplitude": ["groupidentify|amplitude(applicationupdated|mergeduser|attribution)|(experiment)?assignment"],
    "mixpanel": [
        "createalias|merge|aeupdated|aecrashed|campaignmarkedspam|messagesuppressed",
        "(journey|experiment)(entered|exited|started)",
    ],
    "segment": [
        "alias|group|installattributed|applicationcrashed|unsubscribed",
        "audience(entered|exited)|device(createdorupdated|deleted)",
    ],
    "snowplow": ["applicationerror|diagnosticerror|messagenotification"],
    "posthog": ["set|createalias|mergedangerously|groupidentify|featureflagcalled|exception"],
} %}

{# A server may record what a person did: a page that it served, or a push that they opened. #}
{% set DONE_IN_PERSON = "page|pageview|screen|screenview|" ~ OPENED %}

{% macro is_passive(event, preset, sent_by_server) %}
coalesce(
    CASE
        WHEN {{ is_overruled(event) }} THEN false
        {% if config.passive.events or config.passive.uninstalls %}
        WHEN {{ _is_one_of(event, config.passive.added_pattern) }} THEN true
        {% endif %}
        WHEN {{ _is_one_of(event, USUAL_NAMES | join("|")) }} THEN true
        {% for vendor, names in VENDORS_NAMES.items() %}
        WHEN {{ preset | safe }} = {{ vendor }} AND {{ _is_one_of(event, names | join("|")) }} THEN true
        {% endfor %}
        {% if config.passive.server_side %}
        WHEN {{ sent_by_server | safe }} THEN NOT coalesce({{ _is_one_of(event, DONE_IN_PERSON) }}, false)
        {% endif %}
    END,
    false
)
{% endmacro %}

{% macro is_uninstall(event) %}
coalesce(
    CASE
        WHEN {{ is_overruled(event) }} THEN false
        {% if config.passive.uninstalls %}
        WHEN {{ _is_one_of(event, config.passive.uninstall_pattern) }} THEN true
        {% endif %}
        WHEN {{ _is_one_of(event, UNINSTALL) }} THEN true
    END,
    false
)
{% endmacro %}

{% macro is_overruled(event) -%}
{{ _is_one_of(event, config.passive.active_pattern) if config.passive.active else false }}
{%- endmacro %}

{% macro _is_one_of(event, pattern) -%}
regexp_full_match(regexp_replace(lower({{ event | safe }}), '[^\pL\pN]', '', 'g'), {{ pattern }})
{%- endmacro %}
