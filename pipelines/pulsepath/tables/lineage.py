"""The page that shows which table is built from which."""

from pulsepath.steps import BUILD_STEPS, BY_NAME
from pulsepath.tables.catalog import Catalog, Unit

_INTRODUCTION = """# Lineage

Generated from `sql/` by `make docs`, for the default settings. An arrow leads from a table to one that is built from
it, and is left out where a longer path already shows that. Tables that are built together share a box. Rounded boxes
are internal, and dashed ones come from an earlier step.
"""


def lineage(catalog: Catalog) -> str:
    steps = [step for step in BUILD_STEPS if any(unit.step == step for unit in catalog.units)]
    order = [f"    {earlier} --> {step}" for step in steps for earlier in BY_NAME[step].after]
    lines = [_INTRODUCTION, *_diagram(order)]
    behind: dict[str, set[str]] = {}
    for unit in catalog.units:
        behind[unit.names[0]] = set().union(*({name, *behind[name]} for name in _inputs(catalog, unit)))
    for step in steps:
        boxes, arrows = {}, []
        for unit in (unit for unit in catalog.units if unit.step == step):
            inputs = _inputs(catalog, unit)
            for name in sorted(inputs - set().union(*(behind[name] for name in inputs))):
                earlier = catalog.unit_of(name)
                boxes[name] = _box(earlier) + ":::earlier" * (earlier.step != step)
                arrows.append(f"    {name} --> {unit.names[0]}")
            boxes[unit.names[0]] = _box(unit)
        body = [*boxes.values(), *arrows, "    classDef earlier stroke-dasharray: 4"]
        lines += ["", f"## Step `{step}`", "", *_diagram(body)]
    return "\n".join(lines) + "\n"


def _inputs(catalog: Catalog, unit: Unit) -> set[str]:
    return {catalog.unit_of(name).names[0] for name in unit.upstream}


def _box(unit: Unit) -> str:
    label = f'"{"<br>".join(unit.names)}"'
    return f"    {unit.names[0]}" + (f"({label})" if all(table.internal for table in unit.tables) else f"[{label}]")


def _diagram(body: list[str]) -> list[str]:
    return ["```mermaid", "flowchart LR", *body, "```"]
