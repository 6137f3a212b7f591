WITH stated AS (SELECT user_id, attribute FROM user_statements WHERE value IS NOT NULL)

FROM (
    SELECT user_id, attribute, value, valid_from FROM user_statements SEMI JOIN stated USING (user_id, attribute)
    UNION ALL
    SELECT user_id, attribute, value, day FROM event_attributes ANTI JOIN stated USING (user_id, attribute)
)
WHERE valid_from <= {{ day }}
QUALIFY value IS DISTINCT FROM lag(value) OVER (PARTITION BY user_id, attribute ORDER BY valid_from)
