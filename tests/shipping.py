"""Run folders with only what a promotion reads, and a model server with several models."""

import json
from contextlib import contextmanager
from itertools import count

from tests.engine.mock_server import Response, events, mock_server
from thumbwise.core.runs import open_run
from thumbwise.core.settings import override

BASE = "acme/desk"
_GATES = count()


def trained(workspace, label, rank=16):
    folder = open_run(workspace.runs, "train", {"model": BASE}, label)
    (folder / "adapter").mkdir()
    if rank:
        (folder / "adapter" / "adapter_config.json").write_text(json.dumps({"r": rank}))
    summary = {"model": BASE, "held_out": 0, "training": {"base": BASE}}
    (folder / "summary.json").write_text(json.dumps(summary))
    return folder.name


def gated(workspace, run, verdict="promote", against=BASE, **more):
    folder = open_run(workspace.runs, "gate", {}, str(next(_GATES)))
    summary = {"verdict": verdict, "baseline": against, "candidate": run, **more}
    (folder / "summary.json").write_text(json.dumps(summary))
    return run


def good_run(workspace, label, verdict="promote", against=BASE):
    return gated(workspace, trained(workspace, label), verdict, against)


@contextmanager
def model_server(workspace, model=BASE):
    """Each reply is the name of the model that wrote it. `.models` can be changed as it runs."""
    models = [{"id": model}]

    def answer(body):
        name = body["model"]
        if {"id": name} not in models:
            return Response({"error": {"message": "no such model"}}, 404)
        if body.get("stream"):
            return events(name)
        choice = {"message": {"role": "assistant", "content": name}, "finish_reason": "stop"}
        return Response({"model": name, "choices": [choice]})

    with mock_server(answer, models) as seen:
        seen.models = models
        assistant = {"model": model, "base_url": seen.url}
        workspace.settings = override(workspace.settings, assistant=assistant)
        yield seen


def serve(server, workspace, run, spelling="{}"):
    from thumbwise.core.releases import version_name

    name = version_name(workspace.shipping.steps(), run)
    server.models.append({"id": spelling.format(name)})
    return name


def complete(app, user=None, model=BASE, question="Which form?"):
    body = {"model": model, "messages": [{"role": "user", "content": question}], "user": user}
    return app.post("/v1/chat/completions", json=body).json()


def said(app, user=None, model=BASE):
    return complete(app, user, model)["choices"][0]["message"]["content"]
