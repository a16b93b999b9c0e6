import pytest

from ttn_keras import sheet
from ttn_keras.correlation.reading import read_votes
from ttn_keras.errors import InputError

HEADER = "annotator,source,target,vote\n"
CLEAN = HEADER + "Zoë,normal,reshading,2\nBo,jigsaw,room_layout,-1\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("Zoë", "ZOE\N{COMBINING DIAERESIS}"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";").replace("2", "2,0"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        'Votes, "round 2\n\n' + CLEAN,
        CLEAN.replace("2", "+2").replace("-1", "\N{MINUS SIGN}1.0"),
        CLEAN.replace("2", "2.000000e+00"),
        CLEAN.replace("normal", "NORMAL").replace("room_layout", "Room layout"),
        CLEAN.replace("normal", "rgb2sfnorm").replace("reshading", "reshade"),
        CLEAN + "Cy,normal,jigsaw\n,normal,jigsaw,\nCy,normal,jigsaw,NA\n",
        CLEAN.replace("Bo", HEADER + "Bo"),
        'Vote,Note, Target ,SOURCE,"Annotator"\n2,"a,\nb",reshading,normal,Zoë\n'
        "-1,,room_layout,jigsaw,Bo\n",
    ],
)
def test_the_same_votes_however_they_were_saved(saved, text):
    votes = read_votes(saved(text))
    assert votes.annotators == ["zoë", "bo"]
    assert votes.items == [("normal", "reshading"), ("jigsaw", "room_layout")]
    assert votes.labels == [2, -1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Cy,normals,jigsaw,1", "line 4: unknown task 'normals'.* 'normal'"),
        ("Title\n" + CLEAN + "\nCy,normal,jigsaw,4", "line 6: the vote '4' is not on the scale"),
        (CLEAN + "Cy,normal,jigsaw,1.5", "line 4: the vote '1.5'"),
        (CLEAN + 'Cy,normal,jigsaw,"str\nong"', "line 4: the vote"),
        (CLEAN + "Cy,normal,jigsaw,1,5", "line 4: 5 cells"),
        (CLEAN + "Cy,normal,,1", "line 4: the target cell is empty"),
        (CLEAN.replace("annotator", "who") + "Cy,normal,reshading,1", "line 4: .* given twice"),
        (CLEAN + ",normal,jigsaw,1", "line 4: the annotator cell is empty"),
        (CLEAN + '"Cy,normal,jigsaw,1\nDi,normal,jigsaw,1\n', "line 4: not valid CSV"),
        (CLEAN.encode("latin-1"), "line 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        (CLEAN.replace("vote", "vote,vote"), "line 1: the column 'vote' appears twice"),
        (CLEAN.replace("vote", "score"), "no header found"),
        ("", "no header found"),
        (HEADER, "no votes"),
        (HEADER + "Cy,normal,jigsaw,0", "only abstentions"),
    ],
)
def test_a_malformed_file_gets_one_line_with_the_cause(saved, content, message):
    with pytest.raises(InputError, match=rf"votes\.csv.*{message}") as raised:
        read_votes(saved(content))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(("name", "message"), [("absent.csv", "no such file"), ("", "a folder")])
def test_a_path_that_is_not_a_file(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read_votes(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_limits_are_stated(saved, monkeypatch, limit):
    monkeypatch.setattr(sheet, limit, 1)
    with pytest.raises(InputError, match="limit of"):
        read_votes(saved(CLEAN))


def test_plain_labels_unify_only_whole_numbers(saved):
    labels = ["+2", "2.0", "0", "007", "1.000", "1.5", "NA"]
    text = "item,annotator,label\n" + "".join(f"x,a,{label}\n" for label in labels)
    assert read_votes(saved(text)).labels == ["2", "2", *labels[2:]]
