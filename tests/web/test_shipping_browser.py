from tests.api.test_promoting import people, rate
from tests.shipping import BASE, gated, good_run
from tests.web.conftest import check_accessibility, sqlite_only
from tests.web.upstream import connect


@sqlite_only
def test_a_trial_is_started_on_the_runs_page_and_read_on_the_overview(workspace, visit):
    connect(workspace, model=BASE)
    rate(workspace, BASE, people(20, 20), days=-30)
    first = workspace.promote(good_run(workspace, "1"))
    gated(workspace, good_run(workspace, "bad"), "reject", first.run)
    good_run(workspace, "2", "cannot tell", first.run)
    page = visit("admin", "/runs")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Start a trial").click()
    page.get_by_text("History").click()
    page.get_by_text("Commands for a model server").click()
    check_accessibility(page)

    rate(workspace, first.version, people(34, 6))
    rate(workspace, workspace.shipping.served().trial.version, people(5, 1, "drawn"))
    page.get_by_role("link", name="rates").click()
    text = page.locator("#versions").inner_text()
    assert f"Users like {first.version} more than {BASE}: +35 points" in text
    assert "do not show whether" in text
    check_accessibility(page)
