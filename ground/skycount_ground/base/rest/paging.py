"""Cursor paging: a page goes on from the last row's key, so rows that come or go shift no others."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter
from sqlalchemy import Select, literal, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from skycount_ground.base.errors import StationError
from skycount_ground.base.rest.fields import Time
from skycount_ground.base.store.base import UtcTime

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000

_KINDS = {
    str: Annotated[str, Field(pattern=r"^[^\x00]*$")],
    int: Annotated[int, Field(ge=-(1 << 63), lt=1 << 63)],
    float: FiniteFloat,
}

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


@dataclass(frozen=True)
class Paging:
    cursor: str | None = None
    limit: int = DEFAULT_LIMIT

    def rows(
        self, session: Session, query: Select[Any], *key: InstrumentedAttribute[Any], descending: bool = False
    ) -> tuple[list[Any], str | None]:
        """One page of a query for one table, and the next page's cursor. The key is unique and never null."""
        if self.cursor:
            last = tuple_(*(literal(value, column.type) for value, column in zip(self._last(key), key, strict=True)))
            query = query.where(tuple_(*key) < last if descending else tuple_(*key) > last)
        order = [column.desc() if descending else column for column in key]
        rows = list(session.scalars(query.order_by(*order).limit(self.limit + 1)))
        if len(rows) <= self.limit:
            return rows, None
        values = json.dumps([getattr(rows[-2], column.key) for column in key], default=datetime.isoformat)
        return rows[:-1], base64.urlsafe_b64encode(values.encode()).decode().rstrip("=")

    def _last(self, key: Sequence[InstrumentedAttribute[Any]]) -> tuple[Any, ...]:
        kinds = tuple(Time if isinstance(column.type, UtcTime) else _KINDS[column.type.python_type] for column in key)
        try:
            return TypeAdapter(tuple[kinds]).validate_json(base64.urlsafe_b64decode(f"{self.cursor}=="))  # type: ignore[valid-type]
        except ValueError:
            raise StationError("cursor: not the next_cursor of a page of this list") from None


async def _paging(
    cursor: Annotated[str | None, Query(max_length=1000, description="`next_cursor` of the page before")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = DEFAULT_LIMIT,
) -> Paging:
    return Paging(cursor, limit)


PagingDep = Annotated[Paging, Depends(_paging)]
