import csv
import io
from pathlib import Path

import pytest

from mlc.experiment.charts import make_charts
from mlc.experiment.exports import to_csv
from mlc.experiment.page import render_page
from mlc.experiment.rows import Spread, make_row
from mlc.experiment.store import Experiment, Trial
from mlc.experiment.table import render_table
from mlc.home import Home
from tests.browser import MARKUP

HOME = Home("/home")


def done(**metrics):
    return Trial("done", 1.0, metrics=metrics, environment={"cpu": "Z80", "packages": {"six": "1"}})


def experiment_of(rows, repeat=1):
    axes = {name: list(dict.fromkeys(row.config[name] for row in rows)) for name in rows[0].config}
    return Experiment(Path("/home/e_1"), "1", "e", [], ["--tags=e"], axes, repeat=repeat), rows


def test_repeats_give_a_median_and_a_spread():
    trials = [done(t=1, valid="VALID"), done(t=10, valid="INVALID"), done(t=4, valid="VALID")]
    row = make_row({}, trials, HOME)
    assert row.metrics == {"t": 4, "valid": "VALID | INVALID"}
    assert row.spread == {"t": Spread(1, 10, pytest.approx(21**0.5), 3)}


def test_one_bad_trial_marks_the_row_and_stays_out_of_the_median():
    row = make_row({}, [done(t=1), Trial("failed", signal="SIGSEGV", log="a.log"), done(t=3)], HOME)
    assert (row.status, row.signal, row.log) == ("failed", "SIGSEGV", "/home/a.log")
    assert row.metrics == {"t": 2}
    assert make_row({}, [done(t=1), None], HOME).status == "missing"


def test_csv_keeps_numbers_and_disarms_formulas():
    texts = ["=1+1", "+A1", "-A1", "@SUM(1)", "\t=1", " =1", "-4", 'a,"b"\nc']
    rows = [make_row({"=x": text}, [done(status=text, t=-1.5)], HOME) for text in texts]
    lines = list(csv.DictReader(io.StringIO(to_csv(*experiment_of(rows)), newline="")))
    expected = [f"'{text}" for text in texts[:6]] + texts[6:]
    assert [line["'=x"] for line in lines] == [line["metrics.status"] for line in lines] == expected
    assert {(line["status"], line["t"], line["packages.six"]) for line in lines} == {
        ("done", "-1.5", "1")
    }


def test_the_table_shows_control_characters_as_escapes():
    rows = [make_row({"x": "\x1b[2J"}, [Trial("failed", cause="a\rb")], HOME)]
    table = render_table(*experiment_of(rows))
    assert "\\x1b[2J" in table and "a\\rb" in table
    assert "\x1b" not in table


def test_a_long_numeric_axis_becomes_a_line_for_each_other_value():
    configs = [{"f": f, "b": str(2**n)} for f in "xy" for n in range(6)]
    experiment, rows = experiment_of(
        [make_row(c, [done(t=int(c["b"]) + 1)], HOME) for c in configs]
    )
    (chart,) = make_charts(experiment.axes, rows)
    assert (chart.x_name, chart.labels) == ("b", ["f=x", "f=y"])
    assert [chart.x_scale.percent(x) for x in (1, 2, 32)] == [0, 20, 100]
    assert render_page(experiment, rows).count("<circle") == 12


def test_a_notice_is_shown_with_the_rows_that_it_applies_to():
    rows = [
        make_row({"x": "a"}, [done(t=1, notice="Trial run: stand-in model Tiny")], HOME),
        make_row({"x": "b"}, [done(t=1, official="yes")], HOME),
        make_row({"x": "c"}, [done(t=1, official="no")], HOME),
    ]
    for text in (render_table(*experiment_of(rows)), render_page(*experiment_of(rows))):
        assert "#1: Trial run: stand-in model Tiny" in text and "#3: Trial or unofficial" in text
        assert text.count("stand-in model Tiny") == 1


def test_the_page_in_a_browser(browser, tmp_path):
    rows = [
        make_row({"x": MARKUP}, [done(**{MARKUP: 10}, notice="Trial")], HOME),
        make_row({"x": "half"}, [done(**{MARKUP: 5}, notice="Trial")], HOME),
        make_row({"x": "dead"}, [Trial("failed", signal="SIGABRT", cause=MARKUP)], HOME),
    ]
    (tmp_path / "page.html").write_text(render_page(*experiment_of(rows)), encoding="utf-8")
    browser.open(tmp_path / "page.html")
    assert browser.title == "e by x"
    assert not browser.find_elements("css selector", "script, img, link")
    assert browser.texts("#notices p") == ["Trial"]
    assert browser.texts("#results .strong") == [MARKUP, "half", "dead"]
    assert MARKUP in browser.texts("#point-3")[0]
    long, short = (bar.size["width"] for bar in browser.shown(".bars rect"))
    assert long > 100 and short == pytest.approx(long / 2, abs=1)
