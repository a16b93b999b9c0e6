"""A stored model as a `keras.Model`, which round-trips through a `.keras` file."""

from collections.abc import Sequence
from typing import Any

import keras
from etils import epath
from keras import ops

from ttn_keras.errors import InputError
from ttn_keras.models.frontend import Frontend
from ttn_keras.models.full.network import TaskNetwork
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.models.tsn import TaskSwitchingNetwork
from ttn_keras.models.weights import write_weights
from ttn_keras.tasks.tensors import Tensor

_FORMAT = 1
_NETWORKS: dict[str, type[keras.Layer]] = {"task": TaskSwitchingNetwork, "full": TaskNetwork}


@keras.saving.register_keras_serializable(package="ttn")
class PhotoModel(keras.Model):
    """From uint8 photos of any size to a task's values, as the SavedModel gives them.

    The frozen `frontend` is saved whole, so a file loads without the model hub.

    Example:
        model = PhotoModel.of(TaskModel.load(folder), "few_shot")
        values = model(photos)  # for a task on pairs, model([firsts, seconds])
    """

    def __init__(
        self, info: ModelInfo, method: str, frontend: keras.Model, theta_size: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.info, self.method, self.theta_size = info, method, theta_size
        self.task = info.spec.task(info.task)
        self.frontend = frontend
        self.network = _NETWORKS[info.spec.settings.space](info.spec)
        self.theta = self.add_weight((theta_size,), "zeros", name="theta")
        self.built = True

    @classmethod
    def of(cls, stored: TaskModel, method: str) -> "PhotoModel":
        if stored.constant is not None:
            raise InputError(f"{method} is a constant label, with no network for Keras to hold")
        steps = Frontend(stored.info.spec.settings, stored.task.view)
        photos = keras.Input((None, None, 3), dtype="uint8")
        frontend = keras.Model(photos, steps.store(steps.square(photos), stored.arrays["moments"]))
        frontend.trainable = False
        model = cls(stored.info, method, frontend, len(stored.arrays["theta"]))
        write_weights(model.network, stored.arrays)
        model.theta.assign(stored.arrays["theta"])
        return model

    @classmethod
    def load(cls, file: epath.Path) -> "PhotoModel":
        model = keras.saving.load_model(str(file), compile=False, safe_mode=True)
        if not isinstance(model, cls):
            raise InputError(f"{file}: a Keras model, but not one of ttn's")
        return model

    def call(self, photos: Tensor | Sequence[Tensor]) -> Tensor:
        return self.outputs_for(*keras.tree.flatten(photos))[self.task.name]

    def outputs_for(self, *photos: Tensor) -> dict[str, Tensor]:
        """The values under the task's name, and the confidence if it has been learnt."""
        if len(photos) != self.task.images:
            raise InputError(
                f"{self.task.name} takes {self.task.images} batches of photos, not {len(photos)}"
            )
        count, height, width, _ = ops.shape(photos[0])
        theta = ops.convert_to_tensor(self.theta)
        if isinstance(self.network, TaskSwitchingNetwork):  # it takes a θ for each example
            theta = ops.broadcast_to(theta, (count, self.theta_size))
        prediction = self.network.run(self.task, [self.frontend(x) for x in photos], theta)
        outputs = {self.task.name: self.task.present(prediction.raw, (height, width))}
        if self.info.has_confidence:
            outputs["confidence"] = prediction.confidence()
        return outputs

    def get_config(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "name": self.name,
            "trainable": self.trainable,
            "info": self.info.model_dump_json(),
            "method": self.method,
            "frontend": keras.saving.serialize_keras_object(self.frontend),
            "theta_size": self.theta_size,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "PhotoModel":
        config = dict(config)
        if (version := config.pop("format")) > _FORMAT:
            raise InputError(
                f"the Keras model's format {version} is newer than this release reads "
                f"({_FORMAT}); upgrade ttn"
            )
        info = ModelInfo.model_validate_json(config.pop("info"))
        frontend = keras.saving.deserialize_keras_object(config.pop("frontend"), custom_objects)
        return cls(info, frontend=frontend, **config)
