{% from "macros/navigation.sql" import chains %}
WITH everyone AS (FROM navigation_totals WHERE breakdown = 'all')
FROM ({{ chains("everyone", "cluster_id") }})
