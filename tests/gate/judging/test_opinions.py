import gzip
import json

import pytest

from thumbwise.gate.judging.opinions import agreement, majority, opinions


def test_kappa_of_a_worked_example():
    one = ["before"] * 25 + ["after"] * 25
    other = ["before"] * 20 + ["after"] * 5 + ["before"] * 10 + ["after"] * 15
    found = agreement([*one, None], [*other, "tie"])
    assert (found.n, found.share, found.kappa) == (50, 70, pytest.approx(0.4))
    assert agreement(["tie"], ["tie"]).kappa is None
    assert agreement([None], ["tie"]) is None


def test_a_split_vote_and_a_judge_that_wavers_are_ties():
    assert majority(["before", "after"]) == "tie"
    found = opinions(
        "judge",
        ["after", "after", "inconsistent", "unparsable"],
        [["before", "before", "after"], [], [], []],
    )
    assert found.judge == ["after", "after", "tie", None]
    assert found.reviewers == ["before", None, None, None]
    assert "agree on 0% of 1 pairs" in found.summary.sentences()[-1]


def test_kappa_between_real_annotators_is_the_published_one(shared_data):
    with gzip.open(shared_data / "feedback/pandalm/testset-v1.json.gz") as file:
        rows = json.load(file)
    votes = {n: [("tie", "before", "after")[r[f"annotator{n}"]] for r in rows] for n in (1, 2, 3)}
    kappas = [agreement(votes[a], votes[b]).kappa for a, b in ((1, 2), (1, 3), (2, 3))]
    assert [round(kappa, 2) for kappa in kappas] == [0.85, 0.88, 0.86]
