"""One shot of a scene: its photo and its exact labels."""

from typing import NamedTuple

import numpy as np

from ttn_keras.data.rendered.cameras import Shot
from ttn_keras.data.rendered.lighting import illuminate
from ttn_keras.data.rendered.scene import Scene, Surface, dot, transform, unit
from ttn_keras.data.rendered.sensor import develop

# Extra samples in a pixel, as (right, down). Each lies towards one of its four neighbours.
_SUBPIXELS = ((0.38, 0.13), (-0.13, 0.38), (-0.38, -0.13), (0.13, -0.38))


class Images(NamedTuple):
    rgb: np.ndarray
    depth: np.ndarray
    normal: np.ndarray
    classes: np.ndarray
    things: np.ndarray


def render_shot(scene: Scene, shot: Shot, rng: np.random.Generator) -> Images:
    camera = shot.camera
    size = (camera.height, camera.width)
    to_room = shot.image_to_room.astype(np.float32)
    # These rays have z = 1 in the camera, so the distance along one is the z-depth.
    rays = transform(to_room, camera.rays().reshape(-1, 3).T.copy())
    surface = scene.trace(shot.location.astype(np.float32)[:, None], rays)

    sight = unit(rays)
    slant = np.sqrt(np.maximum(-dot(sight, surface.normal), 0.02))
    albedo = scene.albedo(surface, footprint=surface.distance / (camera.fx * slant))
    light = illuminate(scene, surface, sight, size, rng)
    radiance = albedo * light.diffuse + light.specular
    radiance = _smooth_edges(scene, shot, rays, surface, radiance, light.diffuse)
    return Images(
        rgb=develop(radiance.reshape(3, *size), rng),
        depth=surface.distance.reshape(size),
        normal=np.stack(list(transform(to_room.T, surface.normal)), axis=-1).reshape(*size, 3),
        classes=scene.labels[surface.part].reshape(size),
        things=scene.things[surface.part].reshape(size),
    )


def _smooth_edges(
    scene: Scene,
    shot: Shot,
    rays: np.ndarray,
    surface: Surface,
    radiance: np.ndarray,
    light: np.ndarray,
) -> np.ndarray:
    """Anti-aliases: where a pixel's neighbour shows another surface, samples between the two.

    A sample is not shaded. It borrows the colour of whichever of the two pixels shows its surface.
    """
    camera = shot.camera
    sides = scene.side_of[surface.triangle]
    pixel_steps = shot.image_to_room[:, :2] / (camera.fx, camera.fy)
    grid = np.arange(len(sides)).reshape(camera.height, camera.width)
    padded = np.pad(grid, 1, mode="edge")
    result = radiance.copy()
    for offset in _SUBPIXELS:
        column, row = (1 + round(2 * part) for part in offset)
        neighbours = padded[row : row + camera.height, column : column + camera.width].ravel()
        pixels = np.flatnonzero(sides != sides[neighbours])
        shift = (pixel_steps @ offset).astype(np.float32)[:, None]
        triangles, _ = scene.first_hit(shot.location[:, None], rays.take(pixels, axis=1) + shift)
        differs = scene.side_of[triangles] != sides[pixels]
        pixels, triangles = pixels[differs], triangles[differs]
        colour = np.where(
            scene.side_of[triangles] == sides[neighbours[pixels]],
            radiance[:, neighbours[pixels]],
            scene.mean_albedo[:, scene.part_of[triangles]] * light[:, pixels],
        )
        result[:, pixels] += (colour - radiance[:, pixels]) / len(_SUBPIXELS)
    return result
