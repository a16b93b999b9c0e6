import random

from ttn_keras.errors import InputError
from ttn_keras.sheet import Sheet

ORDINARY = ["x,1,n,a", " y ,2,,b", '"z,\n",1,n,a']
ODD = ["", ",,,", "x,1", "x,1,n,a,", "x,1,n,a,b", "x,,n,a", '"x,1,n,a', "\ufeffItem,Label,note,WHO"]
ODD += ["x,label,n,a", "item,1,n,who"]


def outcome(read):
    try:
        return read()
    except InputError as error:
        return str(error)


def test_columns_hold_the_same_cells_or_complaint_as_rows(saved):
    rng, refused = random.Random(0), set()
    for odd in ODD * 4:
        lines = rng.choices(ORDINARY, k=rng.choice([1, 5, 600]))
        lines.insert(rng.randint(0, len(lines)), odd)
        sheet = Sheet(saved("\n".join(["item,label,note,who", *lines])), [("item", "who", "label")])
        by_row = outcome(lambda sheet=sheet: [tuple(row) for _, row in sheet.rows()])
        assert outcome(lambda sheet=sheet: list(zip(*sheet.by_column(), strict=True))) == by_row
        refused.add(isinstance(by_row, str))
    assert refused == {True, False}
