from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base


class Identity(Base):
    """One row: how aircraft find and recognise the station. All its processes share it."""

    __tablename__ = "identity"

    id: Mapped[str] = mapped_column(primary_key=True)
    certificate_pem: Mapped[str]
    key_pem: Mapped[str]
    address: Mapped[str | None]  # HOST:PORT, as `serve` last announced it
