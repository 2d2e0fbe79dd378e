import json
import re

import pytest

from tests.engine.mock_server import Response, error, mock_server
from tests.shipping import BASE, complete, good_run, model_server, said, serve
from tests.web.conftest import sqlite_only
from thumbwise import Workspace
from thumbwise.api.promoting import NotServedError
from thumbwise.core.errors import ConflictError
from thumbwise.core.releases import is_in_trial
from thumbwise.engine.protocol import Generation
from thumbwise.serving import assistant, local


def elsewhere(workspace):
    """As a command in another process has it."""
    return Workspace(workspace.path, workspace.settings)


def test_users_move_only_to_a_name_that_their_server_has(workspace, client, monkeypatch):
    with model_server(workspace) as server:
        app, run = client("rater", app=True), good_run(workspace, "1")
        with pytest.raises(NotServedError, match="ollama create thumbwise-v1"):
            elsewhere(workspace).promote()
        assert (said(app), workspace.shipping.steps()) == (BASE, [])

        version = serve(server, workspace, run, "{}:latest")
        server.models.append({"id": "titles"})
        elsewhere(workspace).promote()
        assert {said(app, model=name) for name in (BASE, "thumbwise", None)} == {
            f"{version}:latest"
        }
        assert said(app, model="titles") == "titles"
        assert app.get("/v1/models").json()["data"][-1]["id"] == "thumbwise"
        app.post("/api/ratings", json={"id": complete(app, "ann")["id"], "kind": "like"})
        assert [one.model for one in workspace.overview().models] == [version]

        # The server is restarted without it.
        monkeypatch.setattr(assistant, "_SECONDS_BETWEEN_LISTINGS", 1e-9)
        del server.models[1:]
        assert said(app) == BASE

        server.models[:] = [{"id": version}]
        with pytest.raises(ConflictError, match="--force"):
            workspace.rollback()
        server.models.append({"id": BASE})
        elsewhere(workspace).rollback()
        assert said(app) == BASE


def test_a_server_with_no_list_is_asked_which_model_answers():
    replies = [error(404), Response({"model": "other"})]
    with mock_server(lambda body: replies.pop(0) if replies else Response(body)) as server:
        workspace = Workspace(assistant={"model": BASE, "base_url": server.url})
        good_run(workspace, "1")
        for _ in range(2):
            with pytest.raises(NotServedError):
                workspace.promote()
        replies.append(error(500))
        with pytest.raises(NotServedError, match="status 500"):
            workspace.promote()
        assert workspace.promote().changed


class Named:
    def __init__(self, weights, precision):
        self.weights = weights

    def sample(self, request, temperature, on_text):
        return Generation(self.weights, "end")


@sqlite_only
def test_a_trial_keeps_each_user_on_one_side_in_the_chat_and_the_proxy(
    workspace, client, monkeypatch
):
    monkeypatch.setattr(local, "open_engine", Named)
    first = workspace.promote(good_run(workspace, "1"))
    app = client("rater", app=True)
    assert first.run in said(app)
    tried = elsewhere(workspace).promote(
        good_run(workspace, "2", "cannot tell", first.run), trial=True
    )
    trial = workspace.shipping.served().trial
    sides = {is_in_trial(trial, f"u{n}"): f"u{n}" for n in range(200)}
    for drawn, name in sides.items():
        expected = tried if drawn else first
        person = client("rater", name)
        assert all(expected.run in said(one, name) for one in (app, app, person))
        assert expected.run in said(person, sides[not drawn])
        assert expected.version in person.get("/chat").text
        assert expected.run in person.post("/chat/ask", json={"text": "Which form?"}).text
        chat = re.search(r"chat-[0-9a-f]{20}\b", person.get("/chat").text)[0]
        assert expected.version in json.dumps(person.get(f"/api/chats/{chat}").json())
    assert first.run in said(app, None)
    assert first.run in said(app, sides[True], first.version)
    assert app.get("/v1/models").json()["data"][0]["id"] == first.version


@sqlite_only
def test_an_admin_promotes_and_rolls_back_on_the_runs_page(workspace, client):
    with model_server(workspace) as server:
        run, admin = good_run(workspace, "1"), client("admin")
        assert "/runs/promote" not in client("reviewer").get("/runs").text
        refused = admin.post("/runs/promote", data={"run": run})
        assert (refused.status_code, "vllm serve" in refused.text) == (409, True)
        version = serve(server, workspace, run)
        assert f"Served as {version}" in admin.post("/runs/promote", data={"run": run}).text
        assert admin.post("/runs/rollback", data={"after": 1}).status_code == 200
        assert admin.post("/runs/rollback", data={"after": 1}).status_code == 409
        assert [step.by for step in workspace.shipping.steps()] == ["admin", "admin"]
