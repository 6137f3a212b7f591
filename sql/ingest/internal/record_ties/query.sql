{% import 'macros/ingest.sql' as ingest with context %}
{% import 'macros/ties.sql' as ties with context %}
{% for kind in config.ingest.kinds.values() if kind.is_timed and 'id_hash' not in kind.stored %}
FROM (
    WITH recent AS NOT MATERIALIZED (FROM {{ ingest.in_utc(ingest.standing(kind.landed_table), since) }})
    FROM ({{ ties.ties('recent', kind) }})
)
{% if not loop.last %}
UNION ALL
{% endif %}
{% endfor %}
