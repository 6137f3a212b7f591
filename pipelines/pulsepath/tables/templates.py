"""SQL templates. Whatever goes through {{ }} becomes a SQL literal, unless it is marked `| name` or `| safe`."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from pulsepath.errors import ConfigError
from pulsepath.sqltext import identifier, literal

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries sql/ inside the package; a checkout has it at the top.
SQL_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parents[1] / "sql"


@jinja2.pass_context
def _as_sql(_context: object, value: object) -> Markup:
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    return value if isinstance(value, Markup) else Markup(literal(value))


@cache
def template_path(name: str) -> Path | None:
    """A file is named as `macros/FILE.sql`, `STEP/FILE.sql` or `TABLE/FILE.sql`."""
    places = (SQL_FOLDER / name, *SQL_FOLDER.glob(f"*/{name}"), *SQL_FOLDER.glob(f"*/internal/{name}"))
    return next((path for path in places if path.is_file()), None)


def _source(name: str) -> str | None:
    path = template_path(name)
    return path.read_text(encoding="utf-8") if path else None


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FunctionLoader(_source),
    undefined=jinja2.StrictUndefined,
    autoescape=True,  # marks the output of macros as SQL, which _as_sql then lets through
    finalize=_as_sql,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["name"] = lambda name: Markup(identifier(name))
_compiled = cache(_ENVIRONMENT.from_string)


def render(template: str, **values: object) -> str:
    if "{" not in template:  # most checks; compiling them would cost more than running them
        return template.strip().removesuffix(";")
    try:
        return _compiled(template).render(values).strip().removesuffix(";")
    except jinja2.TemplateError as error:
        raise ConfigError(f"in a SQL template: {error}") from error
