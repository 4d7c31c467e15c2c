import pytest

from mlc_mlperf.rounds import load_round
from mlc_mlperf.submission.reports.rows import summary_rows
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.damage import substitute
from tests.mlc_mlperf.submission.samples import Desk, edit_json, write

SUMMARY = "performance/result_summary.json"


def percentile(nanoseconds):
    return {"early_stopping_percentiles": {"99.0": nanoseconds}}


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path, "v6.1")
    seeds = load_round("v6.1").seeds
    model = desk.system({}, category="datacenter") / "gpt-oss-120b"
    for scenario, kind in (("Offline", "offline"), ("Server", "online")):
        config = (
            f"type: {kind}\nsettings:\n  runtime:\n    min_duration_ms: 600000\n"
            f"    scheduler_random_seed: {seeds['schedule_rng_seed']}\n"
            f"    dataloader_random_seed: {seeds['sample_index_rng_seed']}\n"
        )
        summary = {"n_samples_issued": 3000, "duration_ns": 600 * 10**9, "qps": 4.5}
        summary |= {"ttft": percentile(10**8), "tpot": percentile(10**7)}
        scores = [{"score": 83.5, "total_samples": 4000}, {"score": 84, "total_samples": 395}]
        write(model / scenario / "config.yaml", config)
        write(model / scenario / "measurements.json", samples.MEASUREMENTS)
        write(model / scenario / SUMMARY, {**summary, "output_sequence_lengths": {"avg": 1278}})
        write(model / scenario / "accuracy/accuracy_results.json", {"accuracy_scores": scores})
    desk.run = model / "Server"
    return desk


def test_an_endpoint_run_is_scored_from_its_reports(desk):
    desk.generate()
    assert list(desk.scores().values()) == [5, 4.5]


@pytest.mark.parametrize(
    ("rule", "fields"),
    [
        ("performance/valid", {"n_samples_failed": 2}),
        ("performance/valid", {"complete": False}),
        ("performance/tpot", {"tpot": percentile(10**8)}),
        ("performance/log", {"qps": "fast"}),
        ("compliance/output-length", {"output_sequence_lengths": {"avg": 100}}),
    ],
)
def test_its_summary_is_held_to_the_rules(desk, rule, fields):
    edit_json(desk.run / SUMMARY, **fields)
    desk.generate()
    assert [each.rule for each in desk.check().errors] == [rule]


def test_its_seeds_samples_and_audits_are_checked(desk):
    substitute(desk.run / "config.yaml", r"scheduler_random_seed: \d+", "scheduler_random_seed: 42")
    substitute(desk.run / "accuracy/accuracy_results.json", "395", "394")
    test = "accuracy_in_performance_full_test"
    write(desk.run / f"audit/audit_{test}.json", {"test": test, "passed": False})
    desk.generate()
    rules = [each.rule for each in desk.check().errors]
    assert rules == ["performance/seed", "accuracy/dataset", "compliance/verdict"]


def test_an_earlier_round_takes_none(desk):
    desk.version = "v6.0"
    desk.generate()
    assert {each.rule for each in desk.check().errors} == {"coverage/endpoint"}


def test_design_power_counts_only_the_supplies_that_are_needed(desk):
    system = desk.results / "box"
    samples.write_run(system, "v6.1", "3d-unet-99", "Offline", power=True)
    supplies = ", ".join(f"{{PowerCapacityWatts: {watts}}}" for watts in (500, 3000, 2000))
    write(system / "box_power.yaml", f"node:\n- Min PSUs Needed: 2\n  PSUs: [{supplies}]\n")
    desk.generate()
    rows = summary_rows(desk.check())
    assert [row["design_power_watts"] for row in rows] == [5000, 5000, None, None]
