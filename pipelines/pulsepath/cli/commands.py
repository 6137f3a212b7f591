"""One function for each command. Progress goes to standard error, results to standard output."""

import atexit
import gc
import os
import shlex
import sys
import time
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from pulsepath.config import Config, load_config
from pulsepath.lake.store import open_store

if TYPE_CHECKING:
    from pulsepath.lake.store import Store


def demo(arguments: Namespace) -> None:
    from pulsepath.cli.compiling import compiled_meanwhile
    from pulsepath.demo import write_app

    print(f"Writing a synthetic app: {arguments.users:,} users over {arguments.days} days", file=sys.stderr)
    with compiled_meanwhile():
        path = write_app(arguments.directory, users=arguments.users, days=arguments.days, seed=arguments.seed)
        _run(load_config(path))
    print(f"Try:     pulsepath query --config {shlex.quote(str(path))} 'FROM churn_alerts ORDER BY rank LIMIT 5'")


def init(arguments: Namespace) -> None:
    from pulsepath.ingest.propose import init as propose

    print(propose(arguments.files, arguments.config))


def run(arguments: Namespace) -> None:
    _run(load_config(arguments.config), day=arguments.date, until=arguments.until)


def backfill(arguments: Namespace) -> None:
    _run(load_config(arguments.config), day=arguments.last, backfill_from=arguments.first, until="publish")


def query(arguments: Namespace) -> None:
    from pulsepath.cli.query import print_query

    print_query(_store(arguments), arguments.sql, arguments.format)


def dictionary(arguments: Namespace) -> None:
    from pulsepath.tables import catalog, dictionary

    print(dictionary.dictionary(catalog.load_catalog(load_config(arguments.config))), end="")


def sql(arguments: Namespace) -> None:
    from pulsepath.engine.rendering import rendered_sql

    print(rendered_sql(load_config(arguments.config), arguments.table))


def status(arguments: Namespace) -> int:
    from pulsepath.operations.status import lake_status

    state = lake_status(load_config(arguments.config))
    text = getattr(state, f"as_{arguments.format}")().rstrip("\n")
    if arguments.output:  # by a rename, so that a collector never reads half of it
        unfinished = arguments.output.with_name(f".{arguments.output.name}.{os.getpid()}")
        unfinished.write_text(f"{text}\n", encoding="utf-8")
        unfinished.replace(arguments.output)
    else:
        print(text)
    return 1 if state.problems else 0


def report(arguments: Namespace) -> None:
    from pulsepath.outputs.reports import save_report

    config = load_config(arguments.config)
    print(save_report(config, open_store(config.lake_location), arguments.user, arguments.output))


def export(arguments: Namespace) -> None:
    from pulsepath.outputs.table_file import export_table

    print(export_table(_store(arguments), arguments.table, arguments.output))


def evaluate(arguments: Namespace) -> None:
    from pulsepath import connect, nightly
    from pulsepath.evaluation import summary

    config = load_config(arguments.config)
    nightly.evaluate(config)
    print(summary(connect(config.lake_location)))


def rollback(arguments: Namespace) -> None:
    from pulsepath.operations.rollback import rollback

    print(rollback(load_config(arguments.config), arguments.to))


def erase(arguments: Namespace) -> None:
    from pulsepath.operations.erase import erase

    print(erase(load_config(arguments.config), arguments.user_ids))


def forget(arguments: Namespace) -> None:
    from pulsepath.operations.forget import forget

    print(forget(load_config(arguments.config), arguments.files))


def verify(arguments: Namespace) -> int:
    from pulsepath.operations.verify import verify

    result = verify(load_config(arguments.config), repair=arguments.repair)
    print(result.text)
    return 0 if result.is_whole else 1


def upkeep(arguments: Namespace) -> None:
    from pulsepath.operations.upkeep import upkeep

    print(upkeep(load_config(arguments.config)))


def dag(arguments: Namespace) -> None:
    from pulsepath.airflow.separate import dag_file

    print(dag_file(arguments.config, arguments.name), end="")


def _store(arguments: Namespace) -> Store:
    return open_store(load_config(arguments.config).lake_location)


def _run(config: Config, **options: Any) -> None:
    from pulsepath import nightly
    from pulsepath.cli.summary import closing_summary

    started = time.perf_counter()
    atexit.register(gc.freeze)  # spares a last scan of the libraries' objects
    outcome = nightly.run(config, **options)
    print(closing_summary(open_store(config.lake_location), outcome, time.perf_counter() - started))
