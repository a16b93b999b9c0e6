import pytest

from ttn_keras.data.rendered.buildings import RenderSettings, render_building


@pytest.fixture(scope="session")
def views():
    """Two views of each of ten points, with the renderer's exact labels."""
    return list(render_building(0, 0, RenderSettings(48, 64, points=10, views=2)))
