"""Every task, by name. Listing them does not start TensorFlow."""

from collections.abc import Iterable

from schemas.tasks import TaskFacts
from ttn_keras.errors import InputError
from ttn_keras.tasks.boundaries import SemanticEdges
from ttn_keras.tasks.classification import ObjectClass, SceneClass
from ttn_keras.tasks.curvature import Curvature
from ttn_keras.tasks.depth import Distance, ZDepth
from ttn_keras.tasks.detection import ObjectDetection
from ttn_keras.tasks.edges import OcclusionEdges, TextureEdges
from ttn_keras.tasks.egomotion import Egomotion
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.jigsaw import Jigsaw
from ttn_keras.tasks.keypoints import Keypoints2d, Keypoints3d
from ttn_keras.tasks.normal import Normal
from ttn_keras.tasks.own import configured_task
from ttn_keras.tasks.pascal import HumanParts, Saliency
from ttn_keras.tasks.photos import Autoencoding, Colorization, Denoising, Inpainting
from ttn_keras.tasks.point_matching import PointMatching
from ttn_keras.tasks.pose import FixatedPose, NonfixatedPose
from ttn_keras.tasks.python import LOADED
from ttn_keras.tasks.random_projection import RandomProjection
from ttn_keras.tasks.regions import Regions2d, Regions25d
from ttn_keras.tasks.reshading import Reshading
from ttn_keras.tasks.room_layout import RoomLayout
from ttn_keras.tasks.segmentation import Segmentation
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.vanishing_point import VanishingPoint

USUAL_TARGETS = ("normal", "depth_zbuffer", "room_layout", "fixated_pose")

_USUAL_FACTS = TaskFacts()


def _taskonomy_tasks(facts: TaskFacts) -> tuple[Task, ...]:
    """In the order in which they are chosen as known. The TTNet paper names the first six."""
    return (
        Autoencoding(),
        Denoising(),
        TextureEdges(),
        OcclusionEdges(),
        VanishingPoint(),
        Colorization(),
        Distance(),
        Reshading(),
        Segmentation(facts.classes),
        NonfixatedPose(),
        Curvature(),
        Keypoints2d(),
        Keypoints3d(),
        Regions2d(),
        Regions25d(),
        ObjectClass(),
        SceneClass(),
        Inpainting(),
        Egomotion(),
        PointMatching(),
        Jigsaw(),
        RandomProjection(),
        Normal(),
        ZDepth(),
        RoomLayout(),
        FixatedPose(),
    )


TASKONOMY_TASKS = tuple(task.name for task in _taskonomy_tasks(_USUAL_FACTS))
KNOWN_SETS = {f"ttnet{size}": TASKONOMY_TASKS[:size] for size in (4, 6, 8, 10, 15, 18, 20)}


def expand_sets(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with each named set's tasks in its place."""
    return tuple(dict.fromkeys(task for name in names for task in KNOWN_SETS.get(name, [name])))


def all_tasks(facts: TaskFacts = _USUAL_FACTS) -> dict[str, Task]:
    """Ours, then the user's own. One written in Python is here only once it has been loaded."""
    own = (
        LOADED.get(name) if definition.python else configured_task(name, definition)
        for name, definition in facts.own.items()
    )
    further = ObjectDetection(facts.object_classes), SemanticEdges(), HumanParts(), Saliency()
    return {task.name: task for task in (*_taskonomy_tasks(facts), *further, *own) if task}


def task_named(name: str, facts: TaskFacts = _USUAL_FACTS) -> Task:
    if task := (all_tasks(facts) | {GENERATED.name: GENERATED}).get(name):
        return task
    raise InputError(f"the task {name} is written in Python; give the --config that defines it")
