"""What the demo's data will hold, so that a run can be checked before it is rendered."""

from schemas.config import DemoSettings
from ttn_keras.data.sources.source import Outline
from ttn_keras.data.sources.splits import split_buildings


class DemoOutline(Outline):
    rendered = True

    def __init__(self, settings: DemoSettings) -> None:
        self._buildings = split_buildings([str(n) for n in range(settings.buildings)], None)
        self._views = settings.points * settings.views

    def size(self, split: str) -> int:
        return len(self._buildings[split]) * self._views

    def labelled(self, split: str, field: str) -> int:
        return self.size(split)
