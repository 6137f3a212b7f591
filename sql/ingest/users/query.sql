FROM known_users WHERE NOT is_excluded
