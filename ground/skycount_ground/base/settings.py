"""The station's settings. Each can be given as a SKYCOUNT_ variable."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from skycount_core.errors import SkycountError
from skycount_core.model_file import DEFAULT_VERIFIER

USUAL_LINK_PORT = 50051


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SKYCOUNT_", env_ignore_empty=True, extra="forbid", frozen=True)

    data_dir: Path = Field(default_factory=lambda: Path.home() / ".skycount")
    database_url: str | None = Field(None, repr=False)  # SQLite in `data_dir` unless given
    pictures_url: str | None = None  # a folder or s3://bucket/prefix; `data_dir`/pictures unless given
    redis_url: str | None = Field(None, repr=False)  # with it, workers verify and associate, and `serve` does not

    host: str = "127.0.0.1"  # of the console and REST
    port: int = Field(8000, ge=0, le=65535)  # 0 takes any free port
    link_host: str | None = None  # where aircraft connect; `host` unless given
    link_port: int | None = Field(None, ge=0, le=65535)  # unless given, the usual one, or any if that is taken
    link_address: str | None = None  # the HOST:PORT that aircraft are told, if not where the station listens
    tls_certificate: Path | None = None  # for the console and REST off loopback; self-signed unless given
    tls_key: Path | None = None

    model: str = DEFAULT_VERIFIER
    runtime: str | None = None
    lease_s: float = Field(60, gt=0)  # how long the work of a process that died stays claimed

    tile_url: str | None = None  # a base map for the console

    @property
    def link_interface(self) -> str:
        return self.link_host or self.host


def load_settings(**given: Any) -> Settings:
    """Settings from the variables, overridden by whatever is given and is not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SkycountError(f"SKYCOUNT_{str(fault['loc'][0]).upper()}: {fault['msg']}") from None
