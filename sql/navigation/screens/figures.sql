-- `solved` holds what the builder worked out from each segment's matrix. Rounding hides the solver's last digits.
WITH leaving AS (
    SELECT
        breakdown,
        segment,
        from_screen AS screen,
        sum(n) AS views,
        sum(if(to_screen = '(exit)', n, 0)) AS exits,
        coalesce(sum(milliseconds), 0) / 1000 AS total_seconds,
        total_seconds / nullif(sum(timed_views), 0) AS mean_seconds
    FROM navigation_totals
    WHERE from_screen <> '(start)'
    GROUP BY breakdown, segment, from_screen
),
entering AS (SELECT breakdown, segment, to_screen AS screen, n FROM transitions WHERE from_screen = '(start)')
SELECT leaving.*, coalesce(n, 0) AS entries, round(expected_steps, 9) AS expected_steps, round(pagerank, 12) AS pagerank
FROM leaving
JOIN solved USING (breakdown, segment, screen)
LEFT JOIN entering USING (breakdown, segment, screen)
ORDER BY leaving.breakdown, leaving.segment, views DESC, leaving.screen
