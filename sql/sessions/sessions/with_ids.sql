SELECT md5_number(concat(epoch_us(started_at), ':', length(user_id), ':', user_id, source_session_id)) AS session_id, *
FROM cut_sessions
