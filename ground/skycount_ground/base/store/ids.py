"""Ids are hex digits that begin with their parent's id: survey, then frame, then window or sighting.

So a repeated message names the same rows, a survey moves to another database as it is, and the rows of
one survey sort alike in every station.
"""

import hashlib
import secrets

ROOT_DIGITS = 12
CHILD_DIGITS = 12


def random_id() -> str:
    return secrets.token_hex(ROOT_DIGITS // 2)


def derived_id(parent_id: str, *parts: object) -> str:
    """The id of the parent's child that `parts` identify. With an empty parent, an id for a survey or a model."""
    name = "\0".join(map(str, parts)).encode()
    return parent_id + hashlib.blake2b(name, digest_size=CHILD_DIGITS // 2).hexdigest()
