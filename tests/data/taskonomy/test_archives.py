import tarfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from etils import epath

from tests.data.taskonomy.downloads import (
    BUILDINGS,
    IMAGES,
    all_ids,
    encoded,
    notes,
    open_source,
    pack,
    read,
    write_file,
    write_tar,
    write_view,
)
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.taskonomy import FIELDS, archives
from ttn_keras.errors import FileError, InputError

OMNIDATA = "{domain}/taskonomy/{building}"
PHOTO = encoded(IMAGES["rgb"])[1]


def pack_all(root, name="{building}_{domain}", inside="{domain}", buildings=BUILDINGS):
    for building in buildings:
        for folder in list((root / building).iterdir()):
            stem = name.format(building=building, domain=folder.name)
            pack(folder, root / f"{stem}.tar", inside)


def everything(source):
    return [vars(sample) for sample in source.read(all_ids(source), FIELDS)]


@pytest.mark.parametrize(
    ("name", "inside"),
    [
        ("{building}_{domain}", "{domain}"),
        ("{domain}-taskonomy-{building}", OMNIDATA),
        ("{domain}__taskonomy__{building}", "./{domain}"),
        ("{domain}__taskonomy__{building}", OMNIDATA),
    ],
)
@pytest.mark.parametrize("buildings", [BUILDINGS, ["beta"]], ids=["alone", "among folders"])
def test_archives_give_what_their_folders_gave(root, name, inside, buildings):
    folders = open_source(root)
    expected, key = everything(folders), folders.cache_key
    pack_all(root, name, inside, buildings)
    before = sorted(root.rglob("*"))
    source = open_source(root)
    np.testing.assert_equal(everything(source), expected)
    assert source.cache_key == key
    assert "tar archives" in source.layout
    assert sorted(root.rglob("*")) == before


def test_a_source_of_archives_serves_threads_and_other_processes(root):
    pack_all(root)
    source = open_source(root)
    expected = everything(source)
    for executor, workers in (ThreadPoolExecutor, 4), (ProcessPoolExecutor, 1):
        with executor(workers) as pool:
            np.testing.assert_equal(list(pool.map(everything, [source] * 4)), [expected] * 4)


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT])
def test_the_index_agrees_with_tarfile_on_long_names_and_every_size(tmp_path, form):
    sizes = (0, 1, 511, 512, 513, 5000)
    members = {f"{'é' * 10 * n}d/{'f' * 60}{n}": bytes([n]) * size for n, size in enumerate(sizes)}
    path = write_tar(tmp_path / "a.tar", members, form)
    with tarfile.open(path) as archive:
        expected = {member.name: (member.offset_data, member.size) for member in archive}
    assert archives.index_archive(epath.Path(path)) == archives.Index(expected)


def test_links_devices_and_misplaced_members_are_ignored(root):
    names = (
        f"{folder}/point_{n}_view_0_domain_rgb.png"
        for n, folder in enumerate(["rgb", "../..", "normal", "rgb/taskonomy/beta"])
    )
    path = write_tar(root / "delta_rgb.tar", dict.fromkeys(names, PHOTO))
    with tarfile.open(path, "a") as archive:
        for view, kind in enumerate((tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE)):
            info = tarfile.TarInfo(f"rgb/point_9_view_{view}_domain_rgb.png")
            info.type, info.linkname = kind, "rgb/point_0_view_0_domain_rgb.png"
            archive.addfile(info)
    source = open_source(root)
    assert [id_ for id_ in all_ids(source) if "delta" in id_] == ["delta/0/0"]
    assert "another building or domain are left out (3)" in notes(source)


@pytest.mark.parametrize("domain", ["rgb", "normal"])
@pytest.mark.parametrize("fault", ["cut in a file", "cut between files", "zeros", "bad header"])
def test_a_broken_archive_keeps_what_it_can_and_the_rest_is_damage(root, domain, fault):
    for view in (3, 4):
        write_view(root, "alpha", view=view, domains=["rgb", "normal"])
    path = pack(root / "alpha" / domain, root / f"alpha_{domain}.tar")
    data = path.read_bytes()
    path.write_bytes(
        {
            "cut in a file": data[:1560],
            "cut between files": data[:1024],
            "zeros": data[:1024] + bytes(1024) + data[2048:],
            "bad header": data[:1030] + b"?" + data[1031:],
        }[fault]
    )
    source, damage = open_source(root), Damage()
    samples = list(source.read(all_ids(source), ["normal"], damage=damage))
    assert [s.id for s in samples if s.labels] == ["alpha/7/2", "beta/7/2", "gamma/7/2"]
    assert len(samples) == (3 if domain == "rgb" else 5)
    assert damage.ids == {"alpha/7/3", "alpha/7/4"}
    assert str(path) in damage.causes
    assert path.name in notes(source)


@pytest.mark.parametrize("name", ["delta_rgb.tar.gz", "delta_rgb.tar"])
def test_a_compressed_archive_is_named(root, name):
    members = {"rgb/point_0_view_0_domain_rgb.png": PHOTO}
    (root / "alone").mkdir()
    write_tar(root / "alone" / name, members, mode="w:gz")
    assert f"{name}: is compressed" in notes(open_source(root))
    with pytest.raises(InputError, match=f"{name}: is compressed"):
        open_source(root / "alone")


def test_photos_unpacked_beside_one_buildings_archives_join_them(tmp_path):
    for point in range(3):
        write_file(tmp_path, "rgb", IMAGES["rgb"], point=point, layout="{domain}")
        write_file(tmp_path, "normal", IMAGES["normal"], point=point)
    pack_all(tmp_path, buildings=["alpha"])
    assert "normal" in read(tmp_path, ["normal"], id_="alpha/1/2").labels
    assert "taken to be of the building alpha" in notes(open_source(tmp_path))


def test_the_limits_on_members(root, monkeypatch):
    write_view(root, "alpha", view=3)
    pack_all(root, buildings=["alpha"])
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 50)
    with pytest.raises(FileError, match=r"alpha_rgb.tar:point_7_view_2.* larger than the limit"):
        read(root, [])
    monkeypatch.setattr(archives, "MAX_MEMBERS", 1)
    with pytest.raises(FileError, match=r"alpha_rgb.tar: has more than the limit of 1 members"):
        open_source(root)


def header(kind, size):
    """With a good checksum, so that the other fields are looked at."""
    block = bytearray(tarfile.TarInfo("name").tobuf(tarfile.GNU_FORMAT))
    block[124:136], block[156:157], block[148:156] = size.ljust(12, b"\0"), kind, b" " * 8
    block[148:156] = b"%06o\0 " % sum(block)
    return bytes(block)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is cut short"),
        (b"<html>Access denied</html>" * 40, "is not a tar archive"),
        (header(b"0", b"-1000"), "is not a tar archive"),
        (header(b"x", b"77777777777"), "has an oversized header"),
        (header(b"L", b"0") * 2000, "has an oversized header"),
        (header(b"0", b"777777777777"), "is cut short"),
    ],
    ids=["empty", "web page", "negative size", "huge name", "endless names", "huge file"],
)
def test_odd_headers_end_the_index(tmp_path, data, cause):
    (tmp_path / "a.tar").write_bytes(data)
    assert archives.index_archive(epath.Path(tmp_path / "a.tar")).damage.startswith(cause)
