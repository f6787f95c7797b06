"""Snowflake through ADBC, with the driver in a child process.

As it loads, the driver asks the clouds' metadata services where it runs, to report that at login.
Only a variable that its process was started with stops it: setting `os.environ` is too late.
"""

import os
import pickle
import signal
import subprocess
import sys
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qsl, urlencode

import pyarrow as pa
from adbc_driver_snowflake import DatabaseOptions, dbapi  # the driver loads at `connect`
from cryptography.hazmat.primitives import serialization

from triage_audit.errors import SourceError, SourceUnavailableError
from triage_audit.warehouse import adbc
from triage_audit.warehouse.engine import Engine

_QUIET = {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "SF_DISABLE_MINICORE": "true"}
_OPTIONS = {
    DatabaseOptions.DISABLE_TELEMETRY.value: "true",
    DatabaseOptions.USE_HIGH_PRECISION.value: "false",  # counts as integers, not decimals
}
_LASTING = ("08004", "57P03")  # a refused login, and no warehouse


@contextmanager
def connect(url: str, folder: Path, seconds: float) -> Iterator[Engine]:
    """`url` is the driver's own address after `snowflake://`."""
    address = _address(url, folder)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # the driver's log may quote the data
        env=os.environ | _QUIET,
    ) as child:

        def receive() -> Any:
            assert child.stdout
            try:
                reply = pickle.load(child.stdout)
            except EOFError, pickle.UnpicklingError:
                raise SourceUnavailableError("The Snowflake driver stopped.") from None
            if isinstance(reply, SourceError):
                raise reply
            return reply

        def send(request: str) -> None:
            assert child.stdin
            _send(child.stdin, request)

        def run(query: str) -> pa.RecordBatchReader:
            send(query)
            return pa.RecordBatchReader.from_batches(receive(), iter(receive, None))

        def cancel() -> None:
            child.send_signal(signal.SIGINT)  # on which the driver cancels its query
            with suppress(subprocess.TimeoutExpired):
                child.wait(1.5)
            child.kill()

        send(address)
        yield Engine("snowflake", run, cancel)


def _address(url: str, folder: Path) -> str:
    """As the driver takes it, which reads a + as a space and a key only from the address itself."""
    place, _mark, query = url.partition("://")[2].replace("+", "%2B").partition("?")
    given = dict(parse_qsl(query))
    if path := given.pop("private_key_path", None):
        key = _private_key(folder / Path(path).expanduser(), given.pop("passphrase", None))
        given |= {"authenticator": "SNOWFLAKE_JWT", "privateKey": key}
    if "token" in given:
        given.setdefault("authenticator", "PROGRAMMATIC_ACCESS_TOKEN")
    return f"{place}?{urlencode(given)}" if given else place


def _private_key(path: Path, passphrase: str | None) -> str:
    try:
        key = serialization.load_pem_private_key(
            path.read_bytes(), passphrase.encode() if passphrase else None
        )
    except TypeError, ValueError:
        raise SourceError(
            f"{path} is no private key in PEM format, or the URL's passphrase does not fit it."
        ) from None
    form = serialization.Encoding.DER, serialization.PrivateFormat.PKCS8
    return urlsafe_b64encode(key.private_bytes(*form, serialization.NoEncryption())).decode()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """The child reads the address, then answers each query with a schema, batches and None."""
    address = pickle.load(requests)
    try:
        with adbc.cursor(
            lambda: dbapi.connect(address, _OPTIONS, autocommit=True), _LASTING
        ) as cursor:
            while True:
                rows = adbc.engine("snowflake", cursor).run(pickle.load(requests))
                for reply in chain([rows.schema], rows, [None]):
                    _send(replies, reply)
    except SourceError as error:
        _send(replies, error)
        requests.read()  # a query may be on its way, and must not meet a closed pipe


if __name__ == "__main__":
    with suppress(EOFError):  # the parent is done
        _serve(sys.stdin.buffer, sys.stdout.buffer)
