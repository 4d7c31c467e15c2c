"""Rules that bind in one round and not in the next."""

import shutil

import pytest

from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.samples import DETAIL, RUN_LOG, Desk, edit_json, edit_log


def open_run(tmp_path, version, model, **fields):
    desk = Desk(tmp_path, version)
    return desk, desk.system({model: ["Offline"]}, **fields) / model / "Offline"


def rules(desk):
    desk.generate("open")
    return [each.rule for each in desk.check().errors]


@pytest.mark.parametrize(("version", "binds"), [("v5.0", False), ("v5.1", True), ("v6.0", False)])
def test_equal_issue_in_open(tmp_path, version, binds):
    desk, run = open_run(tmp_path, version, "3d-unet-99")
    edit_log(run / RUN_LOG, effective_sample_concatenate_permutation=False)
    assert rules(desk) == ["performance/equal-issue"] * binds


@pytest.mark.parametrize(("version", "binds"), [("v5.1", True), ("v6.0", False)])
class TestUpToTheMergedTree:
    def test_the_offline_query_must_be_large_in_open(self, tmp_path, version, binds):
        desk, run = open_run(tmp_path, version, "bert-99")
        edit_log(run / RUN_LOG, effective_samples_per_query=42)
        assert rules(desk) == ["performance/offline-samples"] * binds

    def test_the_category_must_have_the_model_in_open(self, tmp_path, version, binds):
        desk, _ = open_run(tmp_path, version, "bert-99", category="datacenter")
        assert rules(desk) == ["coverage/category"] * binds

    def test_each_model_needs_its_own_source(self, tmp_path, version, binds):
        desk, _ = open_run(tmp_path, version, "bert-99")
        desk.generate("open")
        source = desk.check().results[0].place.source
        source.rename(source.with_name("shared"))
        assert [each.rule for each in desk.check().errors] == ["measurements/source"] * binds


@pytest.mark.parametrize(("version", "binds"), [("v5.1", False), ("v6.0", True)])
class TestFromTheMergedTree:
    def test_only_an_edge_system_may_infer(self, tmp_path, version, binds):
        desk, run = open_run(tmp_path, version, "3d-unet-99", category="datacenter")
        shutil.rmtree(run)
        samples.write_run(run.parents[1], version, "3d-unet-99", "SingleStream").rename(run)
        assert rules(desk) == ["performance/scenario"] * binds

    def test_part_of_the_data_set_is_more_than_a_warning(self, tmp_path, version, binds):
        desk, run = open_run(tmp_path, version, "bert-99")
        edit_log(run / "accuracy" / DETAIL, qsl_reported_total_count=5)
        desk.generate("open")
        assert [(p.rule, p.fatal) for p in desk.check().problems] == [("accuracy/dataset", binds)]

    def test_counts_must_be_whole_numbers(self, tmp_path, version, binds):
        desk, run = open_run(tmp_path, version, "bert-99")
        edit_json(run.parents[1] / "system_meta.json", accelerators_per_node="two")
        assert rules(desk) == ["system/type"] * binds
