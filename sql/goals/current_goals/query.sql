SELECT *, 'active' AS status FROM goals WHERE week_start >= date_trunc('week', {{ day }} + 1)
