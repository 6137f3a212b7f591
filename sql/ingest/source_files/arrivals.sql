-- A batch's converted rows, with where each came from, and whether it is an erased person's.
WITH staged AS NOT MATERIALIZED (
    {% if may_be_anonymous %}
    SELECT
        * REPLACE (coalesce(user_id, {{ prefix }} || device_id) AS user_id),
        user_id IS NULL AS is_anonymous,
        CASE WHEN user_id IS NULL THEN {{ row_hash | safe }} END AS row_hash
    {% else %}
    SELECT *, false AS is_anonymous
    {% endif %}
    FROM {{ rows | safe }} JOIN staged_parts USING (part_id)
)
{% if may_be_anonymous and any_erased %}
SELECT
    staged.*,
    is_erased(staged.user_id) OR is_anonymous AND (
        is_erased('row ' || row_hash) OR is_erased(next_login.user_id) OR {{ has_aliases }} AND is_erased(staged.device_id)
    ) AS of_erased
FROM staged
-- Once an erased person's login is dropped, what led up to it would pass to the next person on the device.
ASOF LEFT JOIN (
    SELECT user_id, device_id, ts FROM staged
    WHERE NOT is_anonymous AND device_id IN (SELECT device_id FROM staged WHERE is_erased(user_id) AND NOT is_anonymous)
) AS next_login ON next_login.device_id = staged.device_id AND next_login.ts >= staged.ts
{% else %}
SELECT *, is_erased(user_id) AS of_erased FROM staged
{% endif %}
