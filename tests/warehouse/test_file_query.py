"""`source.query` over files, and the manual's recipes for helpdesks."""

import json
import re
import tomllib
from datetime import datetime

import polars as pl
import pytest

from support import ROOT
from support.desk import made_up
from support.sources import WEEK, pull
from triage_audit.errors import SourceError

COLUMNS, *RECIPES = (
    tomllib.loads(block)["source"]
    for block in re.findall(r"```toml\n(.*?)```", (ROOT / "docs/helpdesks.md").read_text(), re.S)
)
ZENDESK_TABLES, ZENDESK_JSON, INTERCOM_TABLES, INTERCOM_JSON = RECIPES
# In Seoul, the first is a Sunday evening and the second a Monday morning.
START, REPLY, LATER = (
    datetime.fromisoformat(f"2024-01-07T{it}Z") for it in ("14:00", "14:30", "16:00")
)
VERDICTS = pl.DataFrame({"ticket_id": [1], "verdict": ["urgent"]})


def check(recipe, url):
    """Ticket 1 has two messages around an agent's. Nobody judged ticket 2, or wrote in it again."""
    source = recipe | {"url": url}
    _, rows = pull(source, timezone="Asia/Seoul", columns=COLUMNS["columns"] | {"score": None})
    assert rows[WEEK].sort("id").select("id", "verdict", "text", "created_at").rows() == [
        ("1", "urgent", "Help\n\nHello?\n\nMy card is gone", START),
        ("2", None, "Help\n\nOpening hours?", START),
    ]
    assert rows[WEEK].sort("id")["signals"].struct.field("later").null_count() == 1


def export(folder, name, records):
    (folder / name).write_text("".join(f"{json.dumps(it)}\n" for it in records))
    VERDICTS.cast({"ticket_id": float}).write_csv(folder / "verdicts.csv")  # as pandas may save it
    return str(folder)


def loaded(postgres, schema, tables):
    postgres.execute(f"create schema {schema}")
    postgres.execute("drop table if exists verdicts")
    postgres.load("verdicts", VERDICTS)
    for name, columns in tables.items():
        naive = pl.selectors.datetime().dt.replace_time_zone(None)
        postgres.load(name, pl.DataFrame(columns).with_columns(naive))
        postgres.execute(f"alter table {name} set schema {schema}")
    return postgres.url


def test_zendesk_in_a_warehouse(postgres):
    ticket = {"id": [1, 2], "created_at": START, "subject": "Help", "requester_id": 7}
    ticket |= {"description": ["Hello?", "Opening hours?"], "priority": ["high", None]}
    comment = {"ticket_id": 1, "user_id": [7, 9, 7], "created": [LATER, REPLY, START]}
    comment |= {"body": ["My card is gone", "We are on it", "Hello?"]}
    check(
        ZENDESK_TABLES, loaded(postgres, "zendesk", {"ticket": ticket, "ticket_comment": comment})
    )


def test_zendesks_export(tmp_path):
    said = [(7, START, "Hello?"), (9, REPLY, "We are on it"), (7, LATER, "My card is gone")]
    comments = [
        {"author_id": author, "created_at": f"{time:%FT%T}.000Z", "body": body}
        for author, time, body in said
    ]
    ticket = {"created_at": f"{START:%FT%T}.000Z", "subject": "Help"}
    tickets = [
        ticket | {"id": 1, "description": "Hello?", "priority": "high", "comments": comments},
        ticket | {"id": 2, "description": "Opening hours?", "priority": None},
    ]
    check(ZENDESK_JSON, export(tmp_path, "tickets-1.json", tickets))


def test_intercom_in_a_warehouse(postgres):
    history = {"id": [1, 1, 2], "created_at": START, "updated_at": [START, LATER, START]}
    history |= {"source_subject": "Help", "source_author_type": "user"}
    history |= {"source_body": ["<p>Hello?</p>", "<p>Hello?</p>", "<p>Opening hours?</p>"]}
    history |= {"conversation_rating_value": [None, 1, None]}
    parts = {"conversation_id": 1, "created_at": [REPLY, LATER], "author_type": ["admin", "user"]}
    parts |= {"body": ["<p>We are on it</p>", "<p>My card is gone</p>"]}
    tables = {"conversation_history": history, "conversation_part_history": parts}
    check(INTERCOM_TABLES, loaded(postgres, "intercom", tables))


def test_intercoms_json(tmp_path):
    def message(author, time, body):
        return {
            "author": {"type": author},
            "created_at": int(time.timestamp()),
            "body": f"<p>{body}</p>",
        }

    def conversation(id_, body, priority, *parts):
        first = message("user", START, body)
        return {
            **{"id": id_, "created_at": first.pop("created_at"), "priority": priority},
            "source": first | {"subject": "Help"},
            "conversation_parts": {"conversation_parts": parts},
        }

    parts = message("admin", REPLY, "We are on it"), message("user", LATER, "My card is gone")
    records = [
        conversation("1", "Hello?", "priority", *parts),
        conversation("2", "Opening hours?", None),
    ]
    check(INTERCOM_JSON, export(tmp_path, "conversations.jsonl", records))


@pytest.mark.parametrize(
    ("url", "tickets", "verdicts"),
    [
        ("tickets.parquet", "source", "'판정.csv'"),
        (".", "'tickets.csv'", "'verdicts.xlsx'"),
        (".", "read_parquet('tickets.parquet')", "read_csv('verdicts.csv', all_varchar = true)"),
    ],
)
@pytest.mark.slow
def test_files_are_joined_however_they_were_saved(desk, monkeypatch, url, tickets, verdicts):
    rows = made_up().with_columns(id=pl.int_range(pl.len()).cast(pl.String).str.zfill(5))
    own, judged = rows.select("id", "created_at", "text"), rows.select("id", "verdict", "score")
    own.write_parquet(desk.folder / "tickets.parquet")
    own.write_csv(desk.folder / "tickets.csv", datetime_format="%Y. %m. %d. %H:%M:%S")
    judged.write_csv(desk.folder / "verdicts.csv")
    judged.write_excel(desk.folder / "verdicts.xlsx")
    titled = f"AI 판정 기록\n\n{judged.write_csv(separator=';', decimal_comma=True)}"
    (desk.folder / "판정.csv").write_bytes(titled.encode("cp949"))
    query = f"select * from {tickets} as t left join {verdicts} as v using (id)"
    with monkeypatch.context() as patch:
        patch.chdir(desk.folder)
        desk("init", url, "--query", query, "--timezone", "UTC", "--force")
    assert f"({rows.filter(verdict='urgent').height} flagged)" in desk.draw(WEEK)
    items = desk.snapshot.items.join(rows, on="id")
    assert items.height == 50
    assert items["score"].to_list() == pytest.approx(items["score_right"].to_list())
    name = "tickets.csv" if "csv" in tickets else "tickets.parquet"
    assert "is the audit's source" in desk.refusal("dump", "weeks", desk.folder / name)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select * from 'missing.csv'", "No file matches"),
        ("select nothing from 'verdicts.csv'", "nothing"),
        ("select * from 'verdicts.csv'", "no column 'id'"),
        ("copy (select 1) to 'verdicts.csv'", "one SELECT"),
    ],
)
def test_a_wrong_query_is_explained(tmp_path, query, cause):
    VERDICTS.write_csv(tmp_path / "verdicts.csv")
    with pytest.raises(SourceError, match=cause):
        pull({"url": str(tmp_path), "query": query})
