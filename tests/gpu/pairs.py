"""Each benchmark with each backend that can use a card, as the plug-ins' facts give them.

`python -m tests.gpu.pairs FOLDER` saves the rounds' LoadGen wheels there, for a machine with no
network, and prints the packages that its Python needs.
"""

import json
import subprocess
import sys

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mlc_mlperf import rounds
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.plugins.pairing import Pair
from tests.mlc_mlperf.plugins.built_in import backend, benchmark, plugins
from tests.site import ROOT

SETS = json.loads((ROOT / "script/get-python-env/sets.json").read_text())
# The function in tiny_models.py, by a benchmark's family, or else by what its prompts hold.
MODELS = {"gptj": "gptj", "bert": "bert", "resnet50": "resnet", "retinanet": "detr", "yolo": "detr"}
MODELS |= {"": "llama", "pictures": "llava", "speech": "whisper"}
FROZEN_GRAPHS = {"bert": "bert.pb", "resnet50": "resnet.pb"}


def model_kind(row):
    return MODELS[row.family if row.ability == "network" or row.family in MODELS else row.media]


def pairs():
    """A server does the same for every text, so it gets one benchmark for each kind of prompt."""
    rows = {
        row.family: row for row in map(benchmark, reversed(plugins("benchmark"))) if row.ability
    }
    cards = [each for each in map(backend, plugins("backend")) if "cuda" in each.devices]
    found = {}
    for row in sorted(rows.values(), key=lambda row: (row.parameters, row.name)):
        for each in cards:
            pair = Pair(row, each, trial="hub" in (*each.reads, *each.converts))
            if not pair.why_unusable() and not pair.lacking_features(row.beams or 1):
                found.setdefault((each.name, model_kind(row) if each.service else row.family), pair)
    return list(found.values())


def needed_packages(pair):
    """Each package by the name that installs it, with the module that shows it is there."""
    needs = pair.packages("cuda") + (pair.conversion or Packages())
    for more in (
        pair.benchmark.data_requirements.values() if pair.benchmark.media == "pictures" else ()
    ):
        needs += more
    members = [member for name in needs.sets for member in SETS[name]]
    by_module = {member.get("cuda", member["name"]): member["module"] for member in members}
    return by_module | dict.fromkeys(needs.pip)


def server_packages():
    """What mlcrun installs for `transformers serve`, for every kind of prompt."""
    meta = yaml.safe_load((ROOT / "script/serve-transformers/meta.yaml").read_text())
    entries = [
        *meta["deps"],
        *(b["ad"]["server-env"] for b in meta["update_meta_if_env"] if "ad" in b),
    ]
    return {name for entry in entries for name in entry.get("packages", ()) if "<<<" not in name}


def lacking(pair, survey):
    return [
        name
        for name, module in needed_packages(pair).items()
        if (module in survey.absent if module else _name(name) not in survey.packages)
    ]


def _name(requirement):
    return canonicalize_name(Requirement(requirement).name)


if __name__ == "__main__":
    for version in {rounds.newest_round(pair.benchmark.checker_name).loadgen for pair in pairs()}:
        download = [
            "download",
            "-q",
            "--no-deps",
            "-d",
            sys.argv[1],
            f"mlcommons-loadgen=={version}",
        ]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    names = {name for pair in pairs() for name in needed_packages(pair)}
    print(*sorted(names | server_packages()), sep="\n")
