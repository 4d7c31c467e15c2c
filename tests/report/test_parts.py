import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_report.charts import Bar, BarChart, Limit, LineChart, Point, Series, pareto_front
from mlc_report.exports import csv_of_records, files_beside
from mlc_report.page import Card, Facts, Page, Section, Table, Text
from mlc_report.scales import round_scale, scale_from_zero
from mlc_report.text import distinct_labels
from tests.browser import MARKUP


def test_labels_gain_only_the_details_that_tell_them_apart():
    details = [
        {"host": "box", "precision": "float32", "batch": "8"},
        {"host": "box", "precision": "int8", "batch": "8"},
        {"host": "box", "precision": "int8", "batch": "16"},
        {"host": "box", "precision": "int4", "batch": "1"},
    ]
    labels = distinct_labels(["a", "a", "a", "b"], details)
    assert labels == ["a · float32", "a · int8 · 8", "a · int8 · 16", "b"]


@given(st.lists(st.sampled_from(["", "a", "a #1", "a #2", "#1"])))
def test_no_two_labels_are_equal(names):
    assert len(set(distinct_labels(names, []))) == len(names)


@given(st.floats(-1e90, 0), st.floats(0, 1e90))
def test_a_scale_covers_its_values_with_a_few_ticks(low, high):
    scale = round_scale(low, high)
    assert -0.01 <= scale.percent(low) <= scale.percent(high) <= 100.01
    assert 2 <= len(scale.ticks) <= 8


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_the_front_is_what_nothing_beats(pairs):
    unbeaten = {
        (x, y) for x, y in pairs if not any(a >= x and b <= y for a, b in set(pairs) - {(x, y)})
    }
    front = pareto_front([Point(*pair) for pair in pairs], "higher", "lower")
    assert [(point.x, point.y) for point in front] == sorted(unbeaten, reverse=True)


def test_csv_has_every_key_and_no_formula():
    text = csv_of_records([{"a": "=1+1", "b": -2}, {"@c": "-3.5"}])
    assert list(csv.reader(io.StringIO(text))) == [
        ["a", "b", "'@c"],
        ["'=1+1", "-2", ""],
        ["", "", "-3.5"],
    ]


@pytest.mark.parametrize("text", ["+A1", "-A1", "-1+A1", " =A1", "\n@A1", "\tA1", "\rA1"])
def test_every_start_of_a_formula_is_escaped(text):
    assert list(csv.reader(io.StringIO(csv_of_records([{"a": text}]))))[1] == [f"'{text}"]


def test_a_bar_s_length_is_in_proportion_to_its_value():
    scale = scale_from_zero([90, 100])
    assert (scale.percent(90), scale.percent(100)) == (90, 100)


@pytest.mark.parametrize("users", ["r.json", "r.csv"])
def test_files_beside_a_page_replace_only_an_earlier_report(tmp_path, users):
    (tmp_path / users).write_text("{}")
    for number in (1, 2):
        for path, text in files_beside(tmp_path / "r.html", "a\n", {"n": number}).items():
            path.write_text(text, encoding="utf-8")
    assert {path.name for path in tmp_path.iterdir()} == {users, "r-2.json", "r-2.csv"}
    assert (tmp_path / users).read_text() == "{}"
    assert json.loads((tmp_path / "r-2.json").read_text())["n"] == 2


def test_every_block_shows_markup_as_text(browser, tmp_path):
    m = MARKUP
    series = [Series(m, [Point(1, 2, m, (1, 3), m)])] * 2
    blocks = [
        Text(m, link=m),
        Table([m], [[m]], id=m),
        Card(m, [Facts({m: m}, m)], id=m),
        BarChart(m, [Bar(m, 1, m)], m, [m, m], m),
        LineChart(m, m, m, series, [Limit("x", 1, m), Limit("y", 1, m)], caption=m, note=m),
    ]
    page = Page(m, [Section(m, blocks)], [m], [m], filter_hint=m)
    (tmp_path / "page.html").write_text(page.render(), encoding="utf-8")
    browser.open(tmp_path / "page.html")
    assert browser.title == m and browser.texts("td, #notices p") == [m, m]
    assert len(browser.find_elements("css selector", "script, img")) == 1


def test_a_line_chart_draws_its_lines_limits_and_front(browser, tmp_path):
    series = [
        Series("small", [Point(40, 40), Point(20, 80)]),
        Series("large", [Point(30, 30), Point(10, 100, hollow=True)]),
    ]
    chart = LineChart("t", "x", "y", series, [Limit("x", 20, "limit")], ("higher", "higher"))
    (tmp_path / "page.html").write_text(Page("t", [chart]).render(), encoding="utf-8")
    browser.open(tmp_path / "page.html")
    assert browser.texts(".legend li") == ["● [1] small", "● [2] large", "▬ Pareto front"]
    assert browser.texts(".key") == ["[1]", "[2]"]
    centres = [[c.get_dom_attribute(key) for key in ("cx", "cy")] for c in browser.shown("circle")]
    front = browser.shown("polyline.front")[0].get_dom_attribute("points").split()
    assert front == [",".join(centres[index]) for index in (0, 1, 3)]
    assert browser.shown(".limit line")[0].get_dom_attribute("x1") == centres[1][0]
