-- For vendors' layouts. Fields are text, and a value that makes no sense is passed on, to be rejected with its reason.

CREATE MACRO number(t) AS try_cast(t AS DOUBLE);

CREATE MACRO scaled(t, factor) AS CASE WHEN factor IS NULL AND t IS NOT NULL THEN 'in an unknown unit'
    ELSE coalesce(try(round(number(t) * factor, 6))::VARCHAR, t) END;

CREATE MACRO per_minute(t, unit) AS scaled(t, rate_units()[lower(coalesce(unit, 'bpm'))]);

CREATE MACRO in_minutes(t, unit) AS scaled(t, duration_units()[lower(coalesce(unit, 'min'))]);

CREATE MACRO in_utc(t) AS regexp_replace(t, '(:\d\d(\.\d+)?)$', '\1Z');

CREATE MACRO takeout_time(t) AS regexp_replace(t, '^(\d\d)/(\d\d)/(?:20)?(\d\d) (\d\d:\d\d:\d\d)$', '20\3-\1-\2T\4Z');

-- Some seconds after a time that is in epoch seconds or ISO 8601. A wall-clock time stays one.
CREATE MACRO after(t, seconds) AS CASE
    WHEN NOT abs(number(seconds)) < 1e9 THEN NULL
    WHEN number(t) IS NOT NULL THEN try_cast((number(t) + number(seconds)) * 1000 AS BIGINT)::VARCHAR
    WHEN NOT regexp_matches(t, '^\d{4}-') THEN t
    WHEN regexp_matches(t, ':\d\d(\.\d+)?(Z|[+-][\d:]+)$')
        THEN (try(t::TIMESTAMPTZ::TIMESTAMP) + to_seconds(number(seconds)))::VARCHAR || 'Z'
    ELSE (try(t::TIMESTAMP) + to_seconds(number(seconds)))::VARCHAR
END;

CREATE MACRO in_words(t) AS lower(replace(regexp_replace(t, '([a-z])([A-Z])', '\1 \2', 'g'), '_', ' '));

CREATE MACRO app_and_model(package, origin, model) AS nullif(concat_ws(' ', coalesce(package, origin), model), '');

-- Open mHealth's time frame is an instant, a date, or any two of a start, an end and a duration.
CREATE MACRO in_interval(frame, path) AS try(json_extract_string(frame, '$.time_interval.' || path));

CREATE MACRO frame_seconds(frame) AS number(in_interval(frame, 'duration.value'))
    * CASE in_interval(frame, 'duration.unit') WHEN 'd' THEN 86400 ELSE 60 * duration_units()[in_interval(frame, 'duration.unit')] END;

CREATE MACRO frame_start(frame) AS coalesce(
    try(json_extract_string(frame, '$.date_time')),
    in_interval(frame, 'start_date_time'),
    after(in_interval(frame, 'end_date_time'), -frame_seconds(frame)),
    in_interval(frame, 'date')
);

CREATE MACRO frame_end(frame) AS coalesce(
    in_interval(frame, 'end_date_time'),
    after(in_interval(frame, 'start_date_time'), frame_seconds(frame)),
    after(in_interval(frame, 'date'), 86400)
);

-- The common types of exercise, by each platform's codes. Any other keeps its code.
CREATE MACRO android_activity(code) AS coalesce(MAP {
    '4': 'cycling', '5': 'cycling', '10': 'dancing', '17': 'breathing', '20': 'high intensity interval training',
    '21': 'hiking', '27': 'pilates', '31': 'rowing', '33': 'running', '34': 'running', '41': 'soccer',
    '45': 'strength training', '46': 'stretching', '48': 'swimming', '49': 'swimming', '51': 'tennis', '53': 'walking',
    '55': 'strength training', '57': 'yoga', '60': 'elliptical', '61': 'rowing'
}[code], 'type ' || code);

CREATE MACRO jetpack_activity(code) AS coalesce(MAP {
    '8': 'cycling', '9': 'cycling', '16': 'dancing', '25': 'elliptical', '33': 'breathing',
    '36': 'high intensity interval training', '37': 'hiking', '48': 'pilates', '53': 'rowing', '54': 'rowing',
    '56': 'running', '57': 'running', '64': 'soccer', '70': 'strength training', '71': 'stretching', '73': 'swimming',
    '74': 'swimming', '76': 'tennis', '79': 'walking', '81': 'strength training', '83': 'yoga'
}[code], CASE WHEN number(code) IS NULL THEN in_words(replace(code, 'EXERCISE_TYPE_', '')) END, 'type ' || code);

CREATE MACRO samsung_activity(code) AS coalesce(MAP {
    '1001': 'walking', '1002': 'running', '9001': 'pilates', '9002': 'yoga', '10001': 'stretching', '11007': 'cycling',
    '13001': 'hiking', '14001': 'swimming', '15003': 'cycling', '15004': 'rowing', '15006': 'elliptical'
}[code], 'type ' || code);

CREATE MACRO google_fit_activity(code) AS MAP {
    '1': 'cycling', '8': 'running', '9': 'aerobics', '24': 'dancing', '25': 'elliptical', '35': 'hiking', '53': 'rowing',
    '56': 'running', '58': 'running', '80': 'strength training', '82': 'swimming', '83': 'swimming', '84': 'swimming',
    '87': 'tennis', '93': 'walking', '94': 'walking', '95': 'walking', '114': 'high intensity interval training'
}[code];
