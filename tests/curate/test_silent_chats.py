"""A chat that is only counted must be one from which nothing follows."""

from hypothesis import given, settings
from hypothesis import strategies as st

from thumbwise.core.records import Chat, Message
from thumbwise.curate.replies import count_if_silent, replies_of

ROLES = st.sampled_from(["user", "assistant"] * 3 + ["tool", "system"])
TEXTS = st.sampled_from(["Which day?", "which  DAY?", "Where?", "go on"])
STEPS_BACK = st.sampled_from([1] * 8 + [2, 3])


@settings(max_examples=300)
@given(st.lists(st.tuples(ROLES, TEXTS, STEPS_BACK), max_size=7))
def test_counting_agrees_with_the_rules(drawn):
    messages = (
        Message(str(n), str(n - back) if n >= back else None, role, text)
        for n, (role, text, back) in enumerate(drawn)
    )
    chat = Chat("s", "c", tuple(messages))
    replies = replies_of(chat)
    counted = None if any(reply.in_ledger for reply in replies) else len(replies)
    assert count_if_silent(chat) in (None, counted)


def test_an_ordinary_unrated_chat_is_only_counted():
    messages = Message("q", None, "user", "Which day?"), Message("a", "q", "assistant", "Friday.")
    assert count_if_silent(Chat("s", "c", messages)) == 1
