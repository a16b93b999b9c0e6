"""Installs ttn as a user does, without our lock, and runs it away from the checkout.

It needs uv and a package index. CI runs the wheel's test.
"""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.runs import read_results, row

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]
PACKAGES = "components", "pipeline", "schemas", "ttn_keras"
USUAL_CACHES = "home/.cache/", "home/.keras/keras.json"


def call(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments, cwd):
    call(os.environ.get("UV", "uv"), *arguments, cwd=cwd)  # `uv run` sets UV


def files_under(folder):
    """Each file's size and time, apart from Python's bytecode."""
    return {
        path: (path.lstat().st_size, path.lstat().st_mtime_ns)
        for path in folder.rglob("*")
        if "__pycache__" not in path.parts and not path.is_dir()
    }


def install_and_run(requirement, root):
    environment, out = root / "environment", root / "out"
    uv("venv", "--python", sys.executable, environment, cwd=root)
    uv("pip", "install", "--python", environment, requirement, cwd=root)
    installed = files_under(environment)
    home, temporary, working = (root / name for name in ("home", "temporary", "working"))
    for folder in (home, temporary, working):
        folder.mkdir()

    bare = {"HOME": str(home), "TMPDIR": str(temporary), "PATH": os.defpath}
    command = environment / "bin" / "ttn", "pipeline", "run", "--preset", "smoke", "--out", out
    assert "mean_label" in call(*command, cwd=working, env=bare)

    assert row(read_results(out), "normal", "ttnet")["examples"] > 0
    assert list(out.glob("serving/*/1/saved_model.pb"))
    assert "mean_label" in (out / "report.html").read_text()
    assert files_under(environment) == installed
    left = [*files_under(home), *temporary.iterdir(), *working.iterdir()]
    names = [str(path.relative_to(root)) for path in left if path.name != "__pycache__"]
    assert [name for name in names if not name.startswith(USUAL_CACHES)] == []


def test_the_wheel_holds_every_file_and_runs_the_smoke_preset(tmp_path):
    uv("build", "--wheel", "--python", sys.executable, "-o", tmp_path, CHECKOUT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {CHECKOUT / name for name in archive.namelist() if ".dist-info/" not in name}
        assert any(name.endswith("/LICENSE") for name in archive.namelist())
    assert packed == {path for name in PACKAGES for path in files_under(CHECKOUT / name)}
    install_and_run(wheel, tmp_path)


def test_the_last_commit_installs_by_its_git_url_and_runs_the_smoke_preset(tmp_path):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    install_and_run(f"git+{CHECKOUT.as_uri()}", tmp_path)
