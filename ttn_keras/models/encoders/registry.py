"""Every encoder, by name."""

from collections.abc import Callable

from schemas.config import ModelSettings
from ttn_keras.models.encoders.dinov2 import Dinov2Encoder
from ttn_keras.models.encoders.encoder import Encoder
from ttn_keras.models.encoders.photo import PhotoEncoder
from ttn_keras.models.encoders.small import SmallEncoder

_ENCODERS: dict[str, Callable[[ModelSettings], Encoder]] = {
    "small": SmallEncoder,
    "dinov2": Dinov2Encoder,
    "photo": PhotoEncoder,
}


def make_encoder(settings: ModelSettings) -> Encoder:
    return _ENCODERS[settings.shared_encoder](settings)
