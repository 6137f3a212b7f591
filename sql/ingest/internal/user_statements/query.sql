SELECT *, DATE '1900-01-01' AS valid_from
FROM (SELECT user_id, segment, timezone FROM users) UNPIVOT (value FOR attribute IN (segment, timezone))
