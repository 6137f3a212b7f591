"""The learned network as files for other tools."""

import duckdb


def network_files(db: duckdb.DuckDBPyConnection) -> dict[str, bytes]:
    """The learned network by file name, from a reader's connection. Empty where there is none."""
    if not db.execute("FROM duckdb_views() WHERE view_name = 'goal_network'").fetchall():
        return {}
    found = db.execute("SELECT xmlbif FROM internal.goal_network").fetchall()
    return {"network.xml": found[0][0].encode()} if found else {}
