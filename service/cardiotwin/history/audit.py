"""The audit trail: who did what to whose record, and when. It holds no clinical data."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from cardiotwin.history.errors import NotFoundError
from cardiotwin.history.inserts import insert
from cardiotwin.history.locks import locked_at
from cardiotwin.history.tables import audit, new_id

Outcome = Literal["ok", "failed", "denied", "unauthenticated"]


class Use(NamedTuple):
    """What a caller asks for. ``action`` is one of SMART's c, r, u, d and s."""

    operation: str
    resource_type: str
    action: str
    resource_id: str | None = None


@dataclass(frozen=True)
class Attempt:
    """``count`` is above one where a flood of failed authentications was folded into one row."""

    caller: str
    operation: str
    resource_type: str
    action: str
    resource_id: str | None
    patient_id: str | None
    outcome: Outcome
    count: int = 1


@dataclass(frozen=True, kw_only=True)
class AuditEvent(Attempt):
    id: str
    at: datetime


def record(connection: Connection, attempts: Iterable[Attempt]) -> None:
    """In a transaction of ``Database.writing``."""
    at = locked_at(connection)
    insert(connection, audit, [vars(each) | {"id": new_id(), "at": at} for each in attempts])


def load_event(connection: Connection, event_id: str) -> AuditEvent:
    row = connection.execute(select(audit).where(audit.c.id == event_id)).mappings().first()
    if row is None:
        raise NotFoundError
    return AuditEvent(**row)
