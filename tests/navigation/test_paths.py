import duckdb
import pytest

from pulsepath.config import Config
from pulsepath.tables.templates import render

FOLDED = {
    "/patients/kim@example.org/results": "/patients/:id/results",
    "/patients/o'neil%40mail.example.org": "/patients/:id",
    "/patients/17/visits/4": "/patients/:id/visits/:id",
    "patients/17": "patients/:id",
    "/p/3F2504E0-4F89-11D3-9A0C-0305E82C3301/edit": "/p/:id/edit",
    "/p/507f1f77bcf86cd799439011": "/p/:id",
    "/p/deadbeef12": "/p/:id",
    "/p/01ARZ3NDEKTSV4RRFFQ69G5FAV": "/p/:id",
    "/p/V1StGXR8_Z5jdHi6B-myT": "/p/:id",
    "/p/kXqTRbnmWEpoLKjhgfDSazxcVBnm": "/p/:id",
    "/call/+32470123456": "/call/:id",
    "/diary/2026-09-14": "/diary/:id",
    "/@kim/posts": "/:id/posts",
    "/orders/MRN-004217/label": "/orders/MRN-:id/label",
    "/scans/12.pdf": "/scans/:id.pdf",
    "/results?patient=kim&next=/a/b": "/results",
    "results?patient=kim": "results",
    "/results#token=abc": "/results",
    "/results;jsessionid=abc": "/results",
    "/#/patients/17": "/#/patients/:id",
    "https://kim:secret@app.example.org/patients/17/": "https://app.example.org/patients/:id/",
    "myapp://patient/17": "myapp://patient/:id",
    "Results of kim@example.org": "Results of :id",
}
KEPT = [
    *("home", "lesson_3", "404", "85123A", "How are you?", "Question 1/5", "Step #2", "/", "", None),
    *("/api/v2/covid19/step_2", "/settings/2fa", "/help/type-2-diabetes", "/app/NotificationSettingsActivity"),
]


def folded(names, **settings):
    query = render(
        '{% from "macros/paths.sql" import fold_ids %} SELECT {{ fold_ids("name", config) }} FROM unnest(?) t(name)',
        config=Config(navigation=settings),
    )
    return [name for (name,) in duckdb.execute(query, [list(names)]).fetchall()]


def test_ids_are_folded():
    assert dict(zip(FOLDED, folded(FOLDED), strict=True)) == FOLDED


@pytest.mark.parametrize("names", [KEPT, list(FOLDED.values())], ids=["names", "folded paths"])
def test_other_names_stay(names):
    assert folded(names) == names


def test_folding_can_be_switched_off():
    assert folded(FOLDED, fold_ids=False) == list(FOLDED)
