from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
import pytest
from scipy import stats

from support.desk import made_up
from support.page import OTHER, answer, serving

pytestmark = pytest.mark.slow

DRIFTED = made_up(1, 1000, drift_after=0)
HOSTILE = "<img src=x onerror=\"document.title='hacked'\"> {{ 7*7 }} =1+1 </textarea> "


def finish(client, truth, change=lambda label: label):
    for item in client.get("queue").json()["open"]:
        assert answer(client, item, change(truth[item["text"]])).status_code == 200


@pytest.fixture
def site(desk):
    review = {
        "reviewers": ["a", "b"],
        "second_look": True,
        "sample_size": 20,
        "guideline": "<b>Be kind</b>",
    }
    desk.stock(DRIFTED.with_columns(text=HOSTILE + pl.col("text"))).configure(review=review).draw(
        "2024-W01"
    )
    with serving(desk) as served:
        yield served


def test_two_reviewers_and_a_lead_by_keyboard(site, browser):
    truth, requested = site.desk.truth, []

    def visit(name):
        page = browser.new_context().new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.goto(site.link(name))
        page.wait_for_selector("main[aria-busy=false]")
        return page

    def press(page, key):
        page.keyboard.press(key)
        page.wait_for_selector("main[aria-busy=false]")

    def work(page, slip=None):
        while page.is_visible("#work") or page.is_visible("#continue"):
            if page.is_visible("#continue"):
                press(page, "Space")
            text = page.text_content("#text")
            press(page, "12"[(truth[text] == "normal") != (text == slip)])

    a = visit("a")
    first = a.text_content("#text")
    assert first.startswith(HOSTILE)
    assert a.text_content("#guideline") == "<b>Be kind</b>"
    press(a, "1")
    press(a, "u")
    assert (a.text_content("#text"), a.text_content("#count")) == (first, "0 / 12")
    press(a, "n")
    a.keyboard.type("unsure 1")
    press(a, "Enter")
    press(a, "s")
    second = a.text_content("#text")
    a.reload()
    a.wait_for_selector("#work")
    assert (a.text_content("#text"), a.text_content("#count")) == (second, "1 / 12")
    assert site.desk.json("report")["weeks"][0]["skipped"] == 1
    work(a)
    a.click("#revisit")
    assert (a.text_content("#text"), a.input_value("#note")) == (first, "unsure 1")
    work(a)

    snapshot = site.desk.snapshot
    slip = site.desk.audit.with_text(snapshot.answers.filter(purpose="overlap"))["text"][0]
    work(visit("b"), slip)
    work(visit("a"))
    lead = visit("lead")
    assert (lead.text_content("#text"), lead.text_content("#said")) == (slip, "normal / urgent")
    press(lead, "g")
    work(lead)
    lead.click("[data-view=report]")
    report = lead.frame_locator("#report")
    assert "of every 100 urgent inquiries" in report.locator(".headline").inner_text()
    assert report.locator(".quote").first.text_content().startswith(HOSTILE)
    assert site.desk.json("report")["agreement"]["causes"][0]["cause"] == "guideline_gap"
    assert not site.desk.json("status")["open_batches"]
    a.click("[data-view=results]")
    a.wait_for_selector("#results h2")
    assert a.locator("#results .quote").first.text_content().startswith(HOSTILE)
    assert all(url.startswith(site.url) for url in requested)


def test_the_page_stays_on_an_item_that_was_not_saved(site, browser):
    page = browser.new_context().new_page()
    page.goto(site.link("a"))
    page.wait_for_selector("#work")
    shown = page.text_content("#text")
    site.server.kill()
    site.server.wait()
    page.keyboard.press("1")
    assert "nothing was saved" in page.wait_for_selector("#error").inner_text()
    assert page.text_content("#text") == shown


def test_nothing_unsettled_reaches_a_reviewer(site):
    truth, a, b = site.desk.truth, site.client("a"), site.client("b")
    for item in a.get("queue").json()["open"]:
        a.post(
            "answer",
            json={"token": item["token"], "kind": "label", "label": "urgent", "note": "a's note"},
        )
    for _ in range(2):
        queue = b.get("queue").json()
        items = [*queue.pop("open"), *queue.pop("answered"), *queue.pop("skipped")]
        assert {key for item in items for key in item} == {
            "token",
            "batch",
            "text",
            "note",
            "revision",
            "done",
            "total",
        }
        assert set(queue) == {
            "name",
            "is_reviewer",
            "is_lead",
            "left",
            "title",
            "classes",
            "guideline",
        }
        seen = str(items) + b.get("results").text + a.get("results").text
        assert not any(secret in seen for secret in ("INQ-", "a's note", "urgent", "normal"))
        assert [b.get(view).status_code for view in ("conflicts", "report")] == [403, 403]
        finish(b, truth)
    conflicts = site.client("lead").get("conflicts").json()["open"]
    assert {key for item in conflicts for key in item} == {
        "token",
        "batch",
        "text",
        "labels",
        "notes",
    }
    assert "No labels yet" in site.client("lead").get("report").text
    assert answer(b, conflicts[0], "normal").status_code == 409


def test_position_does_not_predict_the_verdict(desk):
    desk.stock(made_up(12)).backfill("2024-W01", "2024-W12")
    rows = desk.sheet().with_row_index().join(desk.rows, on="text")
    # Tokens are truly random, so this cannot be seeded: the bar allows one failure in a million.
    for hidden in (rows["verdict"] == "urgent", rows["score"], rows["created_at"].dt.weekday()):
        assert stats.spearmanr(rows["index"] % 50, hidden).pvalue > 3e-7


def test_without_a_working_link_nothing_shows_or_is_taken(site):
    a = site.client("a")
    [item, *_] = a.get("queue").json()["open"]
    stranger = httpx.Client(base_url=site.url + "api/", trust_env=False)
    assert "(ref" not in stranger.get(site.url).text
    assert answer(site.client("b"), item, "urgent").status_code == 409
    for headers in ({"Origin": "https://elsewhere.example"}, {"Sec-Fetch-Site": "cross-site"}):
        assert (
            a.post(
                "answer", json={"token": item["token"], "kind": "skip"}, headers=headers
            ).status_code
            == 403
        )
    assert a.post("answer", content="x" * 70_000).status_code == 413
    assert a.post("answer", content="{").status_code == 400
    site.desk("link", "a", "--revoke")
    for client in (stranger, a):
        statuses = {
            client.get(view).status_code for view in ("queue", "results", "conflicts", "report")
        }
        assert statuses | {answer(client, item, "urgent").status_code} == {403}
    assert site.desk.snapshot.answers["is_open"].all()
    assert site.link("b").partition("#")[2].encode() not in site.desk.audit.store.path.read_bytes()


def test_a_lead_who_reviews_waits_for_their_own_items(desk):
    desk.stock(DRIFTED).configure(
        review={"reviewers": ["a", "b"], "leads": ["a"], "overlap": 1}
    ).draw("2024-W01")
    truth = desk.truth
    desk.label("b")
    with serving(desk) as site:
        a = site.client("a")
        [item, *_] = a.get("queue").json()["open"]
        answer(a, item, OTHER[truth[item["text"]]])
        assert not a.get("conflicts").json()["open"]
        assert "No labels yet" in a.get("report").text
        finish(a, truth)
        [conflict] = a.get("conflicts").json()["open"]
        answer(a, conflict, truth[conflict["text"]])
        assert "The AI catches about" in a.get("report").text


def test_the_last_label_can_be_undone_until_verdicts_are_seen(desk):
    desk.stock(made_up()).configure(review={"sample_size": 10}).draw("2024-W01")
    with serving(desk) as site:
        client = site.client("first")
        undo = {"token": client.get("queue").json()["open"][-1]["token"], "kind": "undo"}
        finish(client, desk.truth)
        assert client.post("answer", json=undo).status_code == 200
        finish(client, desk.truth)
        assert "AI: normal" in client.get("results").text
        assert client.post("answer", json=undo).status_code == 409


def test_ten_reviewers_at_once_during_a_backfill(prefect, desk):
    names = [f"r{number}" for number in range(10)]
    desk.stock(made_up(9)).configure(review={"reviewers": names, "sample_size": 100}).draw(
        "2024-W09"
    )
    truth = desk.truth
    with serving(desk) as site, ThreadPoolExecutor(10) as pool:
        clients = [site.client(name) for name in names]
        queues = [client.get("queue").json()["open"] for client in clients]

        def label(client, items):
            return [answer(client, item, truth[item["text"]]).status_code for item in items]

        with desk.spawn("backfill", "2024-W01", "2024-W08") as backfill:
            assert "[1/8]" in backfill.stdout.readline()
            statuses = [status for own in pool.map(label, clients, queues) for status in own]
            backfill.communicate()
    assert (backfill.returncode, statuses) == (0, [200] * 120)
    assert desk.snapshot.answers.filter(batch="2024-W09")["label"].count() == 120
