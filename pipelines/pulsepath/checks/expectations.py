"""Runs expectations on a DuckDB view. Importing this module takes seconds."""

import logging
import os
import warnings
from collections.abc import Sequence
from typing import Any

import duckdb

from pulsepath.checks.dialect import engine_over
from pulsepath.checks.suite import Rule

# Its log lines can quote rows, and it warns about every dialect that it does not know.
logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
os.environ["GX_ANALYTICS_ENABLED"] = "false"
with warnings.catch_warnings(action="ignore"):  # from the optional back ends that it probes
    from great_expectations.core.batch import Batch
    from great_expectations.core.batch_spec import SqlAlchemyDatasourceBatchSpec
    from great_expectations.execution_engine import SqlAlchemyExecutionEngine
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
    from great_expectations.validator.validator import Validator

# Any fuller format fetches the failing values, which are people's data.
_VERDICTS_ONLY = {"result_format": {"result_format": "BOOLEAN_ONLY"}}


class _QuietValidator(Validator):
    def _determine_progress_bars(self) -> bool:
        return False


def count_failures(db: duckdb.DuckDBPyConnection, view: str, rules: Sequence[Rule]) -> list[int | None]:
    """For each rule, how many rows of the view break it, or None if it could not be evaluated."""
    engine = SqlAlchemyExecutionEngine(engine=engine_over(db), create_temp_table=False)
    rows: Any = engine.get_batch_data_and_markers(SqlAlchemyDatasourceBatchSpec(table_name=view))[0]
    validator = _QuietValidator(engine, batches=[Batch(data=rows)])

    suite = [
        ExpectationConfiguration(type=rule.expectation, kwargs=dict(rule.arguments), meta={"rule": number})
        for number, rule in enumerate(rules)
    ]
    results: Any = validator.graph_validate(suite, runtime_configuration=_VERDICTS_ONLY)
    by_rule = {result.expectation_config.meta["rule"]: result for result in results}
    return [_failures(validator, by_rule[number]) for number in range(len(rules))]


def _failures(validator: Validator, result: Any) -> int | None:
    if result.success:
        return 0
    if result.exception_info.get("raised_exception") is not False:  # an engine error also shows as a failure
        return None
    expectation = result.expectation_config.to_domain_obj()
    counted = f"{expectation.map_metric}.unexpected_count" if hasattr(expectation, "map_metric") else "table.row_count"
    metrics = expectation.get_validation_dependencies(validator.execution_engine, _VERDICTS_ONLY)
    return int(validator.get_metric(metrics.get_metric_configuration(counted)))
