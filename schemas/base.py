"""What every group of settings shares."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _split_names(value: Any) -> Any:
    if isinstance(value, str):
        value = re.split(r"[,;\s]+", value)
    if isinstance(value, list | tuple):
        return tuple(dict.fromkeys(str(name).strip().lower() for name in value if name))
    return value


TYPED_AS_A_LIST = BeforeValidator(_split_names)
Names = Annotated[tuple[str, ...], TYPED_AS_A_LIST, Field(min_length=1)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @property
    def folders(self) -> list[str]:
        """What it names that may be a local folder, whose contents then count as settings."""
        return []
