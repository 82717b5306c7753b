"""Settings of the library. Each is read from the environment as FIXBASE_<NAME>."""

from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fixbase.kb.exceptions import InputError

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_MODEL_REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"  # confidence is calibrated on this one
NO_MODEL = "none"


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FIXBASE_", env_ignore_empty=True, extra="ignore", hide_input_in_errors=True
    )

    @classmethod
    def load(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            name = f"FIXBASE_{str(first['loc'][0]).upper()}" if first["loc"] else "A setting"
            raise InputError(f"{name} is not valid: {first['msg']}. Correct or unset it.") from error


class Settings(EnvironmentSettings):
    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("fixbase"))
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("fixbase"))
    database_url: SecretStr | None = None
    model: str | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    gap_days: int = Field(90, ge=0, le=36500)
    run_days: int = Field(90, ge=0, le=36500)
