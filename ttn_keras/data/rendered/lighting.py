"""The light that falls on each pixel's surface: direct, bounced and reflected.

A pixel casts one ray of each kind. Neighbours in a small repeating tile cast different ones, and a
blur of the tile's size that stops at edges then gives every pixel the average of them all.
"""

import functools
from typing import NamedTuple

import numpy as np

from ttn_keras.data.rendered.scene import CLEARANCE, Scene, Surface, dot, transform, unit

_TILE = 5
# Surfaces nearer than this to each other, in metres, shade each other from bounced light.
_OCCLUSION_REACH = 0.9
_MOST_LIGHTS = 6
_CREASE_WEIGHT, _STEP_WEIGHT = np.float32(0.15), np.float32(0.03)


class Illumination(NamedTuple):
    diffuse: np.ndarray  # [3, N], to be multiplied by the albedo
    specular: np.ndarray  # [3, N], to be added


class _Lights(NamedTuple):
    locations: np.ndarray  # [lights, 3]
    powers: np.ndarray  # [lights, 3]
    radii: np.ndarray


def _strongest_lights(scene: Scene) -> _Lights:
    lights = sorted(scene.lights, key=lambda light: -light.power[1])[:_MOST_LIGHTS]
    return _Lights(*(np.array(column, np.float32) for column in zip(*lights, strict=True)))


@functools.lru_cache(maxsize=4)
def _tile_samples(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel a unit vector and a fraction, both spread evenly over every tile."""
    rows, columns = np.mgrid[:height, :width].reshape(2, -1) % _TILE
    count = _TILE**2
    index = (rows * _TILE + columns) * 7 % count
    z, angle = 1 - 2 * (index + 0.5) / count, index * np.pi * (3 - np.sqrt(5))
    vectors = np.stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])
    return vectors.astype(np.float32), ((index * 11 % count + 0.5) / count).astype(np.float32)


def _blur_within_surfaces(values: np.ndarray, surface: Surface, width: int) -> np.ndarray:
    """Averages [C, N] values over a tile, among pixels that lie on nearly the same plane."""
    normal, position = surface.normal, surface.position
    tolerance = 0.015 * surface.distance
    total = np.concatenate([values, np.ones_like(values[:1])])
    for stride in (1, width):
        source, total = total, (1 + _CREASE_WEIGHT + _STEP_WEIGHT) * total
        for step in range(stride, stride * (_TILE // 2) + 1, stride):
            a, b = np.s_[..., :-step], np.s_[..., step:]
            gap = np.abs(dot(position[a] - position[b], normal[a]))
            # A sliver has too few pixels of its own, so other planes nearby count a little.
            is_parallel = dot(normal[a], normal[b]) > 0.75
            weight = (is_parallel + _CREASE_WEIGHT) * (gap < tolerance[a]) + _STEP_WEIGHT
            if stride == 1:
                for column in range(max(width - step, 0), width):  # their partners are a row down
                    weight[column::width] = 0
            total[a] += weight * source[b]
            total[b] += weight * source[a]
    return total[:-1] / total[-1]


def _direct(
    scene: Scene,
    lights: _Lights,
    surface: Surface,
    mirrored: np.ndarray,
    samples: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unshadowed diffuse light and highlights, and whether one light, drawn by share, is seen."""
    locations, powers, radii = lights
    offsets = locations.T[:, :, None] - surface.position[:, None]
    squared = dot(offsets, offsets)
    inverse = 1 / np.sqrt(squared + 1e-9)
    strength = np.maximum(dot(offsets, surface.normal) * inverse, 0) / (squared + 0.6)
    highlight = np.maximum(dot(offsets, mirrored) * inverse, 0.1)
    for _ in range(5):
        highlight *= highlight

    diffuse, highlights = transform(powers.T, strength), transform(powers.T, strength * highlight)

    jitter, fraction = samples
    threshold, running = fraction * diffuse[1], np.zeros_like(fraction)
    drawn = np.zeros(len(fraction), np.intp)
    for power, share in zip(powers[:-1, 1], strength, strict=False):
        running += power * share
        drawn += running < threshold
    start = surface.position + CLEARANCE * surface.normal
    radius = radii[drawn]
    ray = locations.T.take(drawn, axis=1) + 0.7 * radius * jitter - start
    reach = np.maximum(1 - radius / np.sqrt(dot(ray, ray)), 1e-4)
    return diffuse, highlights, scene.is_clear(start, ray, reach)


def _incoming(scene: Scene, lights: _Lights, starts: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The light that arrives from whatever each unit ray hits, estimated without further rays."""
    triangle, distance = scene.first_hit(starts, rays)
    part, hits = scene.part_of[triangle], starts + rays * distance
    offsets = lights.locations.T[:, :, None] - hits[:, None]
    # The constant stands for later bounces, which spread light evenly through the room.
    falling = transform(lights.powers.T, 1 / (dot(offsets, offsets) + 1) + 0.04)
    # Things low down are more often in shadow, and so are things close together.
    falling *= (0.6 + 0.2 * np.minimum(hits[2], 2)) * np.minimum(
        0.06 + distance / _OCCLUSION_REACH, 1
    )
    # With a single bounce, the full colour of a surface would tint its neighbours too strongly.
    albedo = (0.2 + 0.6 * scene.mean_albedo).take(part, axis=1)
    return albedo * (falling + 0.25 * np.minimum(scene.glow, 3).take(part))


def illuminate(
    scene: Scene,
    surface: Surface,
    sight: np.ndarray,
    size: tuple[int, int],
    rng: np.random.Generator,
) -> Illumination:
    """Lights the surfaces of a whole image of `size` (height, width), seen along unit `sight`."""
    lights, samples = _strongest_lights(scene), _tile_samples(*size)
    normal, start = surface.normal, surface.position + CLEARANCE * surface.normal
    facing = -dot(sight, normal)
    mirrored = sight + 2 * facing * normal
    direct, highlights, is_lit = _direct(scene, lights, surface, mirrored, samples)

    # A normal plus a random unit vector is a cosine-weighted direction.
    bounced = _incoming(scene, lights, start, unit(1.01 * normal + samples[0]))
    gloss = scene.gloss[surface.part]
    shiny = np.flatnonzero(gloss > 0.28)
    reflected = np.zeros_like(bounced)
    rays = unit(mirrored + 0.07 * samples[0]).take(shiny, axis=1)
    reflected[:, shiny] = _incoming(scene, lights, start.take(shiny, axis=1), rays)

    noisy = np.concatenate([is_lit[None].astype(np.float32), bounced, reflected])
    smooth = _blur_within_surfaces(noisy, surface, size[1])
    lit, bounced, reflected = smooth[0], smooth[1:4], smooth[4:]
    diffuse = (
        direct * (0.06 + 0.94 * lit) + rng.uniform(0.5, 1.5) * bounced + scene.glow[surface.part]
    )
    fresnel = 0.13 + 1.3 * (1 - facing) ** 3
    return Illumination(diffuse, gloss * (1.2 * highlights * lit + fresnel * reflected))
