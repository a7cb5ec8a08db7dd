"""Bearer tokens, of people and of aircraft. The database holds only their hashes."""

import hashlib
import secrets


def new_token() -> str:
    return secrets.token_hex(20)


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
