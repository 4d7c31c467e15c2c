import csv
import json
import os
import shutil

import openpyxl
import pytest

from mlc_mlperf.submission.reports.summary import write_summaries
from mlc_mlperf.submission.reports.text import full_text, table_row
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.samples import RUN_LOG, edit_log, write

TEXTS = {
    "system_name": '=1+1, "quoted"\nand a second line',
    "framework": "<b>Bold</b> & <script>document.title = 'ran'</script>",
    "operating_system": "https://example.com/Größe",
    "accelerator_model_name": "<r>text</r>",
}


@pytest.fixture
def reports(desk):
    desk.system(**TEXTS)
    slow = desk.system(name="slow") / "bert-99"
    edit_log(slow / "Offline" / RUN_LOG, result_samples_per_second=250.0)
    write(slow / "SingleStream/TEST01/verify_accuracy.txt", "TEST FAIL\n")
    desk.generate()
    write_summaries(desk.check(), desk.root.parent / "reports")
    return desk.root.parent / "reports"


def test_the_table_says_passed_only_for_a_whole_test(desk):
    model = desk.system({"resnet50": ["Offline", "SingleStream", "MultiStream"]}) / "resnet50"
    samples.write_run(model.parent, "v5.1", "resnet50", "Offline", power=True)
    write(model / "MultiStream/TEST01/verify_accuracy.txt", "TEST FAIL\n")
    shutil.rmtree(model / "MultiStream/TEST04")
    edit_log(model / "SingleStream" / RUN_LOG, early_stopping_latency_ss=121029)
    edit_log(model / "SingleStream/TEST04" / RUN_LOG, result_validity="INVALID")
    desk.generate()
    assert [table_row(result)[1:] for result in desk.check().results] == [
        ["MultiStream", "76.078", "800.0", "10.0", "-", "failed", "missing"],
        ["Offline", "76.078", "1000.0", "-", "5.0", "passed", "passed"],
        ["SingleStream", "76.078", "8264.463", "0.121", "-", "passed", "failed"],
    ]
    assert "8264.463" in (desk.root / "closed/Example/measurements/box/README.md").read_text()
    assert "ptd_logs.txt" in full_text(desk.check()) and "has not run" in full_text(desk.check())


def test_text_stays_text_in_the_csv(reports):
    with (reports / "summary.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["Result"] for row in rows] == ["1000.0", "2.0", "250.0"]
    assert (rows[0]["SystemName"], len(rows[0])) == ("'" + TEXTS["system_name"], 28)
    assert rows[0]["framework"] == TEXTS["framework"]


def test_text_stays_text_in_the_workbook(reports):
    book = openpyxl.load_workbook(reports / "summary.xlsx")
    header, first, *_ = book["Results"].iter_rows()
    cells = {title.value: cell for title, cell in zip(header, first, strict=True)}
    assert (cells["SystemName"].value, cells["SystemName"].data_type) == (TEXTS["system_name"], "s")
    assert cells["accelerator_model_name"].value.strip() == "<r>text</r>"
    assert (cells["Result"].value, cells["operating_system"].hyperlink) == (1000, None)
    assert book["Problems"]["C2"].value == "compliance/verdict"


def test_the_json_has_the_verdict_rows_and_problems(reports):
    summary = json.loads((reports / "summary.json").read_text())
    assert (summary["passed"], summary["official_checker"]) == (False, {"ran": False})
    assert summary["results"][0]["SystemName"] == TEXTS["system_name"]
    assert summary["problems"][0]["file"].endswith("SingleStream/TEST01/verify_accuracy.txt")


def test_the_page_in_a_browser(reports, browser):
    shown = browser.shown
    browser.open(reports / "summary.html")
    assert browser.title == "MLPerf Inference v5.1 submission"
    assert "Not ready" in shown("#verdict")[0].text and "has not run" in shown("#verdict")[0].text
    assert TEXTS["framework"] in shown("#systems")[0].text
    assert "compliance/verdict" in shown("#problems")[0].text
    fast, slow = (bar.rect["width"] for bar in shown("figure:first-child rect"))
    assert fast / slow == pytest.approx(4, rel=0.02)
    shown("#filter")[0].send_keys("SLOW")
    assert (len(shown("#systems article")), len(shown("figure"))) == (1, 1)


def test_bars_name_the_model_and_its_precision(desk, tmp_path, browser):
    system = desk.system({})
    mapping = {}
    for digest, precision in (("d6e7c0", "float32"), ("0a1b2c", "int8")):
        name = f"resnet50-trial-{digest}"
        mapping[name] = "resnet"
        run = samples.write_run(system, "v5.1", name, "Offline", "resnet")
        fields = {"weight_data_types": precision, "starting_weights_filename": "mine.onnx"}
        samples.edit_json(run / "measurements.json", **fields, unofficial="Trial run")
    write(system / "model_mapping.json", mapping)
    desk.generate("open")
    write_summaries(desk.check(), tmp_path)
    browser.open(tmp_path / "summary.html")
    assert sorted(browser.texts(".bars .name")) == [
        f"box · mine.onnx (trial) (open, not official) · {each}" for each in ("float32", "int8")
    ]
    assert "a trial run" in browser.texts("#notices")[0]


def test_a_name_that_is_not_plain_text_is_reported_as_escapes(desk, tmp_path):
    desk.system()
    desk.generate()
    systems = desk.root / "closed/Example/results"
    try:
        (systems / "box").rename(systems / os.fsdecode(b"caf\xe9\x1b[2J"))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    verdict = desk.check()
    write_summaries(verdict, tmp_path)
    assert "\x1b" not in full_text(verdict) and full_text(verdict).encode()
    sheet = openpyxl.load_workbook(tmp_path / "summary.xlsx")["Problems"]
    assert any("caf\\udce9" in row[1] for row in sheet.values)


def test_the_terminal_names_the_metrics_and_sums_up_a_rehearsal_s_warnings(desk):
    system = desk.system({"llama2-70b-99": ["Offline"]}, category="datacenter")
    edit_log(system / "llama2-70b-99/Offline" / RUN_LOG, effective_min_duration_ms=1)
    desk.generate("open")
    text = full_text(desk.check(short_run=True))
    assert "The accuracy of llama2-70b-99 is (ROUGE1, ROUGE2, " in text
    assert "The throughput of llama2-70b-99 is in tokens a second" in text
    assert "do not meet: performance/duration" in text and "min_duration" not in text
    assert "min_duration = 1 ms" in full_text(desk.check())
