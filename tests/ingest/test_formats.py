import csv
import gzip
import io
import json
import random
import zipfile
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pulsepath.errors import InputError
from pulsepath.ingest.formats import text
from pulsepath.ingest.formats.delimited import read_delimited

HEADER = ["user_id", "timestamp", "screen", "step"]
ROWS = [
    ["007", "2024-03-01 10:00:00", "café", "1"],
    ["NA", "2024-03-15 13:05:07", "my, plan", "2"],
    ["7", "2024-03-02 00:05:00", "=SUM(A1)", "3"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = [tuple(row[:3]) for row in ROWS]


def as_csv(rows, **options):
    output = io.StringIO()
    csv.writer(output, **{"lineterminator": "\n"} | options).writerows(rows)
    return output.getvalue()


def as_parquet(table):
    output = io.BytesIO()
    pq.write_table(table, output)
    return output.getvalue()


def as_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


CLEAN = as_csv([HEADER, *ROWS])
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
PARQUET = as_parquet(pa.Table.from_pylist(RECORDS))
SAVED_AS = {
    "semicolons, BOM and CRLF": "\ufeff" + as_csv([HEADER, *ROWS], delimiter=";", lineterminator="\r\n"),
    "tabs and old Mac line ends": as_csv([HEADER, *ROWS], delimiter="\t", lineterminator="\r"),
    "a padded title and blank rows": "Export,,,\n\n" + as_csv([HEADER, ROWS[0], [], [" "], *ROWS[1:], [""] * 4]),
    "Excel's separator line": "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "header case and spaces": as_csv([["User ID ", " TIMESTAMP", "Screen", "Step"], *ROWS]),
    "spaces after quoted fields' commas": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "reversed columns, no final line end": as_csv([row[::-1] for row in [HEADER, *ROWS]]).rstrip(),
    "a trailing separator": as_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "epoch times": CLEAN.replace("2024-03-01 10:00:00", "1709287200000"),
    "gzip": gzip.compress(CLEAN.encode()),
    "a zip of parts": as_zip(
        {
            "a.csv": as_csv([HEADER, ROWS[0]]),
            "b.json.gz": gzip.compress(json.dumps(RECORDS[1:]).encode()),
            "__MACOSX/._a.csv": b"\0\5",
        }
    ),
    "JSON Lines": LINES,
    "an indented JSON array": json.dumps(RECORDS, indent=2),
    "indented JSON objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "JSON objects with nothing between": "".join(map(json.dumps, RECORDS)),
    "JSON in an envelope": json.dumps({"page": 1, "tags": [], "events": RECORDS, "next": None}),
    "Parquet": PARQUET,
    "gzipped Parquet": gzip.compress(PARQUET),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_however_a_file_is_saved_its_rows_are_the_same_rows(read, content):
    result = read(content)
    assert result.kept("user_id", "ts", "screen") == EXPECTED
    assert result.rejected == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_another_encoding_needs_its_setting(read, encoding):
    with pytest.raises(InputError, match=r"data: .*set the source's encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).kept("user_id", "ts", "screen") == EXPECTED


def test_ids_stay_as_typed_after_many_numeric_ones(read):
    ids = [*map(str, range(100, 50_100)), "007", "7", "9223372036854775809", "NA"]
    assert read("user_id,timestamp\n" + "".join(f"{user},2024-01-01\n" for user in ids)).kept("user_id") == ids


def test_an_id_that_pandas_made_a_float_is_the_same_user(read):
    ids = read("user_id,timestamp\n17850.0,2024-01-01\n1.10,2024-01-01\nv2.0,2024-01-01\n").kept("user_id")
    assert ids == ["17850", "1.10", "v2.0"]


def test_typed_ids_and_times_lose_nothing(read):
    assert read('{"user_id": 12345678901234567891, "timestamp": 1709287200}\n').kept("user_id") == [
        "12345678901234567891"
    ]
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    table = pa.table(
        {"user_id": [17850.0, None, 2.0**62], "timestamp": pa.array([noon] * 3, pa.timestamp("ns", "+05:30"))}
    )
    result = read(as_parquet(table), zone="Asia/Tokyo")
    assert result.kept("user_id", "ts") == [("17850", "2024-03-01 12:00:00")]
    assert result.rejected == [(2, "no user id"), (3, "user_id was rounded by a spreadsheet")]


def test_nested_fields_are_found_in_json_parquet_and_a_json_column(read):
    record = {"who": {"id": "a"}, "timestamp": "2024-01-01", "about": {"view.name": "home", "tags": [{"n": 4}]}}
    flat = as_csv([list(record), [json.dumps(record["who"]), record["timestamp"], json.dumps(record["about"])]])
    settings = {"columns": {"user_id": "who.id", "screen": "about.view.name"}, "properties": {"n": "about.tags.0.n"}}
    for content in ([record], as_parquet(pa.Table.from_pylist([record])), flat):
        assert read(content, **settings).kept("user_id", "screen", "properties") == [("a", "home", {"n": "4"})]


def test_broken_rows_are_set_aside_with_their_own_line_numbers(read):
    result = read(
        'Title\nuser_id,timestamp,screen\na,2024-01-01,"two\nlines"\n\nb,2024-01-01\nc,2024-01-01,x,y\n'
        'd,2024-01-01,"open\ne,2024-01-01,5" tablet\n,2024-01-01,x\nf,2024-01-01,last\n'
    )
    assert result.kept("line", "screen") == [(3, "two\nlines"), (9, '5" tablet'), (11, "last")]
    assert result.rejected == [
        (6, "fewer fields than the header has"),
        (7, "more fields than the header has"),
        (8, "a quote is never closed"),
        (10, "no user id"),
    ]
    result = read(f'{{"user_id": "a", "time\n{LINES}\n[1]\n')
    assert result.kept("line") == [2, 3, 4]
    assert result.rejected == [(1, "not a JSON object"), (6, "not a JSON object")]


@pytest.mark.parametrize("seed", range(40))
def test_any_table_is_split_as_the_csv_module_wrote_it_wherever_the_blocks_fall(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", rng.randrange(20, 200))
    bits = ["a", "é", '"', ",", ";", "x y", *["\n"] * (seed % 2)]
    rows = [[f"u{i}", *("v" + "".join(rng.choices(bits, k=rng.randrange(4))) for _ in "abc")] for i in range(60)]
    delimiter = rng.choice(",;\t")
    content = as_csv([["a", "b", "c", "d"], *rows], delimiter=delimiter)
    pieces = text.decoded(io.BytesIO(content.encode()), "utf-8")
    tables = read_delimited(pieces, lambda names: len({*"abcd"} & {*names}), (), 1024).tables
    found = sorted(tuple(row.values()) for table in tables for row in table.to_pylist())
    starts = [number for number, line in enumerate(content.split("\n"), 1) if line.startswith("u")]
    assert found == [(start, None, *row) for start, row in zip(starts, rows, strict=True)]


HALF_WRITTEN = {
    "gzip": gzip.compress(CLEAN.encode() * 50)[:-20],
    "zip": as_zip({"a.csv": CLEAN})[:-30],
    "Parquet": PARQUET[:-30],
    "CSV": CLEAN[:-22],
    "CSV in its header": CLEAN[:12],
    "CSV in a character": CLEAN.encode()[: CLEAN.index("é") + 1],
    "JSON Lines": LINES[:-9],
    "JSON array": json.dumps(RECORDS, indent=1)[:-2],
}


@pytest.mark.parametrize("content", HALF_WRITTEN.values(), ids=HALF_WRITTEN)
def test_none_of_a_half_written_file_is_taken(read, content):
    result = read(content)
    assert result.rows == []
    assert result.waits_because


REFUSED = {
    "a long line": (CLEAN + "a" * 2_000_000, r"line 5 is longer .*max_line_bytes"),
    "a long record": ('[{"user_id": "' + "a" * 6_000_000 + '"}]', "max_line_bytes"),
    "deep lines": (LINES + '{"a":' * 40 + "1" + "}" * 40 + "\n", r"line 4 is nested .*max_nesting"),
    "a deep document": ("[" * 100_000, "max_nesting"),
    "a gzip bomb": (gzip.compress(CLEAN.encode() + (b" " * 100_000 + b"\n") * 200), "max_expansion"),
    "a zip bomb": (as_zip({"a.csv": b"\n" * 20_000_000}), "max_expansion"),
    "a damaged gzip": (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "damaged"),
    "a damaged workbook": (as_zip({"xl/workbook.xml": ""}), "damaged workbook"),
    "invalid JSON": ('[{"user_id": "a"},\n{user_id: 1}]', "line 2 is not valid JSON"),
    "a missing column": (CLEAN.replace("timestamp", "timestmp"), "no column 'timestamp'; did you mean 'timestmp'"),
    "a missing key": (LINES.replace("timestamp", "when"), "no column 'timestamp'; set columns.timestamp"),
    "a doubled column": (CLEAN.replace("step", "screen"), "2 columns called 'screen'"),
    "no header": (as_csv(ROWS), "or header, if the file has no header row"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, content, cause):
    with pytest.raises(InputError, match=f"data.*: .*{cause}") as refusal:
        read(content)
    assert "007" not in str(refusal.value).partition(": ")[2]


def test_brackets_in_text_are_not_nesting(read):
    screen = '\\"[{' * 100
    assert read([RECORDS[0] | {"screen": screen}]).kept("screen") == [screen]


def test_a_file_without_a_header_is_read_with_the_setting(read):
    assert read(as_csv(ROWS), header=HEADER).kept("user_id", "ts", "screen") == EXPECTED


def test_over_a_fifth_unreadable_fails_but_rows_without_a_user_do_not_count(read):
    def file(bad_row, n_bad):
        return "user_id,timestamp\n" + "a,2024-01-01\n" * (100 - n_bad) + bad_row * n_bad

    assert len(read(file("a,soon\n", 20)).rejected) == 20
    with pytest.raises(InputError, match="21 of 100 rows cannot be read, first at line 81: timestamp is not a date"):
        read(file("a,soon\n", 21))
    assert len(read(file(",2024-01-01\n", 60)).rejected) == 60


def test_a_mapped_column_may_not_vanish(read):
    with pytest.raises(InputError, match="no column 'page'"):
        read(CLEAN, columns={"screen": "page"})
    with pytest.raises(InputError, match="none of its 60 rows has 'page'"):
        read(LINES * 20, columns={"screen": "page"})
