import re
from pathlib import Path

LOCK = Path(__file__).parents[1] / "uv.lock"


def test_the_lock_names_only_the_public_package_hosts():
    hosts = set(re.findall(r'\w+://[^/"]*', LOCK.read_text()))
    assert hosts == {"https://pypi.org", "https://files.pythonhosted.org"}
