import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttn_keras.errors import InputError
from ttn_keras.predicting.jobs import _without_suffixes, find_photos, jobs_for

NAMES = [a + b + c for a in "xX" for b in ("", ".jpg", ".png") for c in (".jpg", ".png")]


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def job_names(files, given, images=1):
        for file in files.split():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        return " ".join(job.name for job in jobs_for(find_photos(given.split()), images))

    return job_names


@pytest.mark.parametrize(
    ("files", "given", "images", "expected"),
    [
        ("a/x.jpg a/b/x.JPG a/.y.jpg a/n.txt", "a", 1, "b/x x"),
        ("a/x.jpg b/y.jpg", "a/x.jpg b", 1, "x y"),
        ("a/x.jpg b/x.jpg", "a/x.jpg b", 1, "a/x b/x"),
        ("a/x.jpg a/X.png a/y.png", "a", 1, "x.jpg X.png y"),
        ("a/x.jpg", "a a/x.jpg ./a/../a/x.jpg", 1, "x"),
        ("a/f10.jpg a/f9.jpg a/f11.jpg a/b/f1.jpg", "a", 2, "f9+f10 f10+f11"),
        ("a/1.jpg a/2.jpg a/3.jpg a/4.jpg", "a", 3, "1+2+3 2+3+4"),
        ("p.jpg q.jpg r.jpg", "p.jpg q.jpg p.jpg r.jpg", 2, "p+q p+r"),
        ("left/1.jpg right/1.jpg", "left/1.jpg right/1.jpg", 2, "left/1+right_1"),
    ],
)
def test_outputs_are_named_apart_and_groups_follow_the_order(names, files, given, images, expected):
    assert names(files, given, images) == expected


@pytest.mark.parametrize(
    ("files", "given", "images", "cause"),
    [
        ("p.jpg", "p.jpg q.jpg", 1, "q.jpg: does not exist"),
        ("a/n.txt", "a", 1, "a: holds no photos"),
        ("p.jpg", "p.jpg", 2, "2 photos at a time"),
        ("a/p.jpg a/b/q.jpg", "a", 2, "no folder has so many"),
        ("p.jpg q+r.jpg p+q.jpg r.jpg", "p.jpg q+r.jpg p+q.jpg r.jpg", 2, "both be written"),
    ],
)
def test_unusable_arguments_are_refused(names, files, given, images, cause):
    with pytest.raises(InputError, match=cause):
        names(files, given, images)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(NAMES), unique=True))
def test_different_files_never_share_a_name(files):
    assert len(set(_without_suffixes(files))) == len(files)
