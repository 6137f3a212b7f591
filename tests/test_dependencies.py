import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def canonical(name):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", name)[0]).lower()


def test_every_package_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [name for extra, names in project["optional-dependencies"].items() if extra != "dev" for name in names]
    declared, providers = set(map(canonical, [*project["dependencies"], *extras])), packages_distributions()
    imported = {
        name.partition(".")[0]
        for file in ROOT.glob("pipelines/**/*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names])
    } - {"pulsepath", *sys.stdlib_module_names}
    assert "duckdb" in imported
    assert [name for name in imported if not declared & set(map(canonical, [name, *providers.get(name, ())]))] in (
        [],
        ["airflow"],  # a namespace, which the extra `airflow` fills through its own dependencies
    )
