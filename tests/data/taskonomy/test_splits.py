import zipfile

import pytest

from tests.data.taskonomy.downloads import all_ids, notes, open_source, write_view
from ttn_keras.data.sources.taskonomy import FIELDS
from ttn_keras.errors import InputError

HEADER = "id,train,val,test"
TINY = f"{HEADER}\ralpha,0,0,1\rwoodbine,1,0,0\rbeta,1,0,0\rgamma,0,1,0"
AS_IN_TINY = {"train": {"beta"}, "val": {"gamma"}, "test": {"alpha"}}
SUBSETS = {
    "debug": f"{HEADER}\nalpha,1,1,1\n",
    "tiny": TINY,
    "full": f"{HEADER}\ralpha,1,0,0\rbeta,0,1,0\rgamma,0,0,1\rdelta,1,0,0\rmore,1,0,0",
}


def groups(source, key=lambda building, point: building):
    return {
        split: {key(*id_.split("/")[:2]) for id_ in ids} for split, ids in source.splits.items()
    }


def write_table(root, text, subset="tiny"):
    (root / f"train_val_test_{subset}.csv").write_bytes(text.encode())


def write_rooms(root, building, rooms, **options):
    """Eight points of two views."""
    for point in range(8):
        for view in (0, 1):
            info = {"room": f"r{point % rooms}", "nonfixated_points_in_view": list(range(8))}
            write_view(root, building, point, view, **info, **options)


@pytest.mark.parametrize(
    "table",
    [
        TINY,
        "\ufeffMy split\r\nID;Test;Val;Train\r\nAlpha;1;0;0\r\n\r\nbeta;;;1.0\r\n"
        "gamma;0,00;1E+00;FALSE\r\nwoodbine;0;0;1\r\nunlisted;0;0;0",
    ],
    ids=["as released", "saved by a spreadsheet"],
)
def test_the_split_file_is_followed_and_every_mismatch_is_named(root, table):
    write_view(root, "unlisted")
    write_table(root, table)
    source = open_source(root)
    assert groups(source) == AS_IN_TINY
    assert source.names_its_test_split
    assert "not in the folder (1): woodbine" in notes(source)
    assert "left out (1): unlisted" in notes(source)


@pytest.mark.parametrize("where", ["root", "folder", "zip"])
def test_the_smallest_subset_that_covers_the_buildings_is_followed(root, where):
    folder = "" if where == "root" else "splits_taskonomy/"
    with zipfile.ZipFile(root / "splits_taskonomy.zip", "w") as archive:
        for subset, text in SUBSETS.items():
            archive.writestr(f"{folder}train_val_test_{subset}.csv", text)
            archive.writestr(f"__MACOSX/{folder}._train_val_test_{subset}.csv", b"\0\5\x16\7")
        if where != "zip":
            archive.extractall(root)
    if where == "root":
        (root / "splits_taskonomy.zip").unlink()
    assert groups(source := open_source(root)) == AS_IN_TINY
    assert "tiny.csv is followed" in notes(source)
    write_view(root, "delta")
    assert groups(open_source(root))["train"] == {"alpha", "delta"}


def test_equal_files_that_disagree_are_refused(root):
    write_table(root, TINY)
    write_table(root, TINY.replace("alpha,0,0,1", "alpha,1,0,0"), "tiny (1)")
    with pytest.raises(InputError, match="split the buildings differently"):
        open_source(root)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("alpha,1,1,0", "line 2: alpha must be in exactly one split"),
        ("alpha,2,0,0", "line 2: alpha must be in exactly one split"),
        ("alpha,1,0,0\nalpha,0,0,1", "line 3: alpha must be in exactly one split"),
        ("absent,1,0,0", "tiny.csv: lists none of the folder's buildings"),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_bad_split_file_is_refused(root, rows, cause, zipped):
    if zipped:
        with zipfile.ZipFile(root / "splits.zip", "w") as archive:
            archive.writestr("train_val_test_tiny.csv", f"{HEADER}\n{rows}")
    else:
        write_table(root, f"{HEADER}\n{rows}")
    with pytest.raises(InputError, match=cause):
        open_source(root)


def test_without_a_split_file_each_building_is_in_one_split(tmp_path):
    for letter in "abcdefghijklmnopqrst":
        write_view(tmp_path, letter, view=0)
        write_view(tmp_path, letter, view=1)
    found = groups(source := open_source(tmp_path))
    assert [len(found[split]) for split in ("train", "val", "test")] == [14, 3, 3]
    assert len(set.union(*found.values())) == 20
    assert not source.names_its_test_split


def test_an_empty_split_is_taken_from_train_and_never_from_test(root):
    write_table(root, TINY.replace("gamma,0,1,0", "gamma,1,0,0"))
    found = groups(source := open_source(root))
    assert found["test"] == {"alpha"}
    assert sorted([*found["train"], *found["val"]]) == ["beta", "gamma"]
    assert "leaves none of these buildings for val" in notes(source)


@pytest.mark.parametrize(
    ("buildings", "layout", "rooms", "table", "unit"),
    [
        (["sample"], "{domain}", 4, None, "room"),
        (["sample"], "{domain}", 1, None, "point"),
        (["alpha", "beta"], "{building}/{domain}", 4, None, "room"),
        (["alpha"], "{building}/{domain}", 4, SUBSETS["debug"], "room"),
        (["alpha", "beta"], "{building}/{domain}", 4, SUBSETS["debug"] + "beta,1,1,1", "room"),
        (["alpha", "beta"], "{building}/{domain}", 1, TINY, "point"),
    ],
)
def test_too_few_buildings_are_divided_with_no_pair_across_splits(
    tmp_path, buildings, layout, rooms, table, unit
):
    for building in buildings:
        write_rooms(tmp_path, building, rooms, layout=layout)
    if table:
        write_table(tmp_path, table)
    source = open_source(tmp_path)
    assert f"split by {unit}" in notes(source)
    assert len(all_ids(source)) == len(set(all_ids(source))) == 16 * len(buildings)
    found = groups(source, lambda b, point: (b, int(point) % (rooms if unit == "room" else 8)))
    assert all(found.values())
    assert sum(map(len, found.values())) == len(set.union(*found.values()))
    for split, ids in source.splits.items():
        samples = list(source.read(ids, FIELDS))
        assert {id_ for s in samples for each in s.partners.values() for id_ in each} <= set(ids)
        for field in FIELDS:
            assert source.labelled(split, field) == sum(field in s.labels for s in samples)
    assert source.labelled("train", "nonfixated_pose")


def test_one_point_cannot_be_split(root):
    with pytest.raises(InputError, match="needs 3 buildings or 3 points, and has 1"):
        open_source(root / "alpha")
