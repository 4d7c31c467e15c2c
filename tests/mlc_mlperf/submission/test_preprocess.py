import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.submission.generated_files import users_files
from mlc_mlperf.submission.preprocess import Preprocessing
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.samples import RUN_LOG, Desk, edit_log, write

STREAMS = ["Offline", "SingleStream"]


def mend(desk, **options):
    return desk.generate(preprocessing=Preprocessing(**options))


@pytest.mark.parametrize("version", ["v4.1", "v6.0"])
def test_single_stream_stands_in_for_both_other_scenarios(tmp_path, version):
    desk = Desk(tmp_path, version)
    desk.system({"resnet50": ["SingleStream"]})
    assert mend(desk) == [
        "inferred closed/box/resnet50/Offline from SingleStream",
        "inferred closed/box/resnet50/MultiStream from SingleStream",
    ]
    assert list(desk.scores().values()) == [8 * 2.5, 510.5, 2]


def test_an_invalid_offline_run_is_dropped_and_inferred_from_multistream(desk):
    system = desk.system({"resnet50": [*STREAMS, "MultiStream"]})
    edit_log(system / "resnet50/Offline" / RUN_LOG, result_validity="INVALID")
    dropped, inferred = mend(desk)
    assert dropped.startswith("dropped closed/box/resnet50/Offline") and "INVALID" in dropped
    assert inferred.endswith("Offline from MultiStream")
    assert desk.scores()["closed/box/resnet50/Offline"] == 8 / 0.008


def test_high_accuracy_is_copied_to_low_unless_told_not_to(desk):
    desk.system({"bert-99.9": STREAMS})
    assert mend(desk, infer_low_accuracy=False) == []
    assert mend(desk) == ["copied closed/box/bert-99.9 to bert-99"]
    assert len(desk.scores()) == 4


def test_a_model_that_closed_cannot_take_moves_to_open(desk):
    system = desk.system({"bert-99": STREAMS, "3d-unet-99": STREAMS})
    write(system / "bert-99/SingleStream/TEST01/verify_performance.txt", "TEST FAIL\n")
    changes = mend(desk)
    assert len(changes) == 2 and all("to the open division" in line for line in changes)
    assert {label.rsplit("/", 1)[0] for label in desk.scores()} == {
        "closed/box/3d-unet-99",
        "open/box/bert-99",
    }


def test_a_system_that_moves_whole_leaves_nothing_in_closed(desk):
    desk.system({"bert-99": ["SingleStream"]})
    desk.generate()
    mend(desk, infer_scenarios=False)
    assert list(desk.scores()) == ["open/box/bert-99/SingleStream"]
    assert not (desk.root / "closed").exists()


@pytest.mark.parametrize("earlier", [True, False])
def test_a_moved_result_joins_the_open_system_with_its_table_and_nameplate(tmp_path, earlier):
    desk = Desk(tmp_path, "v6.1")
    write(desk.system({"3d-unet-99": STREAMS}) / "box_power.yaml", "rack: []\n")
    if earlier:
        desk.generate("open")
    desk.system({"bert-99": ["SingleStream"]})
    mend(desk, infer_scenarios=False)
    table = (desk.root / "open/Example/results/box/README.md").read_text()
    assert "bert-99" in table and ("3d-unet-99" in table) == earlier
    assert (desk.root / "open/Example/systems/box_power.yaml").exists()
    assert users_files(desk.root) == []


def test_failed_power_data_is_removed_and_the_result_stays(desk):
    run = samples.write_run(desk.system(), "v5.1", "bert-99", "Offline", power=True)
    write(run / "performance/power/ptd_logs.txt", "edited")
    (change,) = mend(desk)
    assert change.startswith("removed the power data of closed/box/bert-99/Offline")
    assert len(desk.scores()) == 2 and desk.check().counts()["power_results"] == 0


def test_an_incomplete_run_is_left_out_by_name(desk):
    (desk.system() / "bert-99/Offline/accuracy/accuracy.txt").unlink()
    assert mend(desk)[0].startswith("left out box/bert-99/Offline/accuracy/accuracy.txt")


def test_the_old_tree_stays_when_nothing_is_left(desk):
    desk.system()
    desk.generate()
    before = samples.snapshot(desk.root)
    desk.version = "v5.0"
    with pytest.raises(MlperfError, match="can be submitted") as refusal:
        mend(desk)
    assert "performance/seed" in refusal.value.details[0]
    assert samples.snapshot(desk.root) == before
