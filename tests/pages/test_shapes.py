"""What needs no server: the forms' spelling of values, and the charts' geometry."""

import re
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import QueryParams

from evalstream.model.checks import CheckConfig
from evalstream.model.time import DAY, HOUR, MINUTE, Window, to_datetime
from evalstream.operations.reports import Point, Timeseries
from evalstream.server.pages import charts, fields
from evalstream.server.pages.check_fields import TYPES
from evalstream.server.pages.rendering import percent
from evalstream.stats import Counts

TEXTS = st.text() | st.sampled_from(["1", "true", '"a"', " a", "a\r\nb", "[1]", "1e999", "null"])
VALUES = st.recursive(TEXTS | st.integers() | st.booleans() | st.none(), st.lists, max_leaves=4)


@given(st.lists(TEXTS, min_size=1), st.lists(VALUES, min_size=1))
def test_lists_come_back_from_a_form_unchanged(lines, values):
    own = [fields.Field("lines", "", "lines"), fields.Field("values", "", "values")]
    before = {"lines": lines, "values": values}
    sent = [(name, text.replace("\n", "\r\n")) for name, text in fields.written(own, before)]
    assert repr(fields.read(own, QueryParams(sent))) == repr(before)


def test_each_type_of_check_has_a_form_with_all_its_fields():
    models = {get_args(m.model_fields["type"].annotation)[0]: m for m in get_args(get_args(CheckConfig)[0])}
    assert models.keys() - TYPES.keys() == {"python"}
    for type_, kind in TYPES.items():
        assert {f.name for f in kind.fields} == models[type_].model_fields.keys() - {
            "type",
            "argument_matchers",
        }


def test_a_rate_is_never_rounded_to_all_or_none():
    assert [percent(share) for share in (0, 0.00001, 0.5, 0.99999, 1)] == [
        "0%",
        "0.1%",
        "50.0%",
        "99.9%",
        "100%",
    ]


@settings(max_examples=40)
@given(
    st.sampled_from([("minute", MINUTE, 180), ("hour", HOUR, 192), ("day", DAY, 31)]),
    st.integers(0, 10 * DAY),
    st.floats(0, 1),
    st.lists(st.tuples(st.integers(0, 50), st.integers(0, 5)), min_size=1, max_size=20),
)
def test_a_chart_keeps_every_run_and_stays_inside_its_frame(interval, start, share, verdicts):
    name, step, most = interval
    window = Window(start, start + 1 + int(share * most * step))
    times = range(start // step * step, window.end, step)
    points = [
        Point(time=to_datetime(t), passed=passed, failed=failed)
        for t, (passed, failed) in zip(times, verdicts * len(times), strict=False)
    ]
    chart = charts.chart(Timeseries("", name, Counts(), points, [], {}, None, []), window, 0.1)
    assert sum(column.counts.runs for column in chart.columns) == sum(point.runs for point in points)
    assert round(sum(column.width for column in chart.columns), 6) == 100
    assert len(chart.columns) <= charts.MAX_COLUMNS + 1
    assert all(0 <= float(n) <= 100 for n in re.findall(r"-?[\d.]+", chart.line + chart.band))


def test_a_line_breaks_where_nothing_was_rated():
    assert charts.sparkline([1, 0.5, None, 1, None]) == "M0.00 0.00L25.00 100.00M75.00 0.00L75.00 0.00"
