"""Every task, by name."""

from ttn_keras.tasks.depth import Distance, ZDepth
from ttn_keras.tasks.edges import OcclusionEdges, TextureEdges
from ttn_keras.tasks.normal import Normal
from ttn_keras.tasks.photos import Autoencoding, Colorization, Denoising
from ttn_keras.tasks.pose import FixatedPose, NonfixatedPose
from ttn_keras.tasks.reshading import Reshading
from ttn_keras.tasks.room_layout import RoomLayout
from ttn_keras.tasks.segmentation import Segmentation
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.vanishing_point import VanishingPoint

USUAL_TARGETS = ("normal", "depth_zbuffer", "room_layout", "fixated_pose")


def all_tasks(classes: int = 17) -> dict[str, Task]:
    """`classes` is the number of semantic classes, which belongs to the data."""
    tasks = (
        Autoencoding(),
        Denoising(),
        TextureEdges(),
        OcclusionEdges(),
        VanishingPoint(),
        Colorization(),
        Distance(),
        Reshading(),
        Segmentation(classes),
        NonfixatedPose(),
        Normal(),
        ZDepth(),
        RoomLayout(),
        FixatedPose(),
    )
    return {task.name: task for task in tasks}
