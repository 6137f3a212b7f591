-- Reading values from text. Each macro tries the common, cheap spellings first and gives NULL for what it cannot read.

-- Text without the blanks around it, or NULL. Byte comparisons spare nearly every value the slow trim.
CREATE OR REPLACE MACRO tidy(t) AS CASE
    WHEN t IS NULL OR t = '' THEN NULL
    WHEN t >= '!' AND t < '~' AND strlen(t) = length(t) AND NOT suffix(t, ' ') AND NOT suffix(t, chr(0))
        AND NOT suffix(t, chr(9)) THEN t
    ELSE nullif(trim(t, ' ' || chr(0) || chr(9) || chr(10) || chr(160) || chr(8203) || chr(65279)), '')
END;

-- DuckDB's own hash may change between releases, and its MD5 takes twice as long.
CREATE OR REPLACE MACRO stable_hash(t) AS ('0x' || left(sha1(t), 16))::UBIGINT;

CREATE OR REPLACE MACRO is_no_value(t) AS t IS NULL OR lower(t) IN ('na', 'n/a', '#n/a', 'nan', 'nat', 'null', 'none', '\n', '-', '--');

-- "1,200" may be 1.2 or 1200, so it is read only where thousands cannot be meant.
CREATE OR REPLACE MACRO read_number(t, may_be_thousands) AS CASE
    WHEN regexp_full_match(t, '[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?') AND strlen(t) < 99 THEN try_cast(t AS DOUBLE)
    WHEN may_be_thousands AND regexp_full_match(t, '[1-9],\d{3}') THEN NULL
    WHEN regexp_full_match(t, '[+-]?\d{1,9},\d+') THEN try_cast(replace(t, ',', '.') AS DOUBLE)
    WHEN regexp_full_match(t, '\d{1,3}(,\d{3})+\.\d+') THEN try_cast(replace(t, ',', '') AS DOUBLE)
    WHEN regexp_full_match(t, '\d{1,3}(\.\d{3})+,\d+|\d{1,3}([ \x{a0}\x{202f}]\d{3})+([.,]\d+)?')
        THEN try_cast(replace(regexp_replace(t, '\.(\d{3}[.,])|[ \x{a0}\x{202f}]', '\1', 'g'), ',', '.') AS DOUBLE)
END;

CREATE OR REPLACE MACRO has_thousands(t, mark) AS regexp_full_match(t, '[+-]?[1-9]\d{0,2}(' || mark || '\d{3}){1,4}');

-- A property stays text, but a number in it is spelled as SQL reads it.
CREATE OR REPLACE MACRO with_decimal_point(t, points_mark_thousands) AS CASE
    WHEN regexp_full_match(t, '-?(\d+|\d{1,3}(\.\d{3})+),\d+') OR points_mark_thousands AND has_thousands(t, '\.')
        THEN replace(replace(t, '.', ''), ',', '.')
    ELSE t
END;

CREATE OR REPLACE MACRO read_flag(t) AS CASE
    WHEN is_no_value(t) OR lower(t) IN ('false', 'f', 'no', 'n', '0', '0.0', 'off') THEN false
    WHEN lower(t) IN ('true', 't', 'yes', 'y', '1', '1.0', 'on', 'x') THEN true
END;

CREATE OR REPLACE MACRO read_weekdays(t) AS list_sort(list_distinct(list_transform(
    list_filter(regexp_extract_all(lower(t), '\pL+|\d+'), lambda word: word <> 'and'),
    lambda word: coalesce(
        list_position(['1', '2', '3', '4', '5', '6', '7'], word),
        CASE WHEN regexp_full_match(word, '(mo|mon|tu|tues?|we|wed|wednes|th|thu|thurs?|fr|fri|sa|sat|satur|su|sun)(days?)?')
            THEN list_position(['mo', 'tu', 'we', 'th', 'fr', 'sa', 'su'], word[:2]) END,
        0
    )
)));

-- A column of whole-number ids with gaps comes out of pandas as 17850.0.
CREATE OR REPLACE MACRO without_point(t) AS
    CASE WHEN suffix(t, '.0') THEN regexp_replace(t, '^(0|[1-9]\d*)\.0$', '\1') ELSE t END;

-- What a spreadsheet leaves of a long number.
CREATE OR REPLACE MACRO is_rounded(t) AS
    CASE WHEN contains(t, '+') THEN regexp_full_match(t, '\d([.,]\d*)?[eE]\+\d+') ELSE false END;

-- A time as written: the clock, its offset from UTC in seconds if it has one, and a clue to the order of its date:
-- 1 if only day-first fits, 2 if only month-first does, 4 if both do and they differ; plus 8 for a two-digit year.
CREATE OR REPLACE MACRO written(clock, utc_offset, clue) AS
    {'clock': clock::TIMESTAMP, 'utc_offset': utc_offset::INTEGER, 'clue': clue::UTINYINT};

-- Seconds, milliseconds, microseconds or nanoseconds: from 1973 to 5138, their ranges do not overlap.
CREATE OR REPLACE MACRO from_epoch(n) AS make_timestamp(CASE
    WHEN n < -1e11 OR n > 9e18 THEN NULL
    WHEN n < 100000000000 THEN (n * 1000000)::BIGINT
    WHEN n < 100000000000000 THEN (n * 1000)::BIGINT
    WHEN n < 100000000000000000 THEN n::BIGINT
    ELSE n::BIGINT // 1000
END);

CREATE OR REPLACE MACRO read_offset(t) AS CASE
    WHEN t IN ('Z', 'UTC', 'GMT') THEN 0
    WHEN t <> '' THEN list_transform(
        [regexp_extract(t, '([+-])(\d\d?):?(\d\d)?$', ['sign', 'hours', 'minutes'])],
        lambda o: CASE WHEN o.minutes >= '60' THEN 99 * 3600
            ELSE (o.sign || '1')::INTEGER * (o.hours::INTEGER * 3600 + ('0' || o.minutes)::INTEGER * 60) END
    )[1]
END;

-- The date's parts are separated by single spaces.
CREATE OR REPLACE MACRO read_date(d, day_first) AS CASE
    WHEN regexp_full_match(d, '\d\d? \d\d? \d{4}')
        THEN CASE WHEN day_first THEN try_strptime(d, '%d %m %Y') ELSE try_strptime(d, '%m %d %Y') END
    WHEN regexp_full_match(d, '\d\d? \d\d? \d\d')
        THEN CASE WHEN day_first THEN try_strptime(d, '%d %m %y') ELSE try_strptime(d, '%m %d %y') END
    WHEN regexp_full_match(d, '\d{4} .*') THEN try_strptime(d, ['%Y %m %d', '%Y %b %d', '%Y %B %d'])
    WHEN regexp_full_match(d, '\d{8}') THEN try_strptime(d, '%Y%m%d')
    WHEN regexp_full_match(d, '.* \d{4}') THEN try_strptime(d, ['%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y'])
    WHEN regexp_full_match(d, '.* \d\d') THEN try_strptime(d, ['%d %b %y', '%d %B %y', '%b %d %y', '%B %d %y'])
END;

CREATE OR REPLACE MACRO read_clock(p) AS CASE
    WHEN p.hour = '' THEN INTERVAL 0 SECOND
    WHEN p.minute < '60' AND p.second < '60'
        AND CASE WHEN p.half = '' THEN p.hour::INTEGER < 24 ELSE p.hour::INTEGER <= 12 END
    THEN to_microseconds(
        (CASE p.half WHEN '' THEN p.hour::BIGINT WHEN 'A' THEN p.hour::BIGINT % 12 ELSE p.hour::BIGINT % 12 + 12 END * 3600
            + p.minute::BIGINT * 60 + ('0' || p.second)::BIGINT) * 1000000 + rpad(p.fraction, 6, '0')::BIGINT
    )
END;

CREATE OR REPLACE MACRO time_parts(t) AS regexp_extract(
    upper(t),
    '^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +)?'
    || '(\d{8}|\d{1,4}[-/. ]+\d\d?[-/. ]+\d{1,4}|\d{1,4}(?:ST|ND|RD|TH)?[-/. ]+[A-Z]{3,9}[-/., ]+\d{1,4}'
    || '|[A-Z]{3,9}[-/. ]+\d\d?(?:ST|ND|RD|TH)?[-/., ]+\d{2,4})\.?'
    || '(?:(?:[T_:]|,? +(?:AT +)?)(\d\d?)[:.]?(\d\d)(?:[:.]?(\d\d)(?:[.,](\d+))?)?(?:[ \x{a0}\x{202f}]*([AP])\.?M\.?)?'
    || ' *(?:(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)(?: \([^)]*\)|\[[^]]*\]| [A-Z]{3,5})?)?)?$',
    ['date', 'hour', 'minute', 'second', 'fraction', 'half', 'zone']
);

-- A one-item list names a value, so that it is computed once.
CREATE OR REPLACE MACRO read_spelled_time(t, day_first) AS list_transform(
    list_transform(
        list_transform([time_parts(t)], lambda p: {
            'p': p, 'date': regexp_replace(replace(p.date, 'SEPT ', 'SEP '), '(\d)(?:ST|ND|RD|TH)?[-/., ]+|[-/., ]+', '\1 ', 'g')
        }),
        lambda s: {'p': s.p, 'is_short': regexp_full_match(s.date, '\d\d \d\d \d\d'), 'day_first': read_date(s.date, true), 'month_first': read_date(s.date, false)}
    ),
    lambda r: written(
        CASE WHEN day_first THEN r.day_first ELSE r.month_first END + read_clock(r.p),
        read_offset(r.p.zone),
        CASE WHEN r.day_first IS NOT DISTINCT FROM r.month_first THEN 0
            WHEN r.month_first IS NULL THEN 1 WHEN r.day_first IS NULL THEN 2 ELSE 4 END + 8 * r.is_short::INTEGER
    )
)[1];

CREATE OR REPLACE MACRO read_time(t, day_first, epoch_offset) AS CASE
    WHEN t IS NULL THEN NULL
    WHEN t < ':' AND NOT contains(t, ':') AND regexp_full_match(t, '\d{1,19}') THEN CASE
        -- As epochs, these would fall before 1977 or after 2572.
        WHEN strlen(t) = 8 AND t >= '19' AND t < '21' THEN written(try_strptime(t, '%Y%m%d'), NULL, 0)
        WHEN strlen(t) = 12 AND t >= '19' AND t < '21' THEN written(try_strptime(t, '%Y%m%d%H%M'), NULL, 0)
        WHEN strlen(t) = 14 AND t >= '19' AND t < '21' THEN written(try_strptime(t, '%Y%m%d%H%M%S'), NULL, 0)
        ELSE written(from_epoch(try_cast(t AS BIGINT)), epoch_offset, 0)
    END
    WHEN regexp_full_match(t, '\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?')
        THEN written(try_cast(t AS TIMESTAMP), CASE WHEN suffix(t, 'Z') THEN 0 END, 0)
    WHEN regexp_full_match(t, '\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?[+-]\d\d(?::?[0-5]\d)?') THEN written(
        try_cast(t AS TIMESTAMP), (epoch_us(try_cast(t AS TIMESTAMP)) - epoch_us(try_cast(t AS TIMESTAMPTZ))) // 1000000, 0
    )
    WHEN regexp_full_match(t, '\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d\d[0-5]\d') THEN written(
        try_cast(t[:19] AS TIMESTAMP), (t[21] || '1')::INTEGER * (t[22:23]::INTEGER * 3600 + t[24:]::INTEGER * 60), 0
    )
    WHEN is_rounded(t) AND strlen(t) < 14 THEN NULL
    WHEN regexp_full_match(t, '(?:19|20)\d{6}\.0+') THEN written(try_strptime(t[:8], '%Y%m%d'), NULL, 0)
    WHEN regexp_full_match(t, '-?\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?')
        THEN written(from_epoch(try_cast(replace(t, ',', '.') AS DOUBLE)), epoch_offset, 0)
    ELSE read_spelled_time(t, day_first)
END;

CREATE OR REPLACE MACRO read_spreadsheet_time(t) AS written(
    CASE WHEN read_number(t, false) BETWEEN 61 AND 99999
        THEN TIMESTAMP '1899-12-30' + to_seconds(round(read_number(t, false) * 86400, 3)) END,
    NULL,
    0
);

CREATE OR REPLACE MACRO json_member(doc, name) AS
    try(json_extract_string(doc, '/' || replace(replace(name, '~', '~0'), '/', '~1')));

CREATE OR REPLACE MACRO json_members(doc, pointers) AS
    CASE WHEN starts_with(doc, '{') THEN try(json_extract_string(doc, pointers)) END;

CREATE OR REPLACE MACRO json_pairs(doc) AS
    CASE WHEN starts_with(doc, '[') THEN try(json_transform(doc, '[{"key": "VARCHAR", "value": "VARCHAR"}]')) END;

-- GA4 keeps a parameter's value under one of four keys, by its type.
CREATE OR REPLACE MACRO typed_value(v) AS CASE
    WHEN starts_with(v, '{')
        THEN list_any_value(try(json_extract_string(v, ['/string_value', '/int_value', '/double_value', '/float_value'])))
    ELSE v
END;

-- In a list, a name is the key of a {key, value} pair, a position, or a member of any item.
CREATE OR REPLACE MACRO list_member(doc, pairs, name) AS CASE
    WHEN pairs[1].key IS NOT NULL AND NOT regexp_full_match(name, '\d+|key|value')
        THEN list_transform(list_filter(pairs, lambda pair: pair.key = name), lambda pair: typed_value(pair.value))[1]
    ELSE coalesce(json_member(doc, name), list_any_value(list_transform(
        try(json_extract_string(doc, '$[*]')),
        lambda item: CASE WHEN json_member(item, 'key') = name THEN typed_value(json_member(item, 'value'))
            ELSE json_member(item, name) END
    )))
END;
