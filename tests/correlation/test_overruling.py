from ttn_keras.correlation.aggregate import aggregate

VOTES = """annotator,source,target,vote
ann,reshading,normal,2
bo,reshading,normal,2
cy,reshading,normal,1
ann,jigsaw,normal,-1
"""


def test_the_report_says_when_a_majority_is_overruled(tmp_path):
    (path := tmp_path / "votes.csv").write_text(VOTES)
    assert "majority" not in aggregate(path).report()
    path.write_text(VOTES + "cy,jigsaw,depth_zbuffer,1\n")
    result = aggregate(path)
    assert "reshading,normal,1," in result.csv
    assert "against the majority on 1 of 3 pairs, such as reshading to normal" in result.report()
