-- How many users have a flag that holds only because the new files give no value for it.
SELECT count(*) FROM (
    SELECT user_id FROM landed_users
    WHERE list_contains(CAST({{ of_source }} AS INTEGER[]), file_id)
    GROUP BY user_id
    HAVING
        {% for flag in ['opted_out', 'is_excluded'] %}
        arg_max({{ flag | name }}, (as_of, file_id, {{ flag | name }}))
            AND bool_and({{ flag | name }} IS NULL) FILTER (list_contains(CAST({{ new }} AS INTEGER[]), file_id))
        {% if not loop.last %}OR{% endif %}
        {% endfor %}
)
