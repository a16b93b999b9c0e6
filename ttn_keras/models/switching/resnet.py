"""keras-hub's ResNet, cut in two where its frozen stages end."""

import keras
from keras import ops

from schemas.tsn import ResNetSettings, SwitchingSettings
from ttn_keras.errors import InputError
from ttn_keras.models.blocks import Pointwise
from ttn_keras.models.encoders.encoder import Stored
from ttn_keras.models.weights import Weights, read_weights, write_weights
from ttn_keras.tasks.tensors import Tensor


def _backbone(settings: ResNetSettings) -> tuple[keras.Model, list[Tensor]]:
    """The model, and its image followed by its taps."""
    import keras_hub  # slow to import

    stages = len(settings.widths)
    backbone = keras_hub.models.ResNetBackbone(
        input_conv_filters=[settings.widths[0]],
        input_conv_kernel_sizes=[7],
        stackwise_num_filters=list(settings.widths),
        stackwise_num_blocks=[settings.blocks] * stages,
        stackwise_num_strides=[1] + [2] * (stages - 1),
        block_type="basic_block",
    )
    for layer in backbone.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.synchronized = True  # or the result would depend on the replica count
    stem = backbone.get_layer("conv1_relu").output
    return backbone, [backbone.input, stem, *backbone.pyramid_outputs.values()]


def first_weights(settings: ResNetSettings) -> Weights:
    import keras_hub

    own = read_weights(_backbone(settings)[0])
    if not settings.weights:
        return own
    problem = f"tsn.network.encoder.weights: {settings.weights}"
    try:
        loaded = read_weights(keras_hub.models.Backbone.from_preset(settings.weights))
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{problem} cannot be loaded ({type(error).__name__}); without the model hub, "
            "download timm/resnet18.a1_in1k elsewhere and give its folder"
        ) from error
    if {n: w.shape for n, w in loaded.items()} != {n: w.shape for n, w in own.items()}:
        raise InputError(f"{problem} is not a ResNet with the encoder's widths and blocks")
    return loaded


def _normalised(image: Tensor) -> Tensor:
    pixels = ops.cast(image, "float32")
    return keras.applications.imagenet_utils.preprocess_input(pixels, mode="torch")


def _stored_levels(settings: ResNetSettings, taps_read: int) -> range:
    """The frozen levels that later stages or the decoder read. Level 0 is the image."""
    last = settings.frozen_taps
    return range(min(last, settings.taps - taps_read + 1), last + 1)


def blank_input(settings: SwitchingSettings) -> Stored:
    """What `FrozenStages` would store, at the smallest size."""
    widths = 3, settings.encoder.widths[0], *settings.encoder.widths
    return {
        f"level{level}": ops.zeros((1, side, side, widths[level]))
        for level in _stored_levels(settings.encoder, settings.taps_read)
        for side in [2 ** (settings.encoder.taps + 1 - level)]
    }


class FrozenStages:
    """The fixed way from a photo to the network's input, shared by training and serving."""

    def __init__(self, settings: ResNetSettings, taps_read: int, weights: Weights) -> None:
        self._size, self._stages = settings.image_size, None
        stored = {f"level{level}": level for level in _stored_levels(settings, taps_read)}
        if settings.frozen_taps:
            levels = _backbone(settings)[1]
            outputs = {name: levels[level] for name, level in stored.items()}
            self._stages = keras.Model(levels[0], outputs)
            write_weights(self._stages, weights)

    def square(self, photos: Tensor) -> Tensor:
        """uint8 [batch, height, width, 3] of any size, at the encoder's size."""
        resized = ops.image.resize(ops.cast(photos, "float32"), (self._size,) * 2, antialias=True)
        return ops.cast(ops.round(resized), "uint8")

    def store(self, squares: Tensor) -> Stored:
        if not self._stages:
            return {"level0": squares}
        taps = self._stages(_normalised(squares))
        return {name: ops.cast(tap, "float16") for name, tap in taps.items()}


class TrainedStages(keras.layers.Layer):
    """The rest of the encoder, which is never told the task. Returns taps, coarsest first."""

    def __init__(self, name: str, settings: SwitchingSettings) -> None:
        super().__init__(name=name)
        self._frozen, self._taps_read = settings.encoder.frozen_taps, settings.taps_read
        self.stages, frozen = None, settings.encoder.frozen_taps
        if frozen < settings.encoder.taps:
            levels = _backbone(settings.encoder)[1]
            outputs = {f"level{n}": tap for n, tap in enumerate(levels) if n > frozen}
            self.stages = keras.Model(levels[frozen], outputs, name="stages")
        self._coarsest = settings.encoder.taps
        self.narrowings = [
            Pointwise(width, name=f"narrowing{index}")
            for index, width in enumerate(settings.narrowed_taps)
        ]

    def call(self, stored: Stored, training: bool = False) -> list[Tensor]:
        levels = {name: ops.cast(level, self.compute_dtype) for name, level in stored.items()}
        if self.stages:
            last = self._frozen
            start = levels[f"level{last}"] if last else _normalised(levels["level0"])
            levels |= self.stages(start, training=training)
        taps = [levels[f"level{self._coarsest - index}"] for index in range(self._taps_read)]
        if not self.narrowings:
            return taps
        return [narrow(tap) for narrow, tap in zip(self.narrowings, taps, strict=True)]
