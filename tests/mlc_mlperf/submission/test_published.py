"""Real submitters' results, against the output of MLCommons' checker and the checker itself."""

import csv
import shutil
from dataclasses import replace
from functools import cache

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import load_round
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.files import files_under
from mlc_mlperf.submission.official import run_official
from mlc_mlperf.submission.options import parse_options
from mlc_mlperf.submission.preprocess import Preprocessing
from mlc_mlperf.submission.reports.summary import write_summaries
from mlc_mlperf.submission.system_identity import SystemOverrides
from mlc_mlperf.submission.tree import Place
from tests.mlc_mlperf.submission.damage import ALL, DAMAGES, HARMLESS, Targets
from tests.mlc_mlperf.submission.samples import Desk

pytestmark = pytest.mark.xdist_group("published-results")

NO_IMAGES = "--skip-extra-accuracy-files-check"
SETS = {
    "4.1": ("closed", ""),
    "4.1-power": ("closed-power", NO_IMAGES),
    "4.1-open": ("open", ""),
    "5.0": ("closed", ""),
    "5.0-open": ("open", ""),
    "5.0-power": ("closed-power", ""),
    "5.0-edge": ("closed-edge", ""),
    "5.1": ("closed", NO_IMAGES),
    "5.1-open": ("open", ""),
    "6.0": ("closed", "--skip-power-check"),
    "6.0-open": ("open", "--skip-dataset-size-check"),
    "6.1": ("closed", ""),
}
# For each round: a system with power, its model with TEST01, and its language model.
SUBJECTS = {
    "v4.1": ("closed-power/H200-SXM-141GBx8_TRT_MaxQ", "resnet50", "mixtral-8x7b"),
    "v5.0": ("closed-power/H100-NVL-94GBx8_TRT", "retinanet", "mixtral-8x7b"),
    **dict.fromkeys(ALL[2:], ("closed/SR680a_V3_B200SXMx8_TRT", "whisper", "llama2-70b-99.9")),
}


def lay_out(results, folder, version, division, **options):
    desk = Desk(folder, version)
    desk.results = results
    desk.generate(division, SystemOverrides("MLCommons"), **options)
    return desk


def check_set(published, name, folder):
    results, options = SETS[name]
    source = published(f"round-{name[:3]}") / results
    return lay_out(source, folder, name[:3], results.partition("-")[0]).check(options)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return sorted(csv.reader(file))


@pytest.mark.parametrize("name", SETS)
def test_each_set_gives_the_official_rows_and_tree(published, shared, name, tmp_path):
    verdict = check_set(published, name, tmp_path)
    write_summaries(verdict, tmp_path)
    expected = shared / "mlperf/results/expected"
    assert verdict.errors == []
    assert rows_of(tmp_path / "summary.csv") == rows_of(expected / f"round-{name}.csv")
    ours = [path for path in files_under(verdict.root) if not path.endswith("mlcrun-files.json")]
    assert ours == sorted((expected / f"round-{name}.tree.txt").read_text().split())


@pytest.mark.parametrize(
    ("name", "division", "outcome"),
    [
        ("case-1", "open", 1),
        ("case-2", "open", 1),
        ("case-3", "closed", 2),
        ("case-7", "closed", 2),
        ("case-8", "closed", "coverage/missing"),
        ("closed-no-compliance", "closed", "compliance/missing"),
        ("closed-failed-power-logs", "closed", "power/checksum"),
    ],
)
def test_each_layout_is_accepted_or_rejected(published, name, division, outcome, tmp_path):
    verdict = lay_out(published("layouts") / name, tmp_path, "v4.1", division).check()
    rules = {problem.rule for problem in verdict.errors}
    assert outcome in (rules or {len(verdict.accepted_results)})


def test_a_model_without_a_mapping_stops_the_generator(published, tmp_path):
    with pytest.raises(MlperfError) as refusal:
        lay_out(published("layouts") / "case-5", tmp_path, "v4.1", "open")
    assert "model_mapping.json" in refusal.value.details[0]


@pytest.fixture
def inferred(published, tmp_path):
    source = published("round-4.1") / "closed/h13_u1_slim"
    skip = shutil.ignore_patterns("Offline", "MultiStream", "offline", "multistream")
    shutil.copytree(source, tmp_path / "one/h13_u1_slim", ignore=skip)
    return lay_out(tmp_path / "one", tmp_path, "v4.1", "closed", preprocessing=Preprocessing())


def test_inferred_results_have_the_official_values(inferred):
    assert sorted(inferred.scores().values()) == [0.121029, 0.983184, 8329.31]


@pytest.mark.outside
def test_the_official_checker_accepts_inferred_results(inferred, official_checker):
    assert run_official(official_checker("v4.1"), inferred.check(), print).accepted


@pytest.mark.outside
@pytest.mark.parametrize("name", SETS)
def test_the_official_checker_accepts_our_trees(published, official_checker, name, tmp_path):
    verdict = check_set(published, name, tmp_path)
    assert run_official(official_checker(name[:3]), verdict, print).accepted


@pytest.fixture(scope="module")
def compare(published, official_checker, tmp_path_factory):
    """Changes a copy of a real tree, and gives our verdict and whether MLCommons' accepts it."""

    @cache
    def sound(version):
        path, plain, llm = SUBJECTS[version]
        source, folder = published(f"round-{version[1:]}") / path, tmp_path_factory.mktemp("real")
        system = folder / "results/box"
        # Editing any log of a power run breaks its checksums, so only one result keeps its power.
        no_power = shutil.ignore_patterns("power", "ranging", "spl.txt")
        for model in (plain, llm):
            shutil.copytree(source / model, system / model, ignore=no_power)
        shutil.copytree(source / llm / "Offline", system / llm / "Offline", dirs_exist_ok=True)
        shutil.copy(source / "system_meta.json", system)
        root = lay_out(system.parent, folder, version, "closed").root
        offline = Place(root, load_round(version), "closed", "MLCommons", "box", plain, "Offline")
        chat = replace(offline, model=llm, scenario="Server")
        server = chat if plain == "whisper" else replace(offline, scenario="Server")
        return Targets(offline, server, chat, replace(chat, scenario="Offline"))

    def both(version, change, folder):
        targets = sound(version).at(shutil.copytree(sound(version).offline.root, folder / "tree"))
        change(targets)
        options = parse_options(SETS["6.0"][1] if version == "v6.0" else "")
        verdict = check_tree(folder / "tree", load_round(version), options)
        return verdict, run_official(official_checker(version), verdict, print).accepted

    return both


@pytest.mark.outside
@pytest.mark.parametrize(
    ("version", "damage"),
    [pytest.param(v, each, id=f"{v}-{each.name}") for each in DAMAGES for v in each.rounds],
)
def test_we_reject_what_they_reject_or_are_knowingly_stricter(compare, version, damage, tmp_path):
    verdict, they_accept = compare(version, damage.apply, tmp_path)
    assert damage.rule in {problem.rule for problem in verdict.errors}
    assert they_accept == (version in damage.lenient)


@pytest.mark.outside
@pytest.mark.parametrize("version", ALL)
@pytest.mark.parametrize("change", HARMLESS)
def test_we_accept_what_they_accept(compare, version, change, tmp_path):
    verdict, they_accept = compare(version, HARMLESS[change], tmp_path)
    assert (verdict.errors, they_accept) == ([], True)
