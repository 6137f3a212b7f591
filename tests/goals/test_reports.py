"""The expected readings are model-labelled."""

import pytest

from pulsepath.config.goals import GoalSettings
from pulsepath.goals.reports.reading import Reader

READINGS = {
    ("warning_sign", True): [
        *("chest pain during exercise", "CHEST_PAIN", "ChestPain", "pain in my chest", "tight chest", "chest-pains!"),
        *("chets pain", "fractuer", "hip frature", "dizy", "surgury", "palpatations", "feinted"),
        *("hip fracture", "broke my leg", "my ankle is broken", "pulled a hamstring", "had a fall", "knee surgery"),
        *("fainted", "passed out at work", "short of breath", "can’t breathe", "not breathing well", "heat stroke"),
        *("no energy, chest pain", "No, chest pain", "not sure if chest pain", "no improvement in chest pain"),
        *("no chest pain but dizzy", "never had chest pain like this", "busy; injured", "flu and coughing blood"),
        *(
            "dolor de pecho",
            "Brustschmerzen",
            "je me suis évanouie",
            "chest\u00a0pain",
            "chest infection, chest pain",
        ),
    ],
    ("illness", True): [
        *("illness", "Flu", " SICK ", "a bad cold", "COVID-19", "not feeling well", "fell ill", "chest cold"),
        *("under the weather", "work and flu", "ilness", "off sick"),
    ],
    ("illness", False): ["flu and a strange rash", "fever, no chest pain"],
    ("obstacle", True): [
        *("busy", " Rain", "bad weather", "bad_weather", "cold weather", "too cold", "very busy at work this week"),
        *("no time", "Travel, work", "holiday", "heat", "strike"),
    ],
    ("unrecognised", False): [
        *("no chest pain", "denies chest pain or dizziness", "not ill", "busy, not sick", "no rain", "off work"),
        *("knee pain", "pregnant", "tired", "broken watch", "painting", "chest strap broke", "work stress", "bad"),
        *("胸痛", "боль в груди", "krank", "rain 🤕", "busy 胸痛", "=SUM(A1)"),
    ],
    ("nothing", True): ["none", "N/A", "no", "-"],
}


@pytest.mark.parametrize("expected", READINGS)
def test_reports(expected):
    reader = Reader(GoalSettings())
    assert {text: reader.read(text) for text in READINGS[expected] if reader.read(text) != expected} == {}


def test_a_team_adds_words_in_any_language():
    words = {"warning_words": ["*胸痛*", "боль груди"], "illness_words": ["krank*", "erkältet"]}
    reader = Reader(GoalSettings(**words, obstacle_words=["Regen"], filler_words=["viel"]))
    reports = "运动时胸痛", "Боль в груди", "Krankheit", "ERKALTET", "viel Regen", "rain", "fainted"
    kinds = ["warning_sign"] * 2 + ["illness"] * 2 + ["obstacle"] * 2 + ["warning_sign"]
    assert [reader.read(report).kind for report in reports] == kinds


def test_non_illness_factors_replace_the_obstacles():
    reader = Reader(GoalSettings(non_illness_factors=["Exams (final)"]))
    assert [reader.read(report).kind for report in ("exams (FINAL)", "heat")] == ["obstacle", "unrecognised"]
