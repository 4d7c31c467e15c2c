"""The data of bar and line charts. `templates/charts.html` draws them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mlc_report.scales import Scale, scale_from_zero, scale_of_steps
from mlc_report.text import distinct_labels

COLOURS = 8
Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str  # the formatted value
    span: tuple[float, float] | None = None  # the lowest and highest of its repeats
    colour: int = 0
    marked: bool = False  # highlighted


@dataclass(frozen=True)
class BarChart:
    title: str
    bars: Sequence[Bar]
    caption: str = ""
    legend: Sequence[str] = ()  # a name for each colour
    note: str = ""

    @cached_property
    def scale(self) -> Scale:
        return scale_from_zero(end for bar in self.bars for end in (bar.value, *(bar.span or ())))

    @property
    def labels(self) -> list[str]:
        return distinct_labels([bar.label for bar in self.bars], [])


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    text: str = ""  # shown when the pointer rests on it
    span: tuple[float, float] | None = None  # the lowest and highest `y` of its repeats
    tag: str = ""  # a word drawn beside it
    hollow: bool = False  # the chart's note says what that means


@dataclass(frozen=True)
class Series:
    label: str
    points: Sequence[Point]  # joined in this order


@dataclass(frozen=True)
class Limit:
    """A dashed line across the chart, where `axis` has `value`."""

    axis: Literal["x", "y"]
    value: float
    label: str


@dataclass(frozen=True)
class LineChart:
    title: str
    x_name: str
    y_name: str
    series: Sequence[Series]
    limits: Sequence[Limit] = ()
    front: tuple[Better, Better] | None = None  # draws the Pareto front: what is better in x, in y
    x_is_stepped: bool = False  # x was chosen, as a batch size is, and not measured
    caption: str = ""
    note: str = ""

    @cached_property
    def points(self) -> list[Point]:
        return [point for series in self.series for point in series.points]

    @cached_property
    def x_scale(self) -> Scale:
        values = [point.x for point in self.points] + self._limits_on("x")
        return scale_of_steps(values) if self.x_is_stepped else scale_from_zero(values)

    @cached_property
    def y_scale(self) -> Scale:
        values = [end for point in self.points for end in (point.y, *(point.span or ()))]
        return scale_from_zero(values + self._limits_on("y"))

    @property
    def labels(self) -> list[str]:
        return distinct_labels([series.label for series in self.series], [])

    @property
    def front_points(self) -> list[Point]:
        return pareto_front(self.points, *self.front) if self.front else []

    @property
    def key_positions(self) -> dict[int, tuple[float, float]]:
        """Where each line's number is drawn, in percent: at its right end, moved down if taken."""
        places: dict[int, tuple[float, float]] = {}
        for index, series in enumerate(self.series):
            if end := max(series.points, key=lambda point: point.x, default=None):
                x, y = self.x_scale.percent(end.x), self.y_scale.percent(end.y)
                while y > 0 and any(abs(x - a) < 5 and abs(y - b) < 4 for a, b in places.values()):
                    y -= 1
                places[index] = (x, y)
        return places

    def _limits_on(self, axis: str) -> list[float]:
        return [limit.value for limit in self.limits if limit.axis == axis]


def pareto_front(points: Sequence[Point], x: Better, y: Better) -> list[Point]:
    """Return the points that no other equals or beats on both axes, from the best `x` down."""
    x_sign, y_sign = (1 if better == "higher" else -1 for better in (x, y))
    front: list[Point] = []
    for point in sorted(points, key=lambda p: (x_sign * p.x, y_sign * p.y), reverse=True):
        if not front or y_sign * point.y > y_sign * front[-1].y:
            front.append(point)
    return front
