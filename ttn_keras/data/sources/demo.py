"""What the demo's data will hold, so that a run can be checked before it is rendered."""

from schemas.config import DemoSettings
from ttn_keras.data.sources.source import Outline
from ttn_keras.data.sources.taskonomy import FIELDS
from ttn_keras.data.sources.taskonomy.splitting import hold_out

_NOT_WRITTEN = {"keypoints2d", "segment_unsup2d"}  # their tasks compute them from the photo


class DemoOutline(Outline):
    """Its counts are exact, except that a few views will have no non-fixated partner."""

    rendered = True

    def __init__(self, settings: DemoSettings) -> None:
        self._buildings = hold_out(range(settings.buildings))
        self._views = settings.points * settings.views
        self._fields = FIELDS - _NOT_WRITTEN - ({"egomotion"} if settings.views < 3 else set())

    def size(self, split: str) -> int:
        return len(self._buildings[split]) * self._views

    def labelled(self, split: str, field: str) -> int:
        return self.size(split) if field in self._fields else 0

    def why_missing(self, field: str) -> str:
        if field == "egomotion":
            return "it needs demo.views of at least 3"
        return f"the renderer does not label {field}"
