import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes, exactly as given, to votes.csv."""

    def save(content):
        path = tmp_path / "votes.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
