from support.desk import made_up


def test_a_week_from_source_to_recall(desk, slack):
    desk.stock(made_up())
    assert "50 to review, of 300 inquiries" in desk("run", "--week", "2024-W01")
    assert len(slack.saying("batch for 2024-W01 is ready")) == 1
    desk.label()
    [week] = desk.json("report")["weeks"]
    assert (week["labelled"], week["state"], week["provisional"]) == (50, "learning", False)


def test_postgres(desk, postgres):
    postgres.load("a", made_up().drop("truth"))
    desk.configure(source={"url": postgres.url, "table": "a"})
    assert "50 to review, of 300 inquiries" in desk("run", "--week", "2024-W01")
