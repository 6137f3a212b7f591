SELECT
    user_id,
    day,
    max(millisecond) / 3.6e6 - 24 AS last_hour,
    {% for column in ("screen", "event") %}
    -- The time in the high bits makes `max` pick the last, and costs far less than arg_max on text.
    max((millisecond << 32) + CAST(hash({{ column | name }}) >> 32 AS BIGINT)) FILTER ({{ column | name }} IS NOT NULL)
        & 4294967295 AS last_{{ column | safe }},
    {% endfor %}
    bit_or(CAST(1 AS UBIGINT) << (hash(screen, event) >> 58)) AS places
FROM (SELECT *, epoch_ms(ts) - epoch_ms(day - 1) AS millisecond FROM events WHERE day >= {{ since }} AND is_passive IS NOT true)
GROUP BY user_id, day
