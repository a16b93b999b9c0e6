import pytest

from tests.data.taskonomy.downloads import BUILDINGS, CONTENTS, write_view


@pytest.fixture
def root(tmp_path):
    """Three buildings, each with one view in every domain."""
    for building in BUILDINGS:
        write_view(tmp_path, building, domains=CONTENTS)
    return tmp_path
