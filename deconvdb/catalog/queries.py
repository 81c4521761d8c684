"""The canned queries: one file each in `queries/`, opening with a comment on what it answers."""

from itertools import takewhile
from typing import NamedTuple

from deconvdb import resources
from deconvdb.errors import InputError, nearest


class Query(NamedTuple):
    sql: str
    description: str
    """The first paragraph of the opening comment."""


def canned() -> dict[str, Query]:
    queries = {}
    for path in sorted(resources.QUERIES.glob("*.sql")):
        sql = path.read_text(encoding="utf-8")
        opening = takewhile(lambda line: line.startswith("-- "), sql.splitlines())
        queries[path.stem] = Query(sql, " ".join(line.removeprefix("-- ").strip() for line in opening))
    return queries


def find_query(name: str) -> Query:
    queries = canned()
    if name not in queries:
        raise InputError(f"There is no query {name!r}. {nearest(name, queries)}")
    return queries[name]
