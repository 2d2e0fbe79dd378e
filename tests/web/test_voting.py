import pytest

from tests.api.test_judging import BAD, GOOD, ask
from tests.web.conftest import check_accessibility, sqlite_only


def test_only_reviewers_vote(workspace, client):
    ask(workspace, [(BAD, GOOD)])
    url = client("reviewer").get("/votes").url.path
    assert client("rater").get(url).status_code == 403
    assert client("rater").post(url, data={"vote": "a"}).status_code == 403
    assert client("reviewer").post(url, data={"vote": "after"}).status_code == 400
    assert client("reviewer").post("/votes/none", data={"vote": "a"}).status_code == 404
    assert "the one pair" in client("reviewer").post(url, data={"vote": "a"}).text
    assert "0 of 1 voted" in client("reviewer", "other").get("/votes").text


@sqlite_only
def test_the_page_is_the_same_whichever_model_wrote_which(workspace, client):
    reviewer = client("reviewer")
    assert "Nothing to vote on" in reviewer.get("/votes").text
    pages = []
    for pair in ((BAD, "<script>x</script>"), ("<script>x</script>", BAD)):
        ask(workspace, [pair])
        shown = reviewer.get("/votes")
        pages.append((shown.url, shown.text))
    assert pages[0] == pages[1]
    assert "<script>x" not in shown.text


@sqlite_only
def test_voting_by_keyboard(workspace, visit):
    expect = pytest.importorskip("playwright.sync_api").expect
    ask(workspace, [(BAD, GOOD)] * 2)
    page = visit("reviewer", "/votes")
    check_accessibility(page)

    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    def press_good():
        press("a" if GOOD in page.locator(".answer").first.inner_text() else "b")

    press("t")
    expect(page.get_by_text("1 of 2 voted")).to_be_visible()
    press("p")
    expect(page.get_by_role("button", name="Tie")).to_have_attribute("aria-pressed", "true")
    check_accessibility(page)
    press_good()
    press_good()
    expect(page.get_by_role("heading", name="You have voted on all 2 pairs")).to_be_visible()
    assert ask(workspace, [(BAD, GOOD)] * 2).reviewers == ["after", "after"]
