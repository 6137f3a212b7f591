"""What the timeline gives for a day."""

FIGURES = (
    *("moderate_minutes", "vigorous_minutes", "heart_rate_met_minutes", "steps_met_minutes", "workout_met_minutes"),
    *("wear_minutes", "observed_minutes", "steps", "flat_minutes"),
)
