"""Named locks that PostgreSQL holds to the end of a transaction, across all processes.

A transaction waits for locks only at its start, and all wait in one order, so none can deadlock.
A lock that it finds it needs later is taken if free. Otherwise it starts again, and waits for it.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, text

from cardiotwin.history import inserts

LOCK_WAIT_S = 20
# PostgreSQL's table of locks has room for some thousands in all.
MAX_NAMES = 512
MAX_STARTS = 5
# A dated transaction holds a lock of its own in this class, for which a poll can wait.
MARK_CLASS = 0x0EC6

_TIMEOUTS = (
    f"set_config('lock_timeout', '{LOCK_WAIT_S}s', true), "
    # A frozen process must not keep its locks.
    f"set_config('idle_in_transaction_session_timeout', '{2 * LOCK_WAIT_S}s', true)"
)
_NUMBERS = "unnest(CAST(:numbers AS bigint[])) AS number"
# Every change holds lock 0, most of them in shared mode. The clock is read after each lock.
_TAKE = text(
    f"SELECT {_TIMEOUTS}, CASE "
    "WHEN number IS NULL THEN pg_advisory_xact_lock(CAST(:kind AS int), CAST(:mark AS int)) "
    "WHEN number = 0 AND NOT :alone THEN pg_advisory_xact_lock_shared(number) "
    f"ELSE pg_advisory_xact_lock(number) END, clock_timestamp() AS at FROM {_NUMBERS}"
)
_TRY = text(f"SELECT pg_try_advisory_xact_lock(number) AS got, clock_timestamp() FROM {_NUMBERS}")
_AWAIT_MARKS = text(
    f"SELECT {_TIMEOUTS}, pg_advisory_xact_lock_shared({MARK_CLASS}, CAST(objid AS integer)) "
    f"FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = {MARK_CLASS} "
    "AND mode = 'ExclusiveLock' "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)

T = TypeVar("T")


class Locks(NamedTuple):
    """Changes that share a name run one after the other. One that is ``alone`` has every name."""

    names: frozenset[bytes] = frozenset()
    alone: bool = False


NO_NAMES, ALONE = Locks(), Locks(alone=True)


class StartAgain(Exception):
    """The transaction must be rolled back, and begun with ``locks``. See ``retrying``."""

    def __init__(self, locks: Locks) -> None:
        self.locks = locks


def on(identifiers: Iterable[tuple[str | None, str]], *digests: bytes) -> Locks:
    """On systems and values. A patient's own id, in the empty system, guards their history."""
    names = (f"{system}\0{value}".encode() for system, value in identifiers)
    return _within_limit(frozenset([*names, *digests]))


def retrying(change: Callable[[Locks], T], locks: Locks) -> T:
    """``change`` makes one transaction with the locks that it is given."""
    for _ in range(MAX_STARTS):
        try:
            return change(locks)
        except StartAgain as again:
            locks = again.locks
    return change(ALONE)


def begin(connection: Connection, locks: Locks | None, *, dated: bool) -> None:
    """With None, wait for nothing on PostgreSQL. If it is ``dated``, polls wait for its end."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        connection.info.update(locks=ALONE, locked_at=datetime.now(UTC))
        return
    inserts.hold_back(connection)
    numbers = [0, *sorted(map(_number, locks.names))] if locks else []
    mark = {"kind": MARK_CLASS if dated else 0, "mark": secrets.randbits(31)}
    parameters = {"alone": bool(locks and locks.alone), "numbers": _array([*numbers, "NULL"])}
    taken = connection.execute(_TAKE, parameters | mark)
    connection.info.update(locks=locks, locked_at=taken.all()[-1].at.astimezone(UTC))


def claim(connection: Connection, locks: Locks) -> bool:
    """Add to a transaction's locks. True if any is new, so that earlier reads may be stale."""
    held: Locks = connection.info["locks"]
    if held.alone or not (locks.alone or locks.names - held.names):
        return False
    needed = ALONE if locks.alone else _within_limit(held.names | locks.names)
    if needed.alone:
        raise StartAgain(ALONE)
    numbers = [_number(name) for name in locks.names - held.names]
    rows = connection.execute(_TRY, {"numbers": _array(numbers)}).all()
    if not all(row.got for row in rows):
        raise StartAgain(needed)
    connection.info.update(locks=needed, locked_at=rows[-1].clock_timestamp.astimezone(UTC))
    return True


@contextmanager
def savepoint(connection: Connection) -> Iterator[None]:
    """A rollback to it also frees the locks that were claimed since."""
    held = connection.info["locks"]
    try:
        with connection.begin_nested():
            try:
                yield
                inserts.send(connection)
            finally:
                inserts.discard(connection)
    except BaseException:
        if not connection.invalidated:
            connection.info["locks"] = held
        raise


def locked_at(connection: Connection) -> datetime:
    """When the transaction got its locks, by the database's clock, which all replicas share."""
    at: datetime = connection.info["locked_at"]
    return at


def await_others(connection: Connection) -> None:
    """Wait for the dated transactions that are under way, and hold up none that begin later."""
    if connection.dialect.name != "sqlite":
        connection.execute(_AWAIT_MARKS)


def _within_limit(names: frozenset[bytes]) -> Locks:
    return Locks(names) if len(names) <= MAX_NAMES else ALONE


def _array(items: Iterable[int | str]) -> str:
    """As a literal, since the driver is slow to adapt a list."""
    return f"{{{','.join(map(str, items))}}}"


def _number(name: bytes) -> int:
    return int.from_bytes(hashlib.sha256(name).digest()[:8], signed=True)
