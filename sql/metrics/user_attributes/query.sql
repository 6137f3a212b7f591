WITH stated AS (SELECT user_id, attribute FROM (SELECT user_id, 'segment' AS attribute, segment AS value, DATE '1900-01-01' AS valid_from FROM users) WHERE value IS NOT NULL)

FROM (
    SELECT user_id, attribute, value, valid_from FROM (SELECT user_id, 'segment' AS attribute, segment AS value, DATE '1900-01-01' AS valid_from FROM users) SEMI JOIN stated USING (user_id, attribute)
    UNION ALL
    SELECT user_id, attribute, value, day FROM event_attributes ANTI JOIN stated USING (user_id, attribute)
)
WHERE valid_from <= {{ day }}
QUALIFY value IS DISTINCT FROM lag(value) OVER (PARTITION BY user_id, attribute ORDER BY valid_from)
