"""A connection to a team's own database, whose errors repeat no password and no row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from pulsepath.errors import ConfigError, PulsepathError

_CONNECT_SECONDS = 30


class DatabaseError(PulsepathError):
    """A database that could not be reached, or refused a statement. Trying again later can succeed."""


def database_url(url: str, root: Path, what: str) -> sa.URL:
    """`url` has its variables filled in already. A SQLite file's path is relative to `root`."""
    try:
        parsed = sa.make_url(url.strip())
    except sa.exc.ArgumentError, ValueError:
        raise ConfigError(f"{what}: the url is not like postgresql://user:password@host/database") from None
    if parsed.get_backend_name() == "sqlite":
        if not parsed.database:
            raise ConfigError(f"{what}: the url names no file; write sqlite:///FILE")
        return parsed if "uri" in parsed.query else parsed.set(database=str(root / Path(parsed.database).expanduser()))
    if "@" in f"{parsed.host}{parsed.database}":  # the rest of a password, which errors would quote as the host
        raise ConfigError(f"{what}: write an @ in the url's password as %40")
    if parsed.drivername in ("postgres", "postgresql"):
        parsed = parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() == "postgresql" and parsed.drivername.endswith(("psycopg", "psycopg2")):
        parsed = parsed.set(query={"connect_timeout": str(_CONNECT_SECONDS), "client_encoding": "utf8", **parsed.query})
    return parsed


@contextmanager
def connect(url: str, root: Path, what: str) -> Iterator[sa.Connection]:
    """`what` names the setting in errors, those raised by the driver inside the block included."""
    parsed = database_url(url, root, what)
    try:
        engine = sa.create_engine(parsed, poolclass=sa.NullPool, hide_parameters=True)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        package = getattr(error, "name", None) or f"a SQLAlchemy driver for {parsed.get_backend_name()}"
        raise ConfigError(f"{what}: this database needs a driver; install {package}") from None
    except sa.exc.ArgumentError, TypeError, ValueError:
        raise ConfigError(f"{what}: the url has a part that {parsed.get_backend_name()} does not take") from None
    try:
        with engine.connect() as connection:
            yield connection
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise DatabaseError(f"{what}: {_reason(getattr(error, 'orig', None) or error, parsed)}") from None
    finally:
        engine.dispose()


def _reason(error: BaseException, url: sa.URL) -> str:
    """The first line alone, since later ones quote rows."""
    reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
    if {kind.__name__ for kind in type(error).__mro__} & {"DataError", "IntegrityError"} or "decode" in reason:
        reason = re.sub(r"(['\"]).*", "(a value)", reason)
    options = [value for key, value in url.query.items() if re.search("pass|pwd|token|secret|key|odbc", key.lower())]
    for secret in filter(None, [url.password, *options]):
        reason = reason.replace(str(secret), "***")
    return reason
