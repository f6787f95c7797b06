import openpyxl
import polars as pl
import pytest

from support.desk import Desk, made_up
from triage_audit.errors import AuditError

HOSTILE = ['=HYPERLINK("x")', "+82 10", "-2+3", "@here", "00123", "1/2", "긴급\n합니다", "{=A1}"]


@pytest.fixture
def drawn(desk):
    desk.stock(made_up()).draw("2024-W01")
    return desk


def events(desk):
    with desk.audit.reading() as tx:
        return tx.label_events().sort("number")


def test_an_export_is_blind_and_private(drawn):
    sheet = drawn.sheet()
    assert sheet.columns == ["item", "text", "label", "note"]
    assert pl.read_csv(drawn.folder / "export.csv")["label"].null_count() == 50
    assert "INQ-" not in (drawn.folder / "export.csv").read_text("utf-8")
    assert (drawn.folder / "export.csv").stat().st_mode & 0o077 == 0


def test_blank_labels_stay_open_and_repeating_changes_nothing(drawn):
    sheet = drawn.sheet()
    partly = sheet.with_columns(pl.when(pl.int_range(50) < 20).then("label")).sort("text")
    assert "Stored 20 labels; 0 unchanged, 30 blank" in drawn.submit(partly)
    assert "Stored 0 labels; 20 unchanged" in drawn.submit(partly)
    assert drawn.sheet().height == 30
    assert "Stored 30 labels" in drawn.submit(
        sheet.with_columns(pl.col("label").str.to_uppercase() + " ")
    )
    assert events(drawn).height == 50


def test_an_import_is_all_or_nothing_and_names_every_problem(drawn):
    sheet = drawn.sheet()
    sheet[1, "label"], sheet[3, "item"], sheet[5, "item"] = "urgnet", "17", None
    sheet[7, "note"] = "x" * 2001
    again = sheet.head(1).with_columns(
        pl.col("label").replace({"urgent": "normal", "normal": "urgent"})
    )
    with pytest.raises(AuditError) as refusal:
        drawn.submit(pl.concat([sheet, again]))
    assert str(refusal.value).splitlines()[1:] == [
        "  row 3: 'urgnet' is not a class. Did you mean 'urgent'?",
        "  row 5: the item column does not hold an item from an export",
        "  row 7: there is a label but nothing to say what it is for",
        "  row 9: the note is longer than 2,000 characters",
        "  row 52: the same item has another label in row 2",
    ]
    assert events(drawn).is_empty()


def test_another_reviewers_or_audits_file_is_recognised(desk):
    desk.stock(made_up()).configure(review={"reviewers": ["first", "second"]}).draw("2024-W01")
    with pytest.raises(AuditError, match="is second's, not first's"):
        desk.submit(desk.sheet("Second"))
    (desk.folder / "other").mkdir()
    other = Desk(desk.folder / "other").stock(made_up())
    other.draw("2024-W01")
    with pytest.raises(AuditError, match="from another audit"):
        desk.submit(other.sheet())
    assert "Did you mean 'second'" in desk.refusal(
        "export", desk.folder / "x.csv", "--reviewer", "secnod"
    )


def test_a_reviewer_may_change_a_label_until_it_is_settled(drawn):
    sheet = drawn.sheet()
    flipped = sheet.head(1).with_columns(
        pl.col("label").replace({"urgent": "normal", "normal": "urgent"})
    )
    drawn.submit(flipped)
    drawn.submit(sheet)
    with pytest.raises(AuditError, match="row 2: this item is settled"):
        drawn.submit(flipped)
    with pytest.raises(AuditError, match=r"not among review\.leads"):
        drawn.submit(flipped, "first", "--correct")
    assert "Stored 1 label" in drawn.submit(flipped, "lead", "--correct")
    assert "Stored 0 labels" in drawn.submit(sheet)
    id_ = events(drawn)["id"][0]
    assert drawn.snapshot.items.filter(id=id_)["label"].item() == flipped["label"].item()
    assert "Corrected in 2024-W01" in drawn("correct", id_, sheet["label"][0], "--lead", "lead")
    assert events(drawn).filter(id=id_)["kind"].to_list() == [
        "label",
        "label",
        "correction",
        "correction",
    ]


def test_an_export_never_overwrites_work_or_data(drawn):
    drawn.sheet().write_csv(path := drawn.folder / "mine.csv")
    assert "not imported yet" in drawn.refusal("export", path, "--reviewer", "first")
    drawn("import", path, "--reviewer", "first")
    assert "Wrote 0 items" in drawn("export", path, "--reviewer", "first")
    made_up().write_csv(path)
    assert "is not an export" in drawn.refusal("export", path, "--reviewer", "first")


def test_text_stays_text_in_spreadsheets(desk):
    desk.stock(made_up(1, len(HOSTILE)).with_columns(text=pl.Series(HOSTILE))).draw("2024-W01")
    for name in ("items.csv", "items.xlsx"):
        desk("export", desk.folder / name, "--reviewer", "first")
    assert (desk.folder / "items.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert set(pl.read_csv(desk.folder / "items.csv")["text"]) == {
        *("'" + text for text in HOSTILE[:6]),
        *HOSTILE[6:],
    }
    book = openpyxl.load_workbook(desk.folder / "items.xlsx")
    cells = [row[1] for row in book["items"].iter_rows(min_row=2)]
    assert {(cell.value, cell.data_type) for cell in cells} == {(text, "s") for text in HOSTILE}
    [drop_down] = book["items"].data_validations.dataValidation
    assert (str(drop_down.sqref), drop_down.formula1) == ("C2:C9", "guideline!$A$2:$A$3")
    assert [cell.value for cell in book["guideline"]["A"][1:3]] == ["urgent", "normal"]
    for row in range(2, 7):
        book["items"].cell(row, 3, "normal")
    book["items"].row_dimensions[3].hidden = True  # as a filter leaves it
    book.save(desk.folder / "items.xlsx")
    assert "Stored 5 labels; 0 unchanged, 3 blank" in desk(
        "import", desk.folder / "items.xlsx", "--reviewer", "first"
    )


def known(desk, rows, chosen):
    return desk.submit(rows.select("id", label="truth"), "first", "--chosen", chosen)


def test_a_complete_set_feeds_the_trend_exactly(desk):
    rows = desk.stock(made_up(2)).rows
    with pytest.raises(AuditError, match="so it is not complete"):
        known(desk, rows.head(500), "complete")
    assert desk.snapshot.batches.is_empty()
    known(desk, rows, "complete")
    assert "Stored 0 labels" in known(desk, rows, "complete")
    report = desk.json("report")
    exact = (rows.filter(truth="urgent")["verdict"] == "urgent").mean()
    assert report["pooled"]["recall"] == pytest.approx(
        dict.fromkeys(("value", "low", "high"), exact)
    )
    assert report["alarm"]["weeks_to_learn"] == 10


def test_a_random_set_is_weighted_up_to_its_week(desk):
    known(desk.stock(made_up()), made_up().sample(120, seed=0), "random")
    [week] = desk.json("report")["weeks"]
    assert (week["labelled"], sum(week["estimated"].values())) == (120, pytest.approx(300))


def test_a_reported_miss_is_listed_but_enters_no_estimate(history):
    before = history.json("report")
    sampled = history.snapshot.items["id"].implode()
    missed = history.rows.filter(
        ~pl.col("id").is_in(sampled), truth="urgent", verdict="normal"
    ).head(5)
    known(history, missed, "reported")
    after = history.json("report")
    assert (after["weeks"], after["pooled"]) == (before["weeks"], before["pooled"])
    assert {miss["id"] for miss in after["misses"] if miss["kind"] == "unsampled"} == set(
        missed["id"]
    )
    with pytest.raises(AuditError, match="row 2: the source has no inquiry with this id"):
        known(history, missed.head(1).with_columns(id=pl.lit("o'nowhere")), "other")
