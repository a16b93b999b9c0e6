"""Damaged copies of each form of file either load or are refused in one line."""

import contextlib
import json
import random
import re

import pytest

from ttn_keras.correlation.aggregate import aggregate
from ttn_keras.correlation.gamma import load_gamma
from ttn_keras.errors import FileError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TASKS = ["normal", "jigsaw"]
SAVED = {"format": 1, "provenance": "", "notes": [], "tasks": TASKS, "values": [[3, 1], [2, 3]]}
FORMS = [
    "annotator,source,target,vote\na,normal,jigsaw,2\nb,normal,jigsaw,-1\nb,jigsaw,reshading,0\n",
    "item,annotator,label\nx,a,1\nx,b,2\ny,a,1\n",
    "annotator,source\\target,normal,jigsaw\na,normal,3,1\na,jigsaw,2,\nb,jigsaw,-1,3\n",
    ",normal,jigsaw,reshading\nnormal,1,.1,.9\njigsaw,.1,1,.2\nreshading,.9,.2,1\n",
    "target,reshade,edge3d,jigsaw\nrgb2sfnorm,0.02,0.01,1e-3\nreshade,0.1,0.03,0.02\n",
    json.dumps(SAVED),
]
PIECES = [
    *',;\t\n\r"\0\ufeff{}[]-.İ²',
    *("", "", "0", "nan", "NaN", "null", "true", "1e308", "-1e308", "1e-320", "9" * 5000),
    *(
        "normal",
        "rgb2sfnorm",
        "annotator",
        "source",
        "target",
        "description",
        "\\ud800",
        "[" * 2000,
    ),
]


def read_or_refuse(path):
    try:
        result = aggregate(path)
        (result.csv + result.report()).encode()
        with contextlib.suppress(FileError):
            assert load_gamma(path, TASKS).values.shape == (2, 2)
    except FileError as error:
        assert len(str(error).splitlines()) == 1
        assert len(error.cause) < 400
        return False
    return True


@pytest.mark.parametrize("text", FORMS, ids=lambda text: text[:12])
def test_damaged_files(saved, text, rounds=150):
    rng, outcomes = random.Random(0), set()
    for _ in range(rounds):
        parts = re.split(r'([,\n:"])', text)
        for _ in range(rng.randint(1, 3)):
            parts[rng.randrange(len(parts))] = rng.choice([rng.choice(PIECES), rng.choice(parts)])
        outcomes.add(read_or_refuse(saved("".join(parts))))
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SAVED | {"provenance": "\ud800"}),
        json.dumps(SAVED | {"tasks": ["normal", "rgb2sfnorm"]}),
        json.dumps(SAVED | {"values": [[3, 1e308], [1, 3]]}),
        '{"format":' + "[" * 100_000,
        "source,normal,jigsaw,reshading\nnormal,,1e308,-1e308\n",
        "source,normal,jigsaw\njigsaw," + "1" * 100_000 + "x",
        "annotator,source,target,vote\n" + "," * 2_000_000,
        "\n" * 2_000_002,
    ],
    ids=range(8),
)
def test_extreme_files_are_refused(saved, text):
    assert not read_or_refuse(saved(text))
