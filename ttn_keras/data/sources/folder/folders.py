"""What the subfolders of a plain folder hold. Each is a path that ends in a slash."""

import os
from collections import Counter
from collections.abc import Sequence

from ttn_keras.data.sources import names
from ttn_keras.data.sources.folder.series import numbers

JPEG = (".jpg", ".jpeg")
ROLES = {
    **dict.fromkeys(names.DEPTH_WORDS, "depth"),
    **dict.fromkeys(names.CLASS_WORDS, "classes"),
    **dict.fromkeys(names.OTHER_LABEL_WORDS, "other"),
}


def ancestors(folder: str) -> list[str]:
    """From the root, which is "", down to the folder itself."""
    return ["", *(folder[: end + 1] for end, letter in enumerate(folder) if letter == "/")]


def shared_folder(paths: Sequence[str]) -> str:
    """The deepest folder that holds all of these files."""
    ends = [min(paths), max(paths)] if paths else [""]
    shared = os.path.commonpath([path.rpartition("/")[0] for path in ends])
    return shared and f"{shared}/"


def role_of(folder: str) -> tuple[str, str]:
    """What a folder's path says that it holds, and the path without the part that says so."""
    parts = folder.split("/")
    for index, part in enumerate(parts):
        if role := ROLES.get(part.lower()):
            return role, "/".join(parts[:index] + parts[index + 1 :])
    return "photo", folder


def photo_homes(folders: dict[str, list[str]]) -> dict[str, str]:
    """For a folder that keeps its photos in a subfolder such as rgb/, that subfolder."""
    sizes: Counter[str] = Counter()
    for folder, members in folders.items():
        if role_of(folder)[0] == "photo":
            sizes.update(dict.fromkeys(ancestors(folder), len(members)))
    roles = map(role_of, folders)
    with_labels = {prefix for role, prefix in roles if role in ("depth", "classes")}
    homes: dict[str, str] = {}
    for word in names.PHOTO_WORDS:
        for folder in sizes:
            if f"/{folder.lower()}".endswith(f"/{word}/"):
                parent = folder[: -len(word) - 1]
                # Otherwise it is one album among others.
                if word == "rgb" or parent in with_labels or 2 * sizes[folder] >= sizes[parent]:
                    homes.setdefault(parent, folder)
    return homes


def find_albums(folders: dict[str, list[str]], homes: dict[str, str]) -> set[str]:
    """Folders of other photos, which only happen to be called labels/ or to lie beside images/."""
    roles = {folder: role_of(folder)[0] for folder in folders}
    housed = tuple(homes.values())
    doubtful = {
        folder
        for folder, members in folders.items()
        if (
            roles[folder] in ("depth", "classes") and all(f.lower().endswith(JPEG) for f in members)
        )
        or (roles[folder] == "photo" and folder.startswith(tuple(homes)))
        if not folder.startswith(housed)
    }
    is_data_set = any(home.lower().endswith("rgb/") for home in housed) or any(
        role in ("depth", "classes") and folder not in doubtful for folder, role in roles.items()
    )
    if is_data_set or not doubtful:
        return set()
    photos = [f for folder in folders.keys() - doubtful for f in folders[folder]]
    stems, frames = set(map(_stem, photos)), set(map(numbers, photos))

    def is_of_a_photo(file: str) -> bool:
        if file.lower().endswith(JPEG):
            return _stem(file) in stems
        return numbers(file) in frames or "depth" in file.lower()

    return {
        f for f in doubtful if photos and 2 * sum(map(is_of_a_photo, folders[f])) < len(folders[f])
    }


def _stem(file: str) -> str:
    return file.rpartition("/")[2].rpartition(".")[0].lower()
