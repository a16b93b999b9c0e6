import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def save_image():
    def save(path, pixels):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.asarray(pixels)).save(path)
        return path

    return save
