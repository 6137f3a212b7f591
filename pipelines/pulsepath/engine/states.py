"""A table's entry in the manifest, kept in step with its declaration."""

from pulsepath.config import Config
from pulsepath.engine.draft import Draft
from pulsepath.lake.manifest import BEGINNING, FORMAT, WHOLE, Manifest, TableState
from pulsepath.tables.catalog import Catalog, Table, load_catalog
from pulsepath.tables.dictionary import column_comment, table_comment
from pulsepath.tables.people import possible_id_columns


def declare_tables(draft: Draft) -> None:
    """Gives the draft every declared table and no other, emptying what older logic or settings computed.

    Records keep their files, for `carry_over_records` to bring into their new shape.
    """
    tables = {}
    for unit in draft.catalog.units:
        for table in unit.tables:
            old = draft.tables.get(table.name, TableState(types={}))
            is_current = old.fingerprint == unit.fingerprint
            state = old.model_copy(update=declared_fields(table, draft.catalog) | {"view": old.view * is_current})
            if not (is_current or table.refresh == "record"):
                stays_in_force = table.protects_people and old.types == state.types
                state = outdated(state) if stays_in_force else due_for_rebuild(state)
            tables[table.name] = state
    draft.tables = tables


def declared_fields(table: Table, catalog: Catalog) -> dict[str, object]:
    types = {name: column.type for name, column in table.columns.items()}
    ids = _id_columns(table, types, catalog)
    optional = [name for name in ids if table.columns[name].nullable or types[name].endswith("[]")]
    # Past days of a project's daily table may be all that is left of what its inputs were then.
    is_derived = table.refresh != "record" and not (table.of_project and table.refresh == "daily")
    return {
        "types": types,
        "format": FORMAT,
        "comment": table_comment(table),
        "column_comments": {name: column_comment(column) for name, column in table.columns.items()},
        "internal": table.internal,
        "dated_by": table.dated_by,
        "sharded": table.sharded,
        "free_text": [name for name, column in table.columns.items() if column.free_text],
        "issued": table.issued,
        "of_project": table.of_project,
        "id_columns": ids,
        "mentions": [name for name in optional if name != "user_id" and name not in table.key and "user_id" in ids],
        "erased_by": table.erased_by,
        "lists_excluded": table.lists_excluded,
        "protects_people": table.protects_people,
        "is_derived": is_derived,
        # Without `user_id`, a project's table may hold ids in some disguise.
        "emptied_by_erasure": table.holds_models or (table.of_project and is_derived and "user_id" not in types),
    }


def described(manifest: Manifest) -> Manifest:
    """Tables of format 1 did not say where they hold ids, or whether they can be computed again."""
    if all(state.format == FORMAT for state in manifest.tables.values()):
        return manifest
    ours, tables = load_catalog(Config()), dict(manifest.tables)
    for name, state in manifest.tables.items():
        if state.format < FORMAT:
            table = ours.tables.get(name)
            of_project = table is None and not state.internal
            ids = possible_id_columns(state.types, ours.our_column_names) if of_project else ["user_id"]
            known = {
                "of_project": of_project,
                "id_columns": [column for column in ids if column in state.types],
                "erased_by": ["'row ' || tiebreak"] * name.endswith(("anonymous_events", "claimed_events")),
                "is_derived": table is not None and table.refresh != "record" and not name.startswith("landed_"),
                # A rollback may put `source_rows` over a `source_files` of today, which has an `as_of` too.
                "view": state.view.replace("source ORDER BY (as_of,", "source ORDER BY (landed_users.as_of,"),
            }
            tables[name] = state.model_copy(update=known)
    return manifest.model_copy(update={"tables": tables})


def emptied(state: TableState) -> TableState:
    return state.with_change([], {WHOLE: BEGINNING} if state.files else {}).model_copy(update={"withheld": []})


def outdated(state: TableState) -> TableState:
    """The rows stay until the next run, which computes every day of them again."""
    return state.model_copy(update={"through": None, "built_for": ""})


def due_for_rebuild(state: TableState) -> TableState:
    return outdated(emptied(state))


def _id_columns(table: Table, types: dict[str, str], catalog: Catalog) -> list[str]:
    guessed = possible_id_columns(types, catalog.our_column_names) if table.of_project else ["user_id"]
    return [
        name
        for name, column in table.columns.items()
        if (name in guessed if column.holds_ids is None else column.holds_ids)
    ]
