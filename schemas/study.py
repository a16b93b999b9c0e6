"""The settings of `ttn study`."""

from typing import Any

from pydantic import PositiveInt

from schemas.base import Settings


class StudySettings(Settings):
    seeds: PositiveInt = 2


STUDY_PRESETS: dict[str, dict[str, Any]] = {"smoke": {}, "demo": {}, "paper": {}}
