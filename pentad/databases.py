"""MongoDB access, and error messages for any database server that never reveal its credentials."""

import contextlib
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pentad.errors import InputError

PAGES_COLLECTION = "pages"
CORPUS_COLLECTION = "corpus"
TIMEOUT_SECONDS = 5


def is_mongo_url(source: object) -> bool:
    """Returns whether `source` is a string with a MongoDB URL scheme."""
    return isinstance(source, str) and source.lower().startswith(("mongodb://", "mongodb+srv://"))


def redact_url(url: str) -> str:
    """Returns the scheme, hosts and path of `url`, or a placeholder if they cannot be isolated with certainty.

    A password may precede an @ or follow a ?, and may contain either character.
    """
    match = re.fullmatch(r"([\w+]+://)(?:[^?]*@)?([\w.\-\[\]:,]*?(?::\d+)?(?:/[\w./\-]*)?)(?:\?[^@]*)?", url)
    # Outside an IPv6 literal, a colon that does not start a port number may start a password.
    is_safe = match and not re.search(r"(?<![\]:\[]):(?!\d+(?:[,/]|$))", re.sub(r"\[.*?\]", "", match[2]))
    return match[1] + match[2] if match and is_safe else "<redacted URL>"


@contextlib.contextmanager
def translate_connection_errors(server_name: str, url: str, *error_types: type[Exception]) -> Iterator[None]:
    """Converts a client's exceptions in the block to `InputError`, without their message, which may contain the URL.

    Args:
        server_name: "MongoDB" or "Redis". In lower case it is also the URL scheme.
        url: The server's URL, which is redacted in the message.
        *error_types: The exception types to convert. They are classified by substrings of their name and message.
    """
    try:
        yield
    except InputError:
        raise
    except error_types as error:
        description = f"{type(error).__name__} {error}".lower()
        if isinstance(error, ValueError) or "invaliduri" in description:
            message = f"not a valid {server_name} URL. Use {server_name.lower()}://USER:PASSWORD@HOST:PORT"
        elif "auth" in description:
            message = "authentication failed. Check the username and the password"
        elif "timeout" in description or "connect" in description:
            message = "the server cannot be reached. Start it, or check the host and the port"
        else:
            message = f"the server rejected the request ({type(error).__name__}). See its log"
        raise InputError(f"{server_name} at {redact_url(url)}: {message}.") from None


@contextlib.contextmanager
def open_mongo_database(url: str) -> Iterator[Any]:
    """Connects to the database in `url`, by default `pentad`. PyMongo errors in the block become `InputError`."""
    with warnings.catch_warnings(action="ignore"):  # One of its dependencies warns on import.
        import pymongo

    with contextlib.ExitStack() as stack:
        with translate_connection_errors("MongoDB", url, pymongo.errors.PyMongoError, ValueError):
            if not is_mongo_url(url):
                raise ValueError
            client: Any = stack.enter_context(pymongo.MongoClient(url, serverSelectionTimeoutMS=1000 * TIMEOUT_SECONDS))
            database = client.get_default_database("pentad")
            database.list_collection_names()  # The client connects and authenticates on its first request.
        with translate_connection_errors("MongoDB", url, pymongo.errors.PyMongoError):
            yield database


def iter_mongo_records(url: str, collection_name: str) -> Iterator[dict[str, Any]]:
    """Yields the documents of `collection_name` at `url` in `_id` order, without `_id`. It must not be empty."""
    with open_mongo_database(url) as database:
        collection = database[collection_name]
        if collection.find_one() is None:
            raise InputError(f"{redact_url(url)} has no {collection_name}. Check the database name in the URL.")
        # Small batches keep the cursor from timing out if the consumer is slow.
        yield from collection.find({}, {"_id": False}, sort=[("_id", 1)], batch_size=200)


def replace_collection(database: Any, collection_name: str, records: Iterable[Mapping[str, Any]]) -> None:
    """Atomically replaces the documents of `collection_name` in `database` with `records`, in their order."""
    staging_collection = database[f"{collection_name}_draft"]
    staging_collection.drop()
    staging_collection.insert_many({"_id": index, **record} for index, record in enumerate(records))
    staging_collection.rename(collection_name, dropTarget=True)
