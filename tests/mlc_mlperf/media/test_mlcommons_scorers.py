"""MLCommons' scorers give our line from the same log, on seeded random answers."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.mlc_mlperf.endpoint.servers import running, write_tokenizer
from tests.mlc_mlperf.media import logs
from tests.mlc_mlperf.media.logs import LOG, QWEN, product, score

CHECKOUT = os.environ.get("MLC_TEST_INFERENCE_REPO", "")
QWEN_CODE = "multimodal/qwen3-vl/src/mlperf_inf_mm_q3vl"
PINNED = "raw.githubusercontent.com/mlcommons/inference/b66003e10e2db4b8c36a448b0545ec90fcc6e9e9"
LAUNCHER = Path(__file__).with_name("with_light_imports.py")

pytestmark = [
    pytest.mark.outside,
    pytest.mark.skipif(
        not CHECKOUT, reason="set MLC_TEST_INFERENCE_REPO to a checkout of mlcommons/inference"
    ),
]


def last_line(folder, script, *arguments):
    command = [sys.executable, "-B", LAUNCHER, Path(CHECKOUT, script), *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).splitlines()[-1]


def test_whisper(tmp_path):
    chance = random.Random(1)
    words = ["a", "b", "ab", "abc", "c", "bc", "two", "2", "colour", "color", "it's", "cause", "5%"]

    def sentence(*more):
        return " ".join(chance.choices([*words, *more], k=chance.randrange(12)))

    data = logs.write_speech(tmp_path / "d", [sentence("Big,") for _ in range(200)])
    heard = [(index, logs.symbols(sentence())) for index in [*range(200), 3, 3]]
    flags = (f"--log_dir={tmp_path}", "--dataset_dir=d", "--manifest=d/dev-all-repack.json")
    _, ours = score("whisper", data, tmp_path, heard)
    assert ours == last_line(tmp_path, "speech2text/accuracy_eval.py", *flags)


@pytest.mark.parametrize(
    ("model", "name", "file"),
    [("yolo-99", "coco", "instances_val2017"), ("retinanet", "openimages", "openimages-mlperf")],
)
def test_boxes(tmp_path, model, name, file):
    chance = np.random.default_rng(1)
    truths = [[(int(c), *chance.uniform(5, 50, 4).tolist()) for c in (1, 2, 2)] for _ in range(30)]
    data = logs.write_boxes(tmp_path / "d", truths, file=f"annotations/{file}.json")

    def response(index):
        rows = [
            [index, y / 100, x / 200, (y + height) / 100, (x + width) / 200, 0.5, category]
            for category, x, y, width, height in truths[index][: index % 4]
        ]
        noise = chance.normal(0, 0.01, (len(rows), 7)) * [0, 1, 1, 1, 1, index % 2, 0]
        return np.float32(np.reshape(rows, (-1, 7)) + noise).tobytes()

    order = [*map(int, chance.permutation(30)), 5]
    scores, ours = score(model, data, tmp_path, [(index, response(index)) for index in order])
    script = f"vision/classification_and_detection/tools/accuracy-{name}.py"
    assert ours == last_line(tmp_path, script, f"--mlperf-accuracy-file={LOG}", f"--{name}-dir=d")
    assert 10 < scores["mAP"] < 90


def test_products(tmp_path):
    chance = random.Random(1)

    def category():
        return " > ".join(chance.choices(["A", "B", " A"], k=chance.randint(1, 4)))

    logs.write_products(tmp_path / "rows.parquet", [category() for _ in range(60)])
    data = logs.prepared_products(tmp_path / "rows.parquet", tmp_path / "prepared")
    odd = [{}, {}, {"is_secondhand": "yes"}, {"is_secondhand": "?"}, {"brand": None}, {"more": 1}]
    answers = [product(category(), **chance.choice(odd)) for _ in range(58)]
    answers += ["", f"```json\n{product('A')}\n```"]
    responses = [*enumerate(map(str.encode, answers)), (0, product("B").encode())]
    _, ours = score(QWEN, data, tmp_path, responses)
    assert ours == last_line(tmp_path, f"{QWEN_CODE}/evaluation.py", "rows.parquet", LOG)


def test_a_run_that_is_no_trial_sends_their_prompt(site, tmp_path):
    rows, mirror = tmp_path / "rows.parquet", tmp_path / "mirror"
    logs.write_products(rows, ["A > B"])
    (mirror / PINNED).parent.mkdir(parents=True)
    (mirror / PINNED).symlink_to(Path(CHECKOUT).absolute())
    tokenizer = write_tokenizer(tmp_path / "model")
    with running(tokenizer=tokenizer) as server:
        site.run(
            "run-mlperf,inference,_official,_accuracy-only",
            *(f"--model={QWEN}", f"--dataset={rows}", f"--checkpoint={tokenizer.parent}"),
            *(f"--api_server={server.url}", f"--mirror={mirror.as_uri()}"),
            f"--python={sys.executable}",
        )
        sent = server.stats()["last"]["messages"]
    assert repr(sent) == last_line(tmp_path, f"{QWEN_CODE}/task.py", rows)
