"""Passwords, and the limit on guessing them."""

import math
import secrets
import unicodedata
from datetime import timedelta

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from sqlalchemy import delete, select

from skycount_ground.base.accounts.service import find_account, folded
from skycount_ground.base.accounts.tables import Account, Attempt
from skycount_ground.base.errors import StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import lock
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tokens import token_hash

MIN_LENGTH, MAX_LENGTH = 10, 200
ATTEMPTS_PER_NAME, ATTEMPTS_PER_ADDRESS = 5, 20
ATTEMPT_MEMORY = timedelta(minutes=5)


class TooManyAttemptsError(StationError):
    status = 429

    def __init__(self, wait_s: int) -> None:
        super().__init__(f"too many wrong passwords; try again in {wait_s} s")
        self.headers = {"Retry-After": str(wait_s)}


def hash_password(password: str) -> str:
    """With the least costs that OWASP's password storage guide allows."""
    hasher = Argon2id(salt=secrets.token_bytes(16), length=32, iterations=2, lanes=1, memory_cost=19 * 1024)
    return hasher.derive_phc_encoded(_as_bytes(password))


def check_password(station: Station, name: str, password: str, address: str) -> Account | None:
    """The account, if the password is its own. The attempt is counted first, so that parallel ones gain nothing."""
    name_hash = token_hash(folded(name))
    with station.write() as session:
        lock(session, "attempts")
        session.execute(delete(Attempt).where(Attempt.created_at < now() - ATTEMPT_MEMORY))
        limits = (Attempt.name_hash == name_hash, ATTEMPTS_PER_NAME), (Attempt.address == address, ATTEMPTS_PER_ADDRESS)
        for alike, limit in limits:
            times = session.scalars(select(Attempt.created_at).where(alike).order_by(Attempt.created_at)).all()
            if len(times) >= limit:
                raise TooManyAttemptsError(math.ceil((times[0] + ATTEMPT_MEMORY - now()).total_seconds()))
        session.add(Attempt(id=random_id(), name_hash=name_hash, address=address))
        account = find_account(session, name)
    if account is None or account.disabled or account.password_hash is None:
        hash_password(password)  # takes as long as a wrong password, so that the time tells no names
        return None
    try:
        Argon2id.verify_phc_encoded(_as_bytes(password), account.password_hash)
    except InvalidKey:
        return None
    with station.write() as session:
        session.execute(delete(Attempt).where(Attempt.name_hash == name_hash, Attempt.address == address))
    return account


def _as_bytes(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode()  # keyboards differ in how they write accents
