"""BigQuery through ADBC."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from adbc_driver_bigquery import DatabaseOptions, StatementOptions, dbapi

from triage_audit.errors import SourceError, suggest
from triage_audit.warehouse import adbc
from triage_audit.warehouse.engine import Engine

_PARAMETERS = ("credentials_path", "location", "maximum_bytes_billed")


@contextmanager
def connect(url: str) -> Iterator[Engine]:
    database, statement = options(url)
    with adbc.cursor(lambda: dbapi.connect(database, autocommit=True)) as cursor:
        cursor.adbc_statement.set_options(**statement)
        yield adbc.engine("bigquery", cursor)


def options(url: str) -> tuple[dict[str, str], dict[str, str]]:
    """The driver takes no URL, but options for the database and for each statement."""
    parts = urlsplit(url)
    project, dataset, given = parts.netloc, parts.path.strip("/"), dict(parse_qsl(parts.query))
    if not project or not dataset or "/" in dataset:
        raise SourceError("A BigQuery source is written bigquery://PROJECT/DATASET.")
    if unknown := sorted(given.keys() - _PARAMETERS):
        raise SourceError(
            f"A BigQuery source has no parameter {unknown[0]!r}. {suggest(unknown[0], _PARAMETERS)}"
        )
    database = {DatabaseOptions.PROJECT_ID: project, DatabaseOptions.DATASET_ID: dataset}
    if location := given.get("location"):
        database[DatabaseOptions.LOCATION] = location
    if path := given.get("credentials_path"):
        database[DatabaseOptions.AUTH_TYPE] = DatabaseOptions.AUTH_VALUE_JSON_CREDENTIAL_FILE.value
        database[DatabaseOptions.AUTH_CREDENTIALS] = path
    most = given.get("maximum_bytes_billed")
    return (
        {option.value: value for option, value in database.items()},
        {StatementOptions.MAX_BYTES_BILLED.value: most} if most else {},
    )
