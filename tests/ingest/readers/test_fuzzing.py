"""Damaged and overgrown files are read, or refused with a cause, within caps on time and memory.

For a longer search: FUZZ_ROUNDS=3000 pytest tests/ingest/readers/test_fuzzing.py
"""

import io
import json
import multiprocessing
import os
import random
import re
import resource
import signal
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import psutil

from pulsepath.errors import InputError
from pulsepath.ingest import wearables
from tests.ingest.readers.exports import EXPORTS, as_zip, intraday, rows_of
from tests.ingest.readers.test_shapes import FLAT, SHAPES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "20"))
CPU_SECONDS_EACH, MEMORY_BYTES = 5, 2 << 30
BITS = [
    b'"',
    b",",
    b"\n",
    b"\t",
    b"\0",
    b"\xff",
    b"[",
    b"]",
    b"{",
    b"}",
    b"<",
    b">",
    b"<!--",
    b"9",
    b" ",
    b"\\",
    b"-",
    b".",
]
VALUES = [None, "", [], {}, [[]], [None], {"1": {}}, "1e999", "NaN", -1, 10**30, True, "\ud800", "9" * 5000, [1, [2]]]


def damaged(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.8:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(list(files))
        return as_zip(files | {name: damaged(files[name], rng)})
    if rng.random() < 0.5:
        with suppress(ValueError):
            return json.dumps(with_another_value(json.loads(content), rng)).encode()
    start = rng.randrange(len(content))
    end = start + rng.choice([0, 1, 1, 4, 40])
    put = rng.choice([rng.choice(BITS), rng.randbytes(end - start), content[start:end] * 2, b""])
    return content[:start] + put * rng.choice([1, 1, 1, 1, 1, 3, 3000]) + content[end:]


def with_another_value(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_another_value(value[key], rng)
    return value


def cases():
    for name, content in [*EXPORTS.items(), ("fitbit api", intraday("10:00:00", "10:01:00"))]:
        preset = name.split()[0]
        yield name, content, [{"preset": preset, "kind": kind} for kind in wearables.vendor(preset).layouts]
    for name, (content, columns) in (SHAPES | {"CSV": (FLAT, {})}).items():
        content = "".join(json.dumps(one) + "\n" for one in content) if isinstance(content, list) else content
        yield (
            name,
            content.encode() if isinstance(content, str) else content,
            [{"kind": "heart_rate", "columns": columns}],
        )


def overgrown():
    """Runs of what a pattern or a parser might go back over, long enough for that to show."""
    starts = [b"", FLAT.encode(), b'{"user_id":"a","bpm":', b"<HealthData>", b"<TrainingCenterDatabase>"]
    runs = [
        b"<",
        b"<a ",
        b"<Me ",
        b"<!--",
        b'"',
        b'"a":[',
        b"\n",
        b"\nA\nb,c\n",
        b",",
        b'"dataPoints":[',
        b'"\n',
        b"1 ",
    ]
    for start in starts:
        for run in runs:
            preset = "apple_health" if b"Health" in start else "tcx" if b"Training" in start else None
            yield start + run * (200_000 // len(run)), {"kind": "heart_rate"} | ({"preset": preset} if preset else {})


def attempt(content, settings):
    def too_slow(*_):
        raise KeyboardInterrupt("over the cap on time")

    signal.signal(signal.SIGPROF, too_slow)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_EACH)
    try:
        rows_of(content, **settings)
    except (InputError, EOFError) as error:
        return "refused" if re.search(r"\w", str(error)) else "no cause"
    except (Exception, KeyboardInterrupt) as error:
        return f"{error!r:.200} on {content[:60]}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def outcomes():
    cap = psutil.Process().memory_info().data + MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    found = {attempt(content, settings): "overgrown" for content, settings in overgrown()}
    for name, content, settings in cases():
        for seed in range(ROUNDS):
            rng = random.Random(f"{name} {seed}")
            found[attempt(damaged(content, rng), rng.choice(settings))] = f"{name} {seed}"
    return found


def test_any_file_is_read_or_refused_with_a_cause():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as capped:
        found = capped.submit(outcomes).result()
    assert {outcome: case for outcome, case in found.items() if outcome not in ("read", "refused")} == {}
    assert len(found) == 2
