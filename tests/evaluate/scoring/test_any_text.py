"""The stop rule's promises, and what holds for any text at all."""

# ruff: noqa: SIM905

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thumbwise.evaluate.records import Gold
from thumbwise.evaluate.scoring import CAUSES, answer_end, judge_drop, judge_gsm8k

PIECES = [
    *"3 4 12.5 1,000 -  − . , : ; ( ) [ ] { } \" ' ** $ % / = + ? 1. 2. ``` 1/0 1e99 ½ 東 \\".split(
        " "
    ),
    *"Moss Brady May one hundred third half dozen million not or and so Wait Total yards".split(),
    *[" ", " ", " ", "\n", "\n", "\r\n", "\n- ", "\xa0", "\u2028", "\x00", "\ud83d", "#### "],
    *["Answer:", "The answer is ", "\\boxed{", "\\frac{", "Question:", "Passage:", "Q:", "</s>"],
]
replies = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
texts = st.lists(
    replies | st.text(max_size=5) | st.sampled_from(["<think>", "</think>"]), max_size=3
).map("".join)
GOLDS = [Gold(("3",)), Gold(("Moss", "Brady")), Gold(("3 May",))]


@pytest.mark.parametrize(
    ("text", "one_line", "kept"),
    [
        (" 12.25", True, None),
        (" 12.25\n", True, " 12.25"),
        ("\n\n12\r\nmore", True, "\n\n12"),
        ("Answer:\n12\nmore", True, None),
        ("- Moss\n- Brady\n", True, None),
        ("1. Moss\n2. Brady\nPassage:", True, "1. Moss\n2. Brady\n"),
        ("12. The rest\nmore", True, "12. The rest"),
        ("12 Passage: In", True, "12 "),
        ("12\nmore\n", False, None),
        ("12\nQuestion", False, None),
        ("12\n**Question 2:**", False, "12\n"),
        ("the Northwest Passage", False, None),
        ("Read the Question: it asks", False, None),
        ("Question: How many?\nAnswer: 3\nQuestion:", False, "Question: How many?\nAnswer: 3\n"),
    ],
)
def test_where_an_answer_ends(text, one_line, kept):
    end = answer_end(text, one_line=one_line)
    assert (None if end is None else text[:end]) == kept


@settings(max_examples=1500)
@given(replies, replies, st.booleans())
def test_a_cut_never_moves_and_loses_nothing(text, more, one_line):
    end = answer_end(text, one_line=one_line)
    if end is not None:
        assert answer_end(text + more, one_line=one_line) == end
        cut, whole = (judge_drop(t, GOLDS, one_line=one_line) for t in (text[:end], text + more))
        assert (cut.corrected, cut.extracted, cut.where) == (
            whole.corrected,
            whole.extracted,
            whole.where,
        )


@settings(max_examples=1000)
@given(texts, st.lists(texts, max_size=2), texts | st.just("How many yards?"))
def test_any_text_gets_a_sound_judgement(text, spans, question):
    for judge in (judge_drop, judge_gsm8k):
        judged = judge(text, [Gold(tuple(spans)), *GOLDS], question)
        assert 0 <= judged.corrected.em <= judged.corrected.f1 <= 100
        assert (judged.cause in CAUSES) == (judged.official != judged.corrected)
        assert (judged.where is None) == (judged.extracted == "")
        assert not (judged.unclear and judged.corrected.em)
        assert judge(text, [], question).where == judged.where


@pytest.mark.parametrize(
    "piece", ["9", " ", "\\boxed{", "Answer:", "(", "*", "one ", "<think></think>"]
)
def test_a_megabyte(piece):
    """Quadratic time would take hours here. The `hostile` benchmark has the timings."""
    text = "x " + piece * (1_000_000 // len(piece)) + " y"
    assert judge_drop(text, GOLDS, "How many?").corrected.em == 0
