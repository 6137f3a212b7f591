"""The report's experiments section."""

from collections.abc import Iterator
from functools import partial

from pulsepath.report.cards import Findings, Section, Table, card
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import NoData, Reader, Rows
from pulsepath.report.wording import figure, in_words, listed

_VERDICTS = ("invalid", "worse", "better", "no clear difference", "too few to tell")


def _results(lake: Reader) -> Rows:
    """A small arm's mean would be a few people's own."""
    shown = f"least(n_users, control_users) >= {SMALLEST_GROUP}"
    figures = ", ".join(
        f"if({shown}, {name}, NULL)" for name in ("mean", "control_mean", "difference", "lower", "upper")
    )
    results = f"""
        SELECT experiment, metric, arm, verdict, n_users, {figures} FROM experiment_results
        ORDER BY experiment, arm, metric"""
    return lake.rows_of("experiment_results", results)


def _require_experiments(lake: Reader) -> None:
    if not lake.has("experiment_results"):
        raise NoData(
            "No experiment has results. Under [experiments.NAME] in the config, name the attribute that holds each "
            "person’s arm and the control; results follow once people have entered it."
        )


def alerts(lake: Reader) -> Iterator[str]:
    for experiment in dict.fromkeys(name for name, _, _, verdict, *_ in _results(lake) if verdict == "invalid"):
        yield f"“{experiment}” is invalid: the sizes of its arms do not fit the intended split."
    for experiment, metric, arm, verdict, *_ in _results(lake):
        if verdict == "worse":
            yield f"In “{experiment}”, arm “{arm}” is worse on {in_words(metric)}."


def _verdicts_of(experiment: str, lake: Reader) -> Iterator[str]:
    metrics: dict[str, dict[str, list[str]]] = {}
    for name, metric, arm, verdict, *_ in _results(lake):
        if name == experiment:
            metrics.setdefault(arm, {}).setdefault(verdict, []).append(in_words(metric))
    for arm, by_verdict in metrics.items():
        found = [f"{verdict} on {listed(by_verdict[verdict])}" for verdict in _VERDICTS if verdict in by_verdict]
        yield f"Arm “{arm}” against the control: {'; '.join(found)}."


@card("In short", wide=True)
def verdicts(lake: Reader) -> Findings:
    return Findings({name: partial(_verdicts_of, name) for name, *_ in _results(lake)})


@card(
    "Results",
    "Each arm’s mean per person against the control’s; a rate of 0.250 is 25%. The interval holds however often you "
    "look, so a verdict can be acted on the morning that it appears.",
    wide=True,
)
def results(lake: Reader) -> Table:
    texts = dict.fromkeys(["Experiment", "Metric", "Arm", "Verdict"], "text")
    return Table(
        texts | dict.fromkeys(["People", "Mean", "Control", "Difference", "Interval"], ",d"),
        [
            (
                *(name, in_words(metric), arm, verdict, users),
                *(figure(mean), figure(control), figure(difference, "+")),
                None if lower is None else f"{figure(lower, '+')} to {figure(upper, '+')}",
            )
            for name, metric, arm, verdict, users, mean, control, difference, lower, upper in _results(lake)
        ],
        "No outcome has had its full time yet.",
    )


@card(
    "Arms",
    "A very small p-value means that the arms’ sizes do not fit the intended split, so the assignment is broken.",
    wide=True,
)
def arms(lake: Reader) -> Table:
    sizes = "SELECT experiment, arm, n_users, mixed_users, split_p_value FROM experiment_arms ORDER BY ALL"
    columns = {"Experiment": "text", "Arm": "text", "People": ",d", "Seen in two arms": ",d", "Split’s p-value": ".3f"}
    return Table(columns, lake.rows_of("experiment_arms", sizes), "No one has entered an experiment.")


SECTION = Section(
    "experiments",
    "Experiments",
    "Randomised tests, and their verdicts.",
    [verdicts, results, arms],
    _require_experiments,
)
