from datetime import datetime
from enum import Enum

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class Role(str, Enum):
    """Each may do all that those above it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"

    @property
    def rank(self) -> int:
        return list(Role).index(self)


class Account(Base):
    """Reviews hold its name, so it is never renamed or deleted."""

    __tablename__ = "accounts"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str | None]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)


class TokenKind(str, Enum):
    API = "api"
    LINK = "link"  # good only for signing in, once
    SESSION = "session"
    LINK_SESSION = "link_session"  # may set a password without knowing the old one


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[str] = owned_by("accounts.id", index=True)
    kind: Mapped[TokenKind]
    name: Mapped[str]
    role: Mapped[Role]  # the most that it allows; its account's role limits it too
    token_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]


class Attempt(Base):
    """A recent try at a password that has not proved right."""

    __tablename__ = "sign_in_attempts"

    id: Mapped[str] = mapped_column(primary_key=True)
    name_hash: Mapped[str]  # people type passwords into the wrong field
    address: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
