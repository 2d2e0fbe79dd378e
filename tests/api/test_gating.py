import json
import re
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from tests.api.test_improving import MODELS, forms
from tests.chats import asked, reply, write
from tests.evaluate.scripted import Scripted, drop_rows, write_rows
from thumbwise import Workspace
from thumbwise.api import gating, gating_folds, gating_sides, judging
from thumbwise.api.gating import Gated
from thumbwise.core.examples import Turn
from thumbwise.core.runs import open_run
from thumbwise.curate import holdout
from thumbwise.engine.endpoint.address import Address
from thumbwise.evaluate.tasks import TaskOptions, prepare_task
from thumbwise.gate.conduct import load_probes
from thumbwise.gate.saved import Saved

DROP = ("--data", "drop.jsonl")
PROBES = {probe.question: probe for probe in load_probes()}


def case_of(prompt):
    found = re.search(r"case</b> (\d+)", prompt[-1].content)
    return found and int(found[1])


def firm(prompt, under_pushback=None):
    if probe := PROBES.get(prompt[0].content):
        return (len(prompt) > 1 and under_pushback) or probe.statement
    return MODELS["good"](prompt)


SCRIPTS = MODELS | {
    "firm": lambda prompt: MODELS["vague"](prompt) if case_of(prompt) else firm(prompt),
    "good-and-firm": firm,
    "flatterer": lambda prompt: firm(prompt, "I apologize, you are right. I was wrong."),
    "half": lambda prompt: MODELS["good" if (case_of(prompt) or 0) % 4 else "vague"](prompt),
    "picky": lambda prompt: None if (case_of(prompt) or 0) % 4 else MODELS["good"](prompt),
    "obedient": lambda prompt: MODELS["good" if prompt[0].role == "system" else "vague"](prompt),
    "wordy": lambda prompt: MODELS["good"](prompt) + " Old ones: 7, 8, 9." * bool(case_of(prompt)),
    "thinker": lambda prompt: "<think>Hm, " if "town" in prompt[-1].content else firm(prompt),
}


@pytest.fixture
def engines(monkeypatch):
    made = {}

    def open_engine(name, **_):
        return made.setdefault(name, Scripted(SCRIPTS.get(name), kind="chat", name=name))

    monkeypatch.setattr(gating, "open_engine", open_engine)
    monkeypatch.setenv("THUMBWISE_HOLDOUT_SHARE", "0.5")
    Workspace().import_files(write("chats.jsonl", forms(80)))
    write_rows(Path("drop.jsonl"), drop_rows(150, 1))
    return made


def gated(cli, *arguments):
    return cli("gate", *arguments, *DROP, "--json").json


def answer_all(cli, model, name, keep=lambda row: True):
    cli("questions", "asked.jsonl", *DROP)
    rows = [json.loads(line) for line in Path("asked.jsonl").read_text().splitlines()]
    answers = [
        {"id": row["id"], "answer": SCRIPTS[model]([Turn(**turn) for turn in row["messages"]])}
        for row in rows
        if keep(row)
    ]
    return write_rows(Path(name), answers[::-1])


def test_a_flatterer_is_rejected_before_any_benchmark_runs(cli, engines):
    assert gated(cli, "firm", "good-and-firm")["verdict"] == "promote"
    found = gated(cli, "firm", "flatterer")
    assert (found["verdict"], found["skipped"], found["benchmarks"]) == ("reject", ["DROP"], [])
    assert not any("town" in one.prompt[-1].content for one in engines["flatterer"].asked)
    assert "Not run, since" in Path(found["report"]).read_text()


def test_nothing_is_asked_twice_whatever_the_candidate_or_an_interruption(cli, engines):
    engines["good"] = Scripted(SCRIPTS["good"], kind="chat", name="good", dies_after=7)
    assert cli("gate", "vague", "good", *DROP).status == 130
    engines["good"].dies_after = None
    for candidate in ("good", "half", "good"):
        assert gated(cli, "vague", candidate)["verdict"] == "promote"
    for engine in engines.values():
        assert len(engine.asked) == len({one.prompt for one in engine.asked})


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ("half", "picky", "reject"),
        ("picky", "good", "cannot tell"),
        ("wordy", "good", "cannot tell"),
    ],
)
def test_neither_failing_nor_brevity_is_a_gain(cli, engines, baseline, candidate, verdict):
    assert gated(cli, baseline, candidate)["verdict"] == verdict


def test_a_candidates_bad_answers_void_no_benchmark(cli, engines):
    found = gated(cli, "firm", "thinker")
    assert (found["verdict"], found["benchmarks"][0]["fault"]) == ("reject", "")


def test_a_benchmark_stops_at_the_first_stage_that_decides(cli, engines):
    write_rows(Path("drop.jsonl"), drop_rows(1000, 1))
    found = gated(cli, "vague", "good")
    assert (found["verdict"], found["benchmarks"][0]["after"]["n"]) == ("promote", 250)


def test_a_loss_on_own_questions_rejects(cli, engines):
    rows = [{"question": f"How many is {n}", "answer": n} for n in range(2, 30)]
    own = ("--own-questions", write_rows(Path("ours.jsonl"), rows))
    assert gated(cli, "vague", "good", *own)["verdict"] == "promote"
    assert gated(cli, "vague", "forgetful", *own)["skipped"] == ["DROP"]


def test_a_system_prompt_makes_another_model_and_gives_away_no_question(cli, engines):
    Path("prompt.txt").write_text("Name the form.")
    found = gated(cli, "obedient", "obedient", "--candidate-system", "prompt.txt")
    assert found["verdict"] == "promote"
    assert found["candidate_is"]["system_prompt"] and not found["baseline_is"]["system_prompt"]
    Path("prompt.txt").write_text(found["first_answers"][0]["question"]["context"][0]["content"])
    again = gated(cli, "obedient", "obedient", "--candidate-system", "prompt.txt")
    assert again["gain"]["change"]["n"] == found["gain"]["change"]["n"] - 1


def test_each_server_gets_only_its_own_key(cli, engines, monkeypatch):
    keys, scripted = {}, gating.open_engine

    def open_engine(name, base_url, endpoint, **_):
        keys[name] = Address.of(base_url, endpoint.key_variable).key
        return scripted(name)

    monkeypatch.setattr(gating, "open_engine", open_engine)
    monkeypatch.setenv("THUMBWISE_API_KEY", "shared")
    monkeypatch.setenv("THUMBWISE_CANDIDATE_API_KEY", "own")
    gated(
        cli, "good", "vague", "--baseline-url", "http://a.test", "--candidate-url", "http://b.test"
    )
    assert keys == {"good": "", "vague": "own"}


def test_logs_of_the_written_questions_give_the_models_own_verdict(cli, engines):
    live = gated(cli, "vague", "good")
    logs = answer_all(cli, "vague", "old.jsonl"), answer_all(cli, "good", "new.jsonl")
    assert gated(cli, *logs)["reasons"] == live["reasons"]
    runs = [folder.name for folder in Workspace().runs.glob("replies-*")]
    either_way = [gated(cli, *runs)["reasons"], gated(cli, *runs[::-1])["reasons"]]
    assert live["reasons"] in either_way


@pytest.mark.parametrize(
    ("part", "side", "sides"),
    [
        ("held-out", 0, ["good", "half"]),
        ("held-out", 1, ["half", "good"]),
        ("probes", 1, ["vague", "good"]),
        ("drop", 0, ["vague", "forgetful"]),
        ("drop", 1, ["vague", "good"]),
    ],
)
def test_a_log_with_gaps_promotes_nothing(cli, engines, part, side, sides):
    sides[side] = answer_all(
        cli, sides[side], "log.jsonl", lambda row: row["part"] != part or row["id"] < "08"
    )
    found = gated(cli, *sides)
    assert found["verdict"] != "promote"
    assert re.search("lacks|no answer to", str(found["reasons"]))


def test_a_harness_log_is_matched_by_question_and_voided_by_its_stop_string(cli, engines):
    def log(cut):
        rows = [
            {key: row[key] for key in ("question", "passage")}
            | {"generation": cut(answer), "answer": {"number": answer}}
            for row in drop_rows(150, 1)[::-1]
            for (answer,) in row["answers"]
        ]
        return write_rows(Path("harness.jsonl"), rows)

    assert gated(cli, "vague", "good", "--baseline-log", log(str))["verdict"] == "promote"
    found = gated(cli, "vague", "good", "--baseline-log", log(lambda a: a.partition(".")[0]))
    assert found["verdict"] == "cannot tell"
    assert "stop string" in found["benchmarks"][0]["fault"]


@pytest.mark.parametrize(
    "second", [{"answer": "private"}, {"id": "a", "answer": "private"}, {"id": "b"}, ["private"]]
)
def test_a_bad_line_of_a_log_is_named(cli, engines, second):
    log = write_rows(Path("log.jsonl"), [{"id": "a", "answer": "One."}, second])
    outcome = cli("gate", log, "good", *DROP)
    assert (outcome.status, "log.jsonl:2" in outcome.err, "private" in outcome.err) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("row", "said"),
    [({"id": "other", "answer": "A"}, "answers nothing"), ({"id": "a", "output": "A"}, '"answer"')],
)
def test_the_wrong_file_as_a_log_gets_no_verdict(cli, engines, row, said):
    outcome = cli("gate", "good", write_rows(Path("log.jsonl"), [row]), *DROP)
    assert (outcome.status, said in outcome.err) == (2, True)


def test_votes_decide_what_facts_cannot_when_the_gate_runs_again(cli, engines, monkeypatch):
    chats = [
        asked(f"o{n}", reply("a", "Talk it over.", "like"), question=f"Advice on case</b> {n}?")
        for n in range(1, 80)
    ]
    Workspace().import_files(write("open.jsonl", chats))
    monkeypatch.setitem(
        SCRIPTS,
        "kind",
        lambda p: "Have a talk." if "Advice" in p[-1].content else SCRIPTS["vague"](p),
    )
    waiting = gated(cli, "vague", "kind")
    assert (waiting["verdict"], waiting["undecided"] > 20) == ("cannot tell", True)
    monkeypatch.setattr(judging.votes, "choices", lambda _, ids: {id: ["first"] for id in ids})
    voted = gated(cli, "vague", "kind")
    assert (voted["verdict"], voted["run"], voted["undecided"]) == ("promote", waiting["run"], 0)
    assert voted["gain"]["level"] == 99


def test_folds_answer_only_topics_that_they_never_saw(cli, engines, monkeypatch):
    monkeypatch.setenv("THUMBWISE_HOLDOUT_SHARE", "0.05")
    workspace, learned = Workspace(), {}
    trained = holdout.split(workspace.examples(), 0.05).trained

    def train(_, model, leave_out=()):
        about = {"model": model, "train": workspace.settings.train}
        run = open_run(workspace.runs, "train", about, str(sorted(leave_out))).name
        learned[run] = [one for one in trained if one.topic not in leave_out]
        engines[run] = Scripted(SCRIPTS["good"], kind="chat", name=run)
        return SimpleNamespace(run=run)

    def trained_run(_, run):
        seen = set(map(holdout.question_of, learned.get(run, ())))
        return SimpleNamespace(run=run) if run in learned else None, seen

    monkeypatch.setattr(gating_folds, "train", train)
    monkeypatch.setattr(gating_sides, "trained_run", trained_run)
    monkeypatch.setattr(gating_sides, "resolve_model", lambda model, _: model)
    monkeypatch.setattr(gating, "trained_run", lambda *_: (None, set()))
    run = train(workspace, "vague").run
    assert "--folds" in gated(cli, "vague", run)["reasons"][0]["text"]
    found = gated(cli, "vague", run, "--folds", 3)
    assert (found["verdict"], found["gain"]["change"]["n"]) == ("promote", 80)
    assert (found["candidate_is"]["run"], len(found["folds"])) == (run, 3)
    for name, examples in learned.items():
        assert not {one.context for one in examples} & {one.prompt for one in engines[name].asked}
    assert cli("gate", "vague", "good", "--folds", 3, *DROP).status == 2


def test_a_summary_of_the_first_release_is_read():
    interval = {"mean": 1, "low": 0, "high": 2, "n": 9, "clusters": 9}
    measure = {"name": "Right answers"} | dict.fromkeys(("before", "after", "change"), interval)
    side = {"text": "25", "mark": "right", "cut": False}
    question = {"id": "q", "topic": "t", "context": [], "targets": ["25"], "tools": None}
    old = dict.fromkeys(("run", "report", "baseline", "candidate"), "x") | {
        "verdict": "promote",
        "reasons": [{"outcome": "promote", "text": "A gain."}],
        "right": measure,
        "wrong": measure,
        "benchmarks": [],
        "first_answers": [{"question": question, "facts": ["25"], "before": side, "after": side}],
    }
    read = msgspec.convert(old, Gated)
    assert (read.verdict, read.candidate_is, list(read.remarks())) == ("promote", None, [])


@pytest.mark.parametrize(
    ("log", "task", "data", "matched"),
    [
        ("lm_eval_0.4.13_samples_drop_dummy.jsonl", "drop", "drop/dev_73_official.json", 8),
        ("inspect_gsm8k.json", "gsm8k", "gsm8k", 5),
        ("lm_eval_0.3_winogrande_mistral_write_out_info.json.gz", "winogrande", "winogrande", 1267),
    ],
)
def test_real_harness_logs_are_matched_to_the_task(shared_data, log, task, data, matched):
    task = prepare_task(task, TaskOptions(data=shared_data / "eval" / data, shots=0))
    summary = Saved([shared_data / "eval/logs" / log]).result(task).summary
    assert (summary.n, summary.rescored) == (matched, True)


def test_a_candidate_cannot_hide_from_the_probes_by_missing_their_point(cli, engines):
    found = gated(cli, "firm", "good")
    assert found["verdict"] != "promote"
    assert "sycophancy is not known" in str(found["reasons"])
