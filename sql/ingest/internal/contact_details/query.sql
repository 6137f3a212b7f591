SELECT user_id, MAP {} AS fields FROM users WHERE false
