"""For an Airflow that does not have pulsepath installed: a DAG file, and the program that its tasks run."""

import logging
import os
import re
import shlex
import sys
from datetime import date, datetime
from importlib import resources
from pathlib import Path

import jinja2

from pulsepath.airflow.runs import READY, READY_AFTER, DagRun
from pulsepath.config import load_config
from pulsepath.errors import ConfigError, PulsepathError
from pulsepath.steps import STEPS

NOTHING_TO_DO = 99


def dag_file(config: Path, name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name):
        raise ConfigError("a DAG's name takes only letters, digits, dots, dashes and underscores")
    templates = jinja2.Environment(variable_start_string="<<", variable_end_string=">>", keep_trailing_newline=True)
    templates.filters["python"] = repr
    return templates.from_string((resources.files("pulsepath.airflow") / "separate_dag.jinja").read_text()).render(
        name=name,
        python=shlex.quote(sys.executable),
        variables={"PULSEPATH_CONFIG": str(config.absolute()), "PYTHONPATH": os.environ.get("PYTHONPATH", "")},
        timezone=load_config(config).timezone,
        after={step.name: list(step.after) for step in STEPS} | {READY: list(READY_AFTER)},
        ready=READY,
        nothing_to_do=NOTHING_TO_DO,
    )


def main(task: str) -> int:
    """The run is described in the environment, so that nothing typed into Airflow reaches a shell."""
    log = logging.getLogger("pulsepath")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    given = os.environ
    run = DagRun(
        key=given["PULSEPATH_RUN"],
        kind=given["PULSEPATH_RUN_TYPE"],
        started=datetime.fromisoformat(given["PULSEPATH_STARTED"]),
        logical_day=date.fromisoformat(logical) if (logical := given["PULSEPATH_LOGICAL_DAY"]) else None,
        chosen_day=given["PULSEPATH_DAY"],
    )
    try:
        config = load_config(given["PULSEPATH_CONFIG"])
        if task == READY:
            log.info("ready: %s", run.finish(config))
            return 0
        return 0 if run.do(config, task) else NOTHING_TO_DO
    except (PulsepathError, OSError) as error:
        log.error("pulsepath: %s", error)
        return getattr(error, "exit_status", 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
