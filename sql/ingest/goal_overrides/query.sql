SELECT * REPLACE (coalesce(walking_only, false) AS walking_only) FROM landed_goal_overrides
