"""Large tables as arrays."""

import numpy as np
from sqlalchemy import Select
from sqlalchemy.orm import Session

ROWS_PER_STEP = 500  # Python's objects take many times an array's room, and few at a time stay in the CPU's cache


def read_columns(session: Session, query: Select, *types: type | str) -> list[np.ndarray]:
    """In the order of the first. Values are the driver's own, so columns must be plain text, numbers or flags."""
    parts = [[np.empty(0, kind)] for kind in types]
    with session.connection().execute(query) as result:
        while rows := result.cursor.fetchmany(ROWS_PER_STEP):
            for part, values, kind in zip(parts, zip(*rows, strict=True), types, strict=True):
                part.append(np.array(values, kind))
    columns = [np.concatenate(part) for part in parts]
    order = np.argsort(columns[0])
    return [column[order] for column in columns]
