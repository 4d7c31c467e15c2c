from mlc.experiment.curves import curves_of
from mlc.experiment.outcome import _take_curve
from mlc.experiment.rows import make_row
from mlc.experiment.store import Trial
from mlc.home import Home
from mlc_report.curves import curve_charts, curve_table


def curve(level, speed, ratio):
    return {
        "stepped": "level",
        "columns": {"level": "Level", "speed": "MB/s", "ratio": "Ratio"},
        "steps": [{"level": level, "speed": speed, "ratio": ratio}],
        "plots": [{"title": "Trade", "x": "speed", "y": "ratio", "front": ["higher", "higher"]}],
    }


def row(tool, level, speeds, ratio):
    trials = [Trial("done", curve=curve(level, speed, ratio)) for speed in speeds]
    return make_row({"tool": tool, "level": str(level)}, trials, Home("/home"))


def test_repeats_and_stepped_axes_join_into_one_line_for_each_configuration():
    rows = [row("a", 9, [10], 4), row("a", 1, [90, 100, 500], 2), row("b", 1, [50], 1)]
    curves = curves_of({"tool": ["a", "b"], "level": ["9", "1"]}, rows)
    (chart,) = curve_charts(curves)
    lines = {each.label: [(p.x, p.y) for p in each.points] for each in chart.series}
    assert lines == {"tool=a": [(100, 2), (10, 4)], "tool=b": [(50, 1)]}
    assert curve_table(curves).marked == {0, 1}
    assert [(point.x, point.y) for point in chart.front_points] == [(100, 2), (10, 4)]


def test_what_is_no_curve_stays_a_metric():
    misspelt = curve(1, 1, 2)
    misspelt["plots"][0]["front"] = ["high", "high"]
    for other in (
        3,
        "flat",
        {"plots": 1},
        curve(1, "fast", 2),
        curve(1, float("nan"), 2),
        misspelt,
    ):
        result = {"metrics": {"curve": other}}
        assert _take_curve(result) is None and "curve" in result["metrics"]
