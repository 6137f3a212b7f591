"""The commands and their options."""

import argparse
from datetime import date
from pathlib import Path
from typing import NoReturn

from pulsepath import __version__
from pulsepath.steps import STEPS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pulsepath",
        description="Nightly navigation, engagement, churn and exercise-goal tables from an app's raw logs.",
        epilog="Exit status: 0 done, 1 failed run or check, 2 bad usage or config.",
    )
    _add_shared_options(parser)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.set_defaults(config=Path("pulsepath.toml"), verbose=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return _add_shared_options(commands.add_parser(name, help=summary, description=summary))

    demo = command("demo", "Write a synthetic app's raw files, and run the whole chain on them.")
    demo.add_argument("directory", nargs="?", type=Path, default=Path("pulsepath-demo"), metavar="DIR")
    demo.add_argument("--users", type=_positive, default=3000, metavar="N", help="default: %(default)s")
    demo.add_argument("--days", type=_positive, default=365, metavar="N", help="default: %(default)s")
    demo.add_argument("--seed", type=_whole, default=0, metavar="N", help="default: %(default)s")

    init = command("init", "Write a commented config, proposing a source for each file.")
    init.add_argument("files", nargs="*", type=Path, metavar="FILE")

    run = command("run", "Bring the lake up to the end of a day.")
    run.add_argument("--date", type=_day, metavar="D", help="default: the latest day with data, at most yesterday")
    steps = [step.name for step in STEPS]
    run.add_argument("--until", choices=steps, metavar="STEP", help=f"stop after one of: {', '.join(steps)}")

    backfill = command("backfill", "Fill the per-day tables for a range of days. Sends no alerts.")
    backfill.add_argument("--from", dest="first", type=_day, required=True, metavar="D")
    backfill.add_argument("--to", dest="last", type=_day, required=True, metavar="D")

    query = command("query", "Run a read-only SQL query on the published tables.")
    query.add_argument("sql", metavar="SQL")
    query.add_argument("--format", choices=["table", "csv", "json"], default="table")

    export = command("export", "Write a public table to a CSV, JSON Lines or Parquet file.")
    export.add_argument("table", metavar="TABLE")
    export.add_argument("--output", type=Path, required=True, metavar="PATH", help="ending in .csv, .jsonl or .parquet")

    command("dictionary", "Print every table and column, with its meaning.")

    sql = command("sql", "Print a table's SQL, as rendered for this config.")
    sql.add_argument("table", metavar="TABLE")

    status = command("status", "Show the state of the lake. Exits 1 if it needs attention.")
    status.add_argument("--format", choices=["text", "json", "prometheus"], default="text")
    status.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    status.add_argument("--json", dest="format", action="store_const", const="json", help="the same as --format json")

    report = command("report", "Write the report, one HTML file that works offline.")
    report.add_argument("--user", metavar="ID", help="one person's page instead")
    report.add_argument("--output", type=Path, metavar="FILE", help="default: in the lake's exports folder")

    command("evaluate", "Judge the churn models: the paper's protocol and a forward backtest.")

    rollback = command("rollback", "Publish an earlier version's tables again.")
    rollback.add_argument(
        "--to", type=_positive, metavar="VERSION", help="default: the one before; `status` lists them"
    )

    erase = command("erase", "Remove people from the lake, for good, and keep them out.")
    erase.add_argument("user_ids", nargs="+", metavar="USER_ID")

    forget = command("forget", "Take out the rows that these source files brought, whether or not they still exist.")
    forget.add_argument("files", nargs="+", metavar="FILE")

    verify = command("verify", "Check every published file against its checksum. Exits 1 if any is damaged.")
    verify.add_argument("--repair", action="store_true", help="mend what can be mended, and say what cannot")

    command("upkeep", "Merge small files and delete old versions.")

    dag = command("dag", "Print a DAG file for Airflow 2.11 or 3 that runs the steps in this Python environment.")
    dag.add_argument("--name", default="pulsepath", help="starts the names of the DAGs; default: %(default)s")
    return parser


def _add_shared_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """They are accepted before and after the command's name."""
    unset = argparse.SUPPRESS
    parser.add_argument("--config", type=Path, default=unset, metavar="FILE", help="default: ./pulsepath.toml")
    parser.add_argument("--verbose", action="store_true", default=unset, help="time each table; show tracebacks")
    return parser


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a date like 2026-03-31") from None


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def _positive(text: str) -> int:
    if _whole(text) == 0:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
