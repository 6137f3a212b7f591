"""Whether a query's rows can flow straight into a partitioned write.

DuckDB 2.0 can deadlock when such a write is fed by threads that wait for each other, as a window's do.
"""

import json
from typing import Any

import duckdb

_LOOKUPS = {"INNER", "LEFT", "SEMI", "ANTI", "MARK", "SINGLE"}
_ROW_BY_ROW = {"PROJECTION", "FILTER", "UNION", "UNNEST"}


def is_scan(db: duckdb.DuckDBPyConnection, query: str) -> bool:
    """True if, in DuckDB's plan, rows only pass from files through filters and lookups."""
    [(_, plan)] = db.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()
    return all(map(_flows, json.loads(plan)))


def _flows(operator: dict[str, Any]) -> bool:
    name, inputs = operator["name"].strip(), operator["children"]
    if name == "HASH_JOIN":
        return operator["extra_info"]["Join Type"] in _LOOKUPS and _flows(inputs[0])
    if name == "CTE":
        return _flows(inputs[-1])
    return all(map(_flows, inputs)) if name in _ROW_BY_ROW else not inputs and name != "CTE_SCAN"
