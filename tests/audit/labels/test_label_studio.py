import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from support import label_studio, services
from support.desk import Desk, made_up
from triage_audit import environment
from triage_audit import label_studio as adapter
from triage_audit.audit.labels import studio_queue
from triage_audit.audit.state import erasure

pytestmark = pytest.mark.usefixtures("prefect")

WEEK = "2024-W01"
SIZE = 12


@pytest.fixture(scope="module")
def member(tmp_path_factory):
    with label_studio.server(tmp_path_factory.mktemp("label-studio")) as member:
        yield member


def connect(desk, monkeypatch, url, token="a-token"):
    monkeypatch.setenv(environment.LABEL_STUDIO_TOKEN, token)
    review = {"sample_size": SIZE, "reviewers": ["label-studio"], "label_studio": {"url": url}}
    return desk.stock(made_up(2)).configure(review=review)


@pytest.fixture
def desk(desk, member, monkeypatch):
    return connect(desk, monkeypatch, member.url, member.token)


@pytest.fixture
def project(desk, member):
    """The project that the audit made for itself."""

    def find():
        with desk.audit.reading() as tx:
            [found] = member.projects(tx.identity.code)
        return found

    return find


@pytest.fixture
def tasks(member, project):
    return lambda: member.tasks(project()["id"])


def tokens(tasks):
    return [task["data"]["item"] for task in tasks]


def queue(desk):
    return desk.snapshot.queue("label-studio").filter("is_open")["token"].to_list()


def answer(desk, task):
    row = desk.snapshot.answers.row(
        by_predicate=pl.col("token") == task["data"]["item"], named=True
    )
    return "open" if row["is_open"] else "skipped" if row["is_skipped"] else row["label"]


def exchange(desk):
    return "\n".join(studio_queue.synchronise(desk.audit).lines)


def test_a_week_goes_out_blind_and_comes_back_as_recall(desk, member, project, tasks, slack):
    desk.configure(review={"guideline": "Urgent: <b>today</b>\n긴급"})
    assert f"{SIZE} items pushed" in desk("run", "--week", WEEK)
    assert project()["expert_instruction"] == "Urgent: &lt;b&gt;today&lt;/b&gt;<br>긴급"
    assert project()["parsed_label_config"]["label"]["labels"] == ["urgent", "normal"]
    pushed = tasks()
    assert tokens(pushed) == queue(desk)
    assert all(set(it["data"]) == {"item", "text"} for it in pushed)
    assert not any(it["meta"] or it["predictions"] for it in pushed)

    truth = dict(desk.rows.select("text", "truth").rows())
    given = [member.annotate(task, truth[task["data"]["text"]]) for task in pushed]
    assert f"{SIZE} answers pulled, 0 items pushed, 0 open" in desk("collect")
    [week] = desk.json("report")["weeks"]
    assert (week["labelled"], week["provisional"]) == (SIZE, False)

    settled = answer(desk, pushed[0])
    member.edit(given[0], "normal" if settled == "urgent" else "urgent")
    for _ in range(2):
        assert f"after they were settled: {pushed[0]['id']}." in desk("collect")
    assert answer(desk, pushed[0]) == settled
    assert len(slack.saying("after they were settled")) == 1


def test_edits_skips_repeats_and_unusable_annotations(desk, member, tasks, slack):
    desk("run", "--week", WEEK)
    edited, skipped, repeated, outvoted, deleted, unknown, empty, both = tasks()[:8]
    first = member.annotate(edited, "urgent", note="a note")
    member.annotate(skipped, "urgent", skip=True)
    for label in ("normal", "urgent"):
        member.annotate(repeated, label)
    member.annotate(outvoted, "normal")
    member.annotate(outvoted, skip=True)
    gone = member.annotate(deleted, "normal")
    wrong = member.annotate(unknown, "call me on 555-0100")
    member.annotate(empty)
    member.annotate(both, "urgent", "normal")
    said = desk("collect")
    stored = [answer(desk, task) for task in tasks()[:8]]
    assert stored == ["urgent", "skipped", "urgent", "normal", "normal", "open", "open", "open"]
    assert desk.snapshot.answers["note"].drop_nulls().to_list() == ["a note"]
    assert f"classes chosen: {unknown['id']}, {empty['id']}, {both['id']}." in said
    assert "555" not in said + "".join(slack.messages)

    member.edit(first, "normal")
    member.edit(wrong, "Normal")
    member.call("DELETE", f"annotations/{gone}/")
    assert "3 answers pulled, 0 items pushed" in desk("collect")
    assert [answer(desk, it) for it in (edited, unknown, deleted)] == ["normal", "normal", "open"]
    assert "0 answers pulled" in exchange(desk)
    assert len(slack.saying("classes chosen")) == 1


def test_a_later_label_from_a_file_stands(desk, member, tasks):
    desk("run", "--week", WEEK)
    annotated, untouched = tasks()[:2]
    member.annotate(annotated, "urgent")
    exchange(desk)
    sheet = pl.DataFrame({"item": tokens([annotated, untouched]), "label": "normal"})
    desk.submit(sheet, "label-studio")
    assert "0 answers pulled" in exchange(desk)
    assert answer(desk, annotated) == "normal"
    assert untouched["id"] not in [task["id"] for task in tasks()]


def test_items_are_pushed_once_after_a_kill_and_by_two_at_once(desk, member, tasks, monkeypatch):
    add = adapter.Project.add

    def add_some_and_die(project, items):
        add(project, items[:5])
        raise SystemExit

    desk.configure(review={"label_studio": None})("backfill", WEEK, "2024-W02")
    desk.configure(review={"label_studio": {"url": member.url}})
    with monkeypatch.context() as patch:
        patch.setattr(adapter.Project, "add", add_some_and_die)
        with pytest.raises(SystemExit):
            exchange(desk)
    monkeypatch.setattr(adapter, "_AT_A_TIME", 7)  # several imports, and several pages
    with ThreadPoolExecutor() as pool:
        idle, busy = sorted(pool.map(exchange, [desk, desk]))
    assert ", 0 items pushed" in idle
    assert ", 19 items pushed" in busy
    assert tokens(tasks()) == queue(desk)


def test_copied_deleted_and_foreign_tasks(desk, member, project, tasks):
    desk("run", "--week", WEEK)
    copied, deleted = tasks()[:2]
    number = project()["id"]
    member.call("POST", f"projects/{number}/import", [copied["data"], {"text": "not ours"}])
    member.call("DELETE", f"tasks/{deleted['id']}/")
    member.call("PATCH", f"projects/{number}/", {"title": "Renamed"})
    assert "1 items pushed" in exchange(desk)
    [foreign] = [task for task in tasks() if "item" not in task["data"]]
    assert sorted(tokens(it for it in tasks() if it["id"] != foreign["id"])) == sorted(queue(desk))


def test_handed_on_items_leave_the_project(desk, member, tasks):
    desk("run", "--week", WEEK)
    late = tasks()[0]
    member.annotate(late, "urgent")
    desk.configure(review={"reviewers": ["label-studio", "first"]})("hand-on", "label-studio")
    exchange(desk)
    assert tokens(tasks()) == tokens([late])
    assert answer(desk, late) == "urgent"


def test_a_redraw_replaces_the_tasks_unless_one_is_labelled(desk, member, tasks):
    desk("run", "--week", WEEK)
    before = tokens(tasks())
    desk("run", "--week", WEEK, "--redraw")
    assert tokens(tasks()) == queue(desk) != before
    member.annotate(tasks()[0], "urgent")
    assert "already has labels" in desk.refusal("run", "--week", WEEK, "--redraw")


def test_erased_and_expired_text_leaves_label_studio(desk, member, tasks, days_pass):
    desk("run", "--week", WEEK)
    labelled, waiting = tasks()[:2]
    member.annotate(labelled, "urgent", note="quotes the customer")
    erased = desk.snapshot.answers.filter(pl.col("token").is_in(tokens([labelled, waiting])))
    erasure.erase(desk.audit, erased["id"].to_list())
    exchange(desk)
    texts = {task["data"]["item"]: task["data"]["text"] for task in tasks()}
    assert labelled["data"]["item"] not in texts
    assert waiting["data"]["item"] not in texts
    assert answer(desk, labelled) == "urgent"
    assert desk.snapshot.answers["note"].drop_nulls().is_empty()

    desk.configure(keep_text_weeks=1)
    days_pass(8)
    desk("collect")
    assert tasks() == []


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_follow_up_round_is_pushed_by_the_same_collect(
    desk, member, tasks, days_pass, is_finished
):
    desk.configure(review={"second_look": True})("run", "--week", WEEK)
    for task in tasks()[: SIZE if is_finished else SIZE - 1]:
        member.annotate(task, "urgent")
    days_pass(0 if is_finished else 6)
    desk("collect")
    second_looks = desk.snapshot.answers.filter(purpose="second_look")["token"].sort().to_list()
    assert second_looks
    assert tokens(tasks()[SIZE:]) == second_looks


def test_a_project_of_the_teams_own(desk, member):
    interface = """<View><{} name="body" value="$text"/><Choices name="triage" toName="body">
        <Choice value="Urgent"/><Choice value="Normal"/></Choices></View>"""
    number = member.call(
        "POST", "projects/", {"title": "Ours", "label_config": interface.format("HyperText")}
    )["id"]
    desk.configure(review={"label_studio": {"project": number}})
    assert "in a Text tag alone" in desk("run", "--week", WEEK)
    assert member.call("GET", f"projects/{number}/")["task_number"] == 0

    member.call("PATCH", f"projects/{number}/", {"label_config": interface.format("Text")})
    exchange(desk)
    task = member.tasks(number)[0]
    result = label_studio.result("Urgent")[0] | {"from_name": "triage", "to_name": "body"}
    member.call("POST", f"tasks/{task['id']}/annotations/", {"result": [result]})
    exchange(desk)
    assert answer(desk, task) == "urgent"

    desk.configure(review={"label_studio": {"project": 10**6}})
    assert "it answered 404" in exchange(desk)


def test_a_new_class_and_guideline_reach_the_project(desk, project):
    desk("run", "--week", WEEK)
    classes = ["urgent", "normal", 'spam & "junk"']
    desk.configure(classes={"all": classes}, review={"guideline": "Spam is new."})
    exchange(desk)
    assert project()["parsed_label_config"]["label"]["labels"] == classes
    assert project()["expert_instruction"] == "Spam is new."


def test_a_personal_token_works_and_a_wrong_one_is_named(desk, member, monkeypatch):
    monkeypatch.setenv(environment.LABEL_STUDIO_TOKEN, "wrong")
    assert f"refuses the token in {environment.LABEL_STUDIO_TOKEN}" in desk("run", "--week", WEEK)
    monkeypatch.setenv(environment.LABEL_STUDIO_TOKEN, member.call("POST", "token/")["token"])
    assert f"{SIZE} items pushed" in exchange(desk)


def test_markup_shows_as_text_and_a_key_labels_it(desk, member, project, tasks, browser):
    text = '<img src="x" onerror="window.ran = true"><b>환불</b> &amp; $text'
    desk.stock(desk.rows.with_columns(text=pl.lit(text)))("run", "--week", WEEK)
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        context.route(lambda url: not url.startswith(member.url), lambda route: route.abort())
        page = context.new_page()
        page.goto(f"{member.url}/user/login/")
        page.fill("#email", member.email)
        page.fill("#password", member.password)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.goto(f"{member.url}/projects/{project()['id']}/data?labeling=1")
        page.get_by_text(text, exact=True).first.wait_for()
        assert page.evaluate("window.ran") is None
        page.keyboard.press("1")
        with page.expect_response(lambda response: "/annotations" in response.url):
            page.get_by_role("button", name="submit").first.click()
    exchange(desk)
    assert answer(desk, tasks()[0]) == "urgent"


class TestWithoutAServer:
    @pytest.fixture
    def desk(self, prefect, tmp_path, monkeypatch):
        return connect(Desk(tmp_path), monkeypatch, f"http://127.0.0.1:{services.free_port()}")

    def test_an_outage_alerts_once_and_the_rest_goes_on(self, desk, slack):
        assert "Label Studio was left out: it does not answer" in desk("run", "--week", WEEK)
        desk("collect")
        assert len(slack.saying("(Label Studio): it does not answer")) == 1
        assert len(slack.saying(f"batch for {WEEK} is ready")) == 1

    def test_a_missing_token_is_named(self, desk, monkeypatch):
        monkeypatch.delenv(environment.LABEL_STUDIO_TOKEN)
        assert f"{environment.LABEL_STUDIO_TOKEN} is not set" in exchange(desk)

    def test_a_missing_sdk_names_the_extra(self, desk, monkeypatch):
        monkeypatch.setitem(sys.modules, "label_studio_sdk", None)
        assert ".[label-studio]" in exchange(desk)
