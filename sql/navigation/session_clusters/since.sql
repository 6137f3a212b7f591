-- The builder itself looks for users who have changed segment.
SELECT CAST({{ changed.get("sessions") }} AS DATE)
