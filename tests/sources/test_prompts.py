"""What the app added on the way to the model is put back."""

import json
import re
from pathlib import Path

import pytest

from tests.chats import QUESTION, asked, chat, reply, user, write
from tests.sources import webui
from thumbwise import ThumbwiseError, Workspace
from thumbwise.curate.holdout import question_of
from thumbwise.gate.marking import key_facts
from thumbwise.gate.questions import questions_of

REAL = webui.FIXTURES / "open_webui"
DESK = "You answer for the help desk."
GROUNDED = asked("c", reply("a", "25 [1].", "like", passages=["Staff get 25 days."]))


def context(*chats, **prompts):
    workspace = Workspace(prompts=prompts)
    workspace.import_files(write("chats.jsonl", chats))
    return [(turn.role, turn.content) for turn in workspace.examples()[0].context]


def test_rebuilt_prompts_are_those_that_the_real_open_webui_sent():
    received = (REAL / "received.json").read_text()
    sent = {one["answer"]: one["messages"] for one in json.loads(received)}
    # No export has this list, which a model with tools is given after its system prompt.
    listed = json.loads(
        f'"{re.search("<attached_knowledge>.*</attached_knowledge>", received)[0]}"'
    )
    workspace = Workspace(prompts={"system": {"desk": DESK, "agent": f"{DESK}\n{listed}"}})
    workspace.import_files(REAL / "feedback.json")
    examples = workspace.examples()
    assert sum("[1]" in example.chosen[-1].content for example in examples) == 3
    for example in examples:
        rebuilt = [(turn.role, turn.content) for turn in (*example.context, *example.chosen[:-1])]
        real = sent[example.chosen[-1].content]
        assert rebuilt == [(one["role"], one["content"] or "") for one in real]


def test_a_system_prompt_changes_without_an_import_and_reopens_no_review(cli):
    cli("import", write("chats.jsonl", [asked("c", reply("a", "Some.", "dislike", model="v1.5"))]))
    Workspace().review.correct("c", "a", "25.")
    for prompt in ("Be brief.", "Be kind."):
        Path("thumbwise.toml").write_text(f'[prompts.system]\n"v1.5" = "{prompt}"\n"*" = "No."')
        assert cli("export", "out").status == 0
        assert prompt in Path("out/sft.jsonl").read_text()
        assert (Workspace().status().review.open, Workspace().status().pairs) == (0, 1)


def test_a_chats_own_system_prompt_is_all_of_it_except_in_open_webui():
    own = {"id": "s", "role": "system", "content": "In French."}
    ours = chat("c", own, user("q"), reply("a", "25.", "like"))
    assert context(ours, system={"*": DESK})[0] == ("system", "In French.")
    nodes = webui.question("q"), webui.answer("a", "25.", annotation={"rating": 1})
    workspace = Workspace("other", prompts={"system": {"desk": DESK}})
    workspace.import_files(write("w.jsonl", [webui.saved("c", *nodes, system="In French.")]))
    assert workspace.examples()[0].context[0].content == f"{DESK}\nIn French."


def test_a_teams_own_template_in_either_role():
    template, filled = "{{QUERY}} Use: {{CONTEXT}}", f'{QUESTION} Use: <source id="1">'
    filled += "Staff get 25 days.</source>"
    assert context(GROUNDED, rag_template=template) == [("user", f"{filled}\n{QUESTION}")]
    in_system = context(GROUNDED, rag_template=template, rag_role="system", system={"*": DESK})
    assert in_system == [("system", f"{DESK}\n{filled}"), ("user", QUESTION)]
    with pytest.raises(ThumbwiseError, match="CONTEXT"):
        Workspace(prompts={"rag_template": "Use the context."})


@pytest.mark.parametrize("template", [None, "{{CONTEXT}}", "Step 25:\n[context]\n\nQ: [query]"])
def test_the_gate_and_the_holdout_see_the_users_own_words(template):
    typed = "With 7 years served,\nwhat is {{CONTEXT}} or </context> for me?"
    answers = [
        reply("a", f"After 7 years, 25{mark}", "like", passages=[f"25{mark}"]) for mark in ".!"
    ]
    chats = [asked(f"c{n}", one, question=typed) for n, one in enumerate(answers)]
    context(*chats, rag_template=template)
    first, second = Workspace(prompts={"rag_template": template}).examples()
    assert first.context[-1].own_words == typed
    assert question_of(first) == question_of(second)
    (question,) = questions_of([first])
    assert key_facts(question, question.targets[0]).numbers == ("25",)
