{% set longest = config.engagement.funnels.values() | map(attribute="within_days") | max | default(0) %}
-- Back to the entry of any attempt that was still open.
SELECT {{ since }} - {{ longest | round(0, "ceil") | int + 2 }}
