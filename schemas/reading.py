"""What a user can say about their files, where the files do not say it themselves."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from schemas.base import Settings

_UNITS = {"m|met(er|re)s?": 1, "cm|centimet(er|re)s?": 100, "mm|millimet(er|re)s?": 1000}


def units_per_metre(value: Any) -> float | None:
    """The number for a unit's name, such as 1000 for mm."""
    name = str(value).strip().lower()
    return next((count for names, count in _UNITS.items() if re.fullmatch(names, name)), None)


def _depth_unit(value: Any) -> float | None:
    if value is None:
        return None
    # 0.001 is the other convention, and 5.000 or 5,000 may be five or five thousand.
    if re.fullmatch(r"[1-9][0-9]*(\.[0-9]{1,2})?", str(value).strip()):
        return float(value)
    if count := units_per_metre(value):
        return count
    raise ValueError("expected m, cm, mm, or how many stored units make a metre, such as 5000")


class ReadSettings(Settings):
    # Of a plain folder's depth; held as stored units per metre.
    depth_unit: Annotated[Annotated[float, Field(le=1e9)] | None, BeforeValidator(_depth_unit)] = (
        None
    )
