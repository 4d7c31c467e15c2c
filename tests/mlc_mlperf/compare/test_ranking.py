import json
import lzma

import pytest

from mlc_mlperf import messaging
from tests.browser import MARKUP
from tests.file_server import FileServer
from tests.mlc_mlperf.compare.runs import measured, published_row
from tests.mlc_mlperf.submission.samples import RUN_LOG, edit_json, edit_log, write
from tests.site import ROOT

ROWS = [
    published_row(1, 100),
    published_row(2, 800, **{"Nodes": 2, "a#": 8.0, "Accelerator": "Card B 80GB"}),
    published_row(3, 300, Category="open", UsedModel="mobilenet"),
    published_row(4, 300, **{"a#": "", "Accelerator": ""}),
    published_row(5, 3, Scenario="SingleStream", Performance_Units="Latency (ms)"),
    published_row(6, 1, Scenario="SingleStream", Performance_Units="Latency (ms)"),
]


@pytest.fixture
def summary(tmp_path):
    return write(tmp_path / "summary_results.json", ROWS)


@pytest.fixture
def real_summary(shared):
    return shared / "mlperf/results/summary-5.1.json.xz"


def ranks(done):
    return [(row["rank"], row["id"][-1:]) for row in done.rows]


@pytest.mark.parametrize(
    ("model", "theirs", "scenario"),
    [
        ("llama2-70b-99", "llama2-70b-99", "Offline"),
        ("llama3_1-8b", "llama3.1-8b", "Server"),
        ("resnet50", "resnet", "SingleStream"),
    ],
)
def test_the_ranking_equals_the_published_table(real_summary, compare, model, theirs, scenario):
    table = json.loads(lzma.decompress(real_summary.read_bytes()))
    rows = [row for row in table if (row["Model"], row["Scenario"]) == (theirs, scenario)]
    sign = 1 if rows[0]["Performance_Units"] == "Latency (ms)" else -1
    values = [sign * row["Performance_Result"] for row in rows]
    expected = [
        (1 + sum(other < value for other in values), row["ID"], row["Submitter"], abs(value))
        for row, value in zip(rows, values, strict=True)
    ]
    done = compare(published=real_summary, model=model, scenario=scenario)
    found = [(row["rank"], row["id"], row["submitter"], row["value"]) for row in done.rows]
    assert len(found) > 20 and found == sorted(expected, key=lambda row: row[0])


def test_real_logs_land_on_their_own_published_rows(real_summary, published, compare):
    done = compare(published("round-5.1") / "closed", published=real_summary)
    rows = {"published": set(), "unverified": set()}
    for row in done.rows:
        rows[row["status"]].add((row["benchmark"], row["scenario"], row["submitter"], row["rank"]))
    assert len(rows["unverified"]) == 22 and rows["unverified"] <= rows["published"]


def test_every_real_row_is_read_in_both_formats(real_summary, shared, compare):
    assert len(compare(published=real_summary).rows) == 1448
    done = compare(published=shared / "mlperf/results/expected/round-4.1-power.csv")
    assert (len(done.rows), done.warnings) == (19, "")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({}, [(1, "2"), (2, "3"), (2, "4"), (4, "1")]),
        ({"scenario": "SingleStream"}, [(1, "6"), (2, "5")]),
        ({"division": "closed"}, [(1, "2"), (2, "4"), (3, "1")]),
        ({"accelerator": "80gb card"}, [(1, "2")]),
        ({"accelerators": 16}, [(1, "2")]),
        ({"accelerators": 0}, [(1, "4")]),
        ({"per_accelerator": True}, [(1, "3"), (2, "1"), (3, "2")]),
    ],
)
def test_filters_and_order(summary, compare, flags, expected):
    assert (
        ranks(compare(published=summary, model="resnet50", **{"scenario": "Offline", **flags}))
        == expected
    )


def test_a_filter_that_leaves_nothing_lists_the_choices(summary, compare):
    assert "can be Card A, Card B 80GB" in compare(published=summary, accelerator="H100").error


def test_a_user_s_result_is_placed_as_unverified(summary, tmp_path, compare):
    done = compare(
        measured(tmp_path / "mine", 200, accelerators_per_node="2"), published=summary, top=1
    )
    assert ranks(done) == [(1, "2"), (2, "3"), (2, "4"), (4, ""), (4, "1")]
    assert (done.rows[3]["status"], done.rows[3]["derived_per_accelerator"]) == ("unverified", 100)
    for text in (done.text, done.html.read_text()):
        assert "200 unverified" in text and "Per accelerator (derived)" in text
        assert messaging.UNVERIFIED_AMONG_VERIFIED in text and messaging.TRADEMARK in text


def test_a_repeated_run_is_ranked_by_its_first_repeat_not_its_best(summary, tmp_path, compare):
    rows = compare(measured(tmp_path / "mine", 200, 900, 900), published=summary).rows
    assert [(row["rank"], row["value"]) for row in rows if not row["id"]] == [(4, 200)]


def test_a_trial_or_an_invalid_run_is_never_ranked(tmp_path, compare):
    summary = write(tmp_path / "s.json", [*ROWS, published_row(7, 1, Model="gptj-99")])
    (trial,) = (ROOT / "tests/released/0.1.0/submission").rglob(RUN_LOG)
    bare = write(tmp_path / "bare/log.txt", trial.read_text())
    invalid = measured(tmp_path / "mine", 200)
    edit_log(invalid / RUN_LOG, result_validity="INVALID")
    full_size_trial = measured(tmp_path / "trial", 200)
    edit_json(full_size_trial / "measurements.json", unofficial="Trial run")
    audit = measured(tmp_path / "audit", 200)
    edit_log(audit / RUN_LOG, effective_performance_issue_same=True)
    for path in (trial, bare, invalid, full_size_trial, audit):
        done = compare(path, published=summary, model="gptj-99" if path == bare else None)
        assert {row["status"] for row in done.rows} == {"published"}
        assert "is not ranked" in done.text and "is not ranked" in done.html.read_text()


@pytest.mark.parametrize("text", ["", "{}", "[1, 2]", "[" * 100_000, "<html>", '[{"Model": "x"}]'])
def test_a_file_that_is_no_summary_is_refused(tmp_path, compare, text):
    assert "summary_results.json" in compare(published=write(tmp_path / "x", text)).error


def test_a_row_without_a_figure_is_named(tmp_path, compare):
    done = compare(published=write(tmp_path / "x", [*ROWS, published_row(7, "n/a")]))
    assert len(done.rows) == len(ROWS) and "row 7" in done.warnings


@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_checker_s_csv_is_read_as_a_spreadsheet_saves_it(tmp_path, compare, delimiter):
    lines = [
        "Organization,Model,MlperfModel,Scenario,Result,Units,total_accelerators",
        "A,wan-2.2-t2v-a14b,text_to_video,singlestream,20.5,Latency (s),8,a stray cell",
        "A,wan-2.2-t2v-a14b,text_to_video,singlestream,900,millijoules,8",
        "",
        ",,,,,,",
    ]
    text = "\ufeff" + "\r\n".join(lines).replace(",", delimiter)
    done = compare(published=write(tmp_path / "summary.csv", text))
    (row,) = done.rows
    assert not done.warnings
    assert (row["benchmark"], row["value"], row["system"]) == ("wan-2.2-t2v-a14b", 20.5, "")


def test_letter_case_does_not_split_a_ranking(tmp_path, compare):
    shouted = {key.upper(): str(value).upper() for key, value in ROWS[1].items()}
    done = compare(published=write(tmp_path / "s.json", [ROWS[0], shouted]), model="resnet50")
    assert ranks(done) == [(1, "2"), (2, "1")] and "v5.1 resnet" in done.text


def test_a_rate_of_tokens_under_another_unit_is_pointed_out(tmp_path, compare):
    summary = write(tmp_path / "s.json", [*ROWS, published_row(7, 1, Model="whisper")])
    assert "but they count tokens" in compare(published=summary, model="whisper").text
    assert "but they count tokens" not in compare(published=summary, model="resnet50").text


def test_a_round_is_fetched_once(site):
    path = "/raw.githubusercontent.com/mlcommons/inference_results_v5.1/main/summary_results.json"
    with FileServer() as server:
        address = server.add(path, json.dumps(ROWS))
        flags = ["compare,mlperf", "--published=v5.1", "--model=resnet50", f"--mirror={server.url}"]
        first = site.run(*flags).stdout
        asked = len(server.requests)
        assert site.run(*flags).stdout == first and len(server.requests) == asked
        server.add(path, json.dumps(ROWS[:1]))
        assert "Maker 2" not in site.run(*flags, "--renew").stdout
    assert "Maker 2" in first and f"Retrieved from {address}" in first


def test_a_page_of_200_rows_can_be_filtered(tmp_path, compare, browser):
    rows = [published_row(n, 1000 - n, System=MARKUP, Submitter="Maker") for n in range(200)]
    done = compare(measured(tmp_path / "mine", 850.5), published=write(tmp_path / "s.json", rows))
    browser.open(done.html)
    assert (
        len(browser.shown("tbody tr")) == 201 and "850.5 unverified" in browser.texts(".marked")[0]
    )
    labels = browser.texts(".bars .name")
    assert len(set(labels)) == len(labels) == 23 and MARKUP in labels[0]
    browser.shown("#filter")[0].send_keys("5.1-0199")
    assert len(browser.shown("tbody tr")) == 1


@pytest.mark.parametrize(
    ("wanted", "numbers"), [("L4", "1"), ("h200", "34"), ("H200 SXM", "3"), ("h200_nvl", "4")]
)
def test_an_accelerator_is_matched_by_whole_words(tmp_path, compare, wanted, numbers):
    names = ["L4-PCIe-24GB", "L40S", "H200-SXM-141GB", "H200-NVL", "GH200 Superchip"]
    rows = [published_row(n, 1, Accelerator=name) for n, name in enumerate(names, 1)]
    done = compare(published=write(tmp_path / "s.json", rows), accelerator=wanted)
    assert "".join(number for _, number in ranks(done)) == numbers


def test_a_user_s_figure_per_accelerator_counts_every_node(summary, tmp_path, compare):
    mine = measured(tmp_path / "mine", 1200, number_of_nodes="2", accelerators_per_node="4")
    done = compare(mine, published=summary, per_accelerator=True)
    assert [row["derived_per_accelerator"] for row in done.rows] == [300, 150, 100, 50]
    assert "would rank 2 among 3 published results, with a ratio of 0.5 to" in done.text


def test_a_stated_total_of_accelerators_is_preferred(tmp_path, compare):
    row = published_row(1, 240, **{"Nodes": 2, "a#": 8, "Total Accelerators": 12})
    (found,) = compare(published=write(tmp_path / "s.json", [row])).rows
    assert found["derived_per_accelerator"] == 20


@pytest.mark.parametrize(("unit", "best"), [("Latency (ms)", 1000), ("Latency (s)", 1)])
def test_a_latency_is_ranked_in_the_summary_s_unit_and_never_divided(tmp_path, compare, unit, best):
    row = published_row(1, best, Scenario="SingleStream", Performance_Units=unit)
    mine = measured(tmp_path / "mine", 4e9, scenario="SingleStream")
    done = compare(mine, published=write(tmp_path / "s.json", [row]))
    figures = [(row["value"], row["derived_per_accelerator"]) for row in done.rows]
    assert figures == [(best, None), (4 * best, None)] and "ratio of 0.25 to the best" in done.text


def test_a_run_shorter_than_the_rules_allow_is_ranked_with_a_remark(summary, tmp_path, compare):
    mine = measured(tmp_path / "mine", 200)
    assert "only an estimate" not in compare(mine, published=summary).text
    edit_log(mine / RUN_LOG, effective_min_duration_ms=599_999)
    assert "only an estimate" in compare(mine, published=summary).text


def test_a_trial_in_a_summary_is_left_out(tmp_path, compare):
    trial = published_row(7, 9000, Notes="Not an MLPerf result: a trial run")
    done = compare(published=write(tmp_path / "s.json", [*ROWS, trial]))
    assert len(done.rows) == len(ROWS) and "it is a trial" in done.warnings
