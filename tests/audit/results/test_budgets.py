import json

from support.desk import command, made_up


def test_more_labels_buy_narrower_intervals_and_earlier_alarms(history):
    few, many = history.json("simulate", "--labels", 200, "--labels", 25)["budgets"]
    assert many["width_12_weeks"] < few["width_12_weeks"] < few["width_1_week"]
    assert many["weeks_to_alarm"] <= few["weeks_to_alarm"]


def test_a_labelled_file_and_a_volume_that_is_too_low(tmp_path):
    made_up(1, 3000).write_csv(path := tmp_path / "labelled.csv")
    arguments = ("simulate", path, "--actual", "truth", "--costly", "Urgent", "--labels", 50)
    outlook = json.loads(command(*arguments, "--per-week", 2000, "--json"))
    urgent = made_up(1, 3000).filter(truth="urgent")
    assert outlook["recall"] == (urgent["verdict"] == "urgent").mean()
    assert outlook["budgets"][0]["weeks_to_alarm"] < 12
    assert "the volume is too low" in command(*arguments, "--per-week", 8)
