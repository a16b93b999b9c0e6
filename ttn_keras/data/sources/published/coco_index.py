"""An index into a COCO annotation file, which stays on disk: real ones are 500 MB of polygons."""

import array
import codecs
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from etils import epath

from ttn_keras.data.sources.files import blaming, read_bytes

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class Listed(NamedTuple):
    file_name: str
    height: int
    width: int


class Annotations:
    """Where each image's annotations lie in the file.

    Attributes:
        categories: Each category's name, by its id.
        has_masks: Whether any annotation has a polygon or a run-length mask.
        strays: How many annotations are of images that the file does not list.
    """

    def __init__(self, path: epath.Path) -> None:
        self.path, self.has_masks = path, False

    def scan(self) -> list[Listed]:
        """Builds the index, and returns the images in the order that `of_image` numbers them."""
        with blaming(self.path, "a COCO file"):
            # In Latin-1 a character is a byte, so places in the text are places in the file.
            lists, owners, spans = self._walk(read_bytes(self.path).decode("latin-1"))
            self.categories = {int(c["id"]): str(c.get("name")) for c in lists["categories"]}
            numbers = {_key(image["id"]): number for number, image in enumerate(lists["images"])}
            if len(numbers) < len(lists["images"]):
                raise ValueError("two images have the same id")
            if len(self.categories) < len(lists["categories"]):
                raise ValueError("two categories have the same id")
            images = np.array([numbers.get(owner, -1) for owner in owners], np.int64)
            order = np.argsort(images, kind="stable")
            self._spans = np.array(spans, np.uint32).reshape(-1, 2)[order]
            self._starts = np.searchsorted(images[order], np.arange(len(numbers) + 1))
            self.strays = int(self._starts[0])
            self.is_empty = self.strays == len(order)
            listed = [
                Listed(str(i["file_name"]), int(i.get("height") or 0), int(i.get("width") or 0))
                for i in lists["images"]
            ]
            self.sizes = np.array([image[1:] for image in listed], np.int32)
            return listed

    def of_image(self, number: int) -> list[dict[str, Any]]:
        found = []
        with blaming(self.path, "a COCO file"), self.path.open("rb") as file:
            for start, stop in self._spans[
                self._starts[number] : self._starts[number + 1]
            ].tolist():
                file.seek(start)
                found.append(json.loads(file.read(stop - start)))
        return found

    def _walk(self, text: str) -> tuple[dict[str, Any], list[str], array.array]:
        """Parses one annotation at a time, since all at once they take several gigabytes."""
        if "\0" in text[:4]:
            raise ValueError("save it as UTF-8")
        cursor, lists = _Cursor(text), {}
        owners, spans = [], array.array("I")

        def annotation() -> None:
            content, start = cursor.value()
            owners.append(_key(content["image_id"]))
            spans.extend((start, cursor.place))
            self.has_masks = self.has_masks or bool(content.get("segmentation"))

        def member() -> None:
            name = cursor.value()[0]
            cursor.expect(":")
            if name == "annotations":
                cursor.each("[]", annotation)
                return
            start = cursor.value()[1]
            if name in ("images", "categories"):
                lists[name] = json.loads(text[start : cursor.place].encode("latin-1"))

        cursor.each("{}", member)
        if cursor.next_character():
            raise json.JSONDecodeError("Extra data", text, cursor.place)
        return lists, owners, spans


def _key(id_: Any) -> str:
    """Exports write one id as 7, 7.0 or "7", and escape other text or not."""
    text = str(int(id_) if isinstance(id_, float) and id_.is_integer() else id_)
    return text if text.isascii() else _as_utf8(text)


def _as_utf8(text: str) -> str:
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text


class _Cursor:
    """Steps through the outer brackets of some JSON, and leaves each value to `json`."""

    def __init__(self, text: str) -> None:
        mark = codecs.BOM_UTF8.decode("latin-1")
        self._text, self.place = text, len(mark) if text.startswith(mark) else 0

    def next_character(self) -> str:
        self.place = _SPACE.match(self._text, self.place).end()  # type: ignore[union-attr]
        return self._text[self.place : self.place + 1]

    def expect(self, choices: str) -> str:
        if not (found := self.next_character()) or found not in choices:
            raise json.JSONDecodeError(f"Expecting {' or '.join(choices)}", self._text, self.place)
        self.place += 1
        return found

    def value(self) -> tuple[Any, int]:
        """The next value, and where it starts."""
        self.next_character()
        start = self.place
        content, self.place = _DECODER.raw_decode(self._text, start)
        return content, start

    def each(self, brackets: str, read_item: Callable[[], None]) -> None:
        self.expect(brackets[0])
        if self.next_character() == brackets[1]:
            self.place += 1
            return
        read_item()
        while self.expect("," + brackets[1]) == ",":
            read_item()
