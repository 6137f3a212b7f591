-- The builder itself looks for a change in who is automated.
SELECT CAST({{ changed.get("sessions") }} AS DATE)
