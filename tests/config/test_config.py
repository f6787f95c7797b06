import subprocess
import tomllib

import polars as pl
import pytest

from support.desk import Desk, command, made_up, process
from triage_audit.errors import AuditError


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"review": {"sample_sise": 50}},
            "review.sample_sise is not a setting. Did you mean 'sample_size'",
        ),
        ({"review": {"recall_floor": 0.8}}, "recall_floor belongs under [alerts]"),
        (
            {"alerts": {"recall_floor": 80}},
            "alerts.recall_floor: it should be less than 1 (found 80)",
        ),
        ({"timezone": "Seoul"}, "Use a name such as 'Asia/Seoul'"),
        ({"classes": {"costly": "urgnet"}}, "Did you mean 'urgent'"),
        ({"classes": {"values": {"urgent": ["P1"], "normal": ["p1"]}}}, "to two classes"),
        ({"source": {"columns": {"verdict": None}}}, "source.columns.verdict is missing"),
        ({"source": {"columns": {"confidence": "c"}}}, "score or confidence, not both"),
        ({"source": {"columns": {"text": ["text", "verdict"]}}}, "reviewers would see it"),
        ({"source": {"columns": {"signals": ["text"]}}}, "reviewers would see it"),
        ({"classes": {"costly": ["urgent", "normal"]}}, "nothing could be missed"),
        ({"ranking": {"llm": {"url": "http://127.0.0.1", "model": "m"}}}, "needs review.guideline"),
        ({"review": {"sampling": "smart"}}, "'risk' or 'uniform'"),
    ],
)
def test_a_wrong_key_is_named_with_what_is_right(tmp_path, changes, words):
    assert words in Desk(tmp_path).configure(**changes).refusal("status")


def test_a_config_saved_by_notepad_with_numbers_for_classes(tmp_path):
    desk = Desk(tmp_path).configure(name="고객센터 문의", classes={"all": [0, 1], "costly": 1})
    desk.path.write_bytes(desk.path.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert (desk.audit.config.name, desk.audit.config.classes.ordered) == (
        "고객센터 문의",
        ["1", "0"],
    )


def test_an_error_is_one_message_and_a_failing_status(tmp_path):
    done = subprocess.run(process("status"), cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: There is no audit.toml")
    assert done.stderr.count("\n") == 1


def test_init_asks_for_the_floor_and_writes_a_config_that_runs(desk):
    desk.stock(made_up()).path.unlink()
    line = process("init", "inquiries.parquet", "--timezone", "UTC")
    said = subprocess.run(
        line, cwd=desk.folder, input="15\n", capture_output=True, text=True
    ).stdout
    assert "how many misses can you tolerate" in said
    assert "model's original verdict" in said
    config = desk.audit.config
    assert (config.alerts.recall_floor, config.classes.costly) == (0.85, ["urgent"])
    assert config.source.columns.names == [
        "id",
        "created_at",
        "text",
        "verdict",
        "score",
        "model_version",
    ]
    assert "50 to review" in desk.draw("2024-W01")
    assert "exists" in desk.refusal("init", desk.folder / "inquiries.parquet")


def test_init_reads_korean_excel(tmp_path):
    rows = made_up().filter(language="ko").select(
        접수번호="id",
        접수일시=pl.col("created_at").dt.strftime("%Y-%m-%d %H:%M"),
        제목=pl.lit("문의"),
        문의내용="text",
        최종분류=pl.col("truth").replace({"urgent": "긴급", "normal": "일반"}),
        AI판정=pl.col("verdict").replace({"urgent": "긴급", "normal": "일반"}),
        신뢰도=(pl.col("score") * 100).round(),
    )  # fmt: skip
    (tmp_path / "문의.csv").write_bytes(rows.write_csv().encode("cp949"))
    said = command("--config", tmp_path / "audit.toml", "init", tmp_path / "문의.csv")
    written = tomllib.loads((tmp_path / "audit.toml").read_text("utf-8"))
    assert list(written["source"]["columns"].values()) == [
        "접수번호",
        "접수일시",
        ["제목", "문의내용"],
        "AI판정",
        "신뢰도",
    ]
    assert (written["classes"]["costly"], written["language"]) == ("긴급", "ko")
    assert written["source"]["score_range"] == [0, 100]
    assert "Other candidates: 최종분류" in said


def test_init_keeps_a_password_out_of_the_config(prefect, desk, postgres, monkeypatch):
    postgres.load("for_init", made_up().drop("truth"))
    said = desk("init", postgres.url, "--table", "for_init", "--timezone", "UTC", "--force")
    assert postgres.password not in said + desk.path.read_text()
    assert "TRIAGE_AUDIT_SOURCE_PASSWORD" in desk.refusal("run", "--week", "2024-W01")
    monkeypatch.setenv("TRIAGE_AUDIT_SOURCE_PASSWORD", postgres.password)
    assert "50 to review" in desk.draw("2024-W01")


def test_init_says_what_it_cannot_find(tmp_path):
    made_up().select("id", "text", "verdict").write_csv(tmp_path / "undated.csv")
    with pytest.raises(AuditError, match="No column looks like a time"):
        command("--config", tmp_path / "audit.toml", "init", tmp_path / "undated.csv")
