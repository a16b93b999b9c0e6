import itertools
import time

import pytest

from pipeline.capacity import Machine, estimate, format_needs, require_room
from pipeline.planning import make_plan
from pipeline.running import dry_run, run
from pipeline.settings import load_config
from ttn_keras.errors import InputError
from ttn_keras.training.costs import total

GB = 1e9
VAST = Machine(free_disk=1e18, memory=1e15, has_gpu=False)
DENSE = "autoencoding,denoising"


@pytest.fixture
def configure(tmp_path):
    def config(preset, *assignments, **flags):
        flags |= {"preset": preset, "out": str(tmp_path / "out")}
        return load_config(flags, None, assignments)

    return config


def test_the_papers_bank_follows_from_its_networks_sizes(configure):
    encoder = 23_508_032 + 3 * 3 * 2048 * 8 + 16
    widths = [8, 1024, 1024, 512, 256, 256, 128, 128, 64, 64, 32, 32, 16, 32, 16]
    decoder = sum((9 * a + 2) * b for a, b in itertools.pairwise(widths))
    head = (9 * 16 + 1) * 4
    two = estimate(make_plan(configure("paper", known=DENSE)))["bank"]
    assert two.disk == 2 * 5001 * 4 * (encoder + decoder + head)
    assert estimate(make_plan(configure("paper", known="ttnet20")))["bank"].disk > 9e12


@pytest.mark.parametrize("space", ["task", "full"])
def test_a_dry_run_lists_the_stages_and_writes_nothing(configure, tmp_path, space):
    lines = dry_run(configure("smoke", f"model.space={space}")).splitlines()
    assert f"The {space} space" in lines[0]
    assert {"encode", "bank", "ttnet", "total"} <= {line.split()[0] for line in lines}
    assert lines[-1] == "It would start."
    assert not list(tmp_path.iterdir())


def test_a_dry_run_still_reports_on_a_run_that_cannot_fit(configure):
    text = format_needs(make_plan(configure("paper")), VAST._replace(free_disk=100 * GB))
    assert "TB" in text and "It would be refused" in text


def test_a_run_too_large_for_any_disk_is_refused_before_it_writes(configure, tmp_path):
    with pytest.raises(InputError, match=r"needs .* [PE]B of disk.* free .*lower bank\.members"):
        run(configure("paper", "bank.members=100000000"))
    assert not list(tmp_path.iterdir())


def test_what_the_cache_holds_counts_as_room(configure, tmp_path):
    plan = make_plan(configure("smoke", "model.space=full", "bank.members=1000"))
    need = total(estimate(plan).values()).disk
    require_room(plan, VAST._replace(free_disk=need))
    with pytest.raises(InputError, match="of disk, most for bank"):
        require_room(plan, VAST._replace(free_disk=need / 2))
    (stage := tmp_path / "out/cache/fit_members-0").mkdir(parents=True)
    with (stage / "members.rows").open("wb") as file:
        file.truncate(round(need / 2))
    require_room(plan, VAST._replace(free_disk=need / 2))


def test_too_little_memory_names_the_batch_to_lower(configure):
    small = VAST._replace(memory=8 * GB)
    plan = make_plan(configure("paper", "bank.batch_size=512", known=DENSE))
    with pytest.raises(
        InputError, match=r"memory for bank, but there is 8\.0 GB.*bank\.batch_size"
    ):
        require_room(plan, small)
    require_room(plan, small._replace(has_gpu=True))


def test_a_run_that_might_fit_the_memory_is_only_warned(configure, capsys):
    require_room(make_plan(configure("smoke")), VAST._replace(memory=1 * GB))
    assert "may need" in capsys.readouterr().err


def test_the_check_is_quick(configure):
    plan = make_plan(configure("demo"))
    start = time.process_time()
    require_room(plan, Machine.here(plan.cache))
    assert time.process_time() - start < 0.5


def test_the_estimate_for_nyuv2_is_near_what_it_took(configure, shared_data):
    known = "autoencoding,denoising,edge_texture,colorization"
    plan = make_plan(configure("laptop", data=str(shared_data / "nyuv2"), known=known))
    whole = total(estimate(plan).values())
    assert whole.disk < 5.5 * GB < 1.3 * (whole.disk + whole.guessed_disk)
    assert whole.seconds == pytest.approx(15 * 60, rel=0.5)


def test_the_full_space_cannot_be_carried(configure, tmp_path):
    with pytest.raises(InputError, match="--carry-from: the full space has no shared trunk"):
        run(configure("smoke", "model.space=full", carry_from=str(tmp_path / "old")))
