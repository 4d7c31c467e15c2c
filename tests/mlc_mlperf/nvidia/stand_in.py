"""Plays NVIDIA's code behind a stand-in Makefile: records each command, and leaves its files.

It is copied into a repository under every name that gets run. The harness drives a real LoadGen.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

SCRATCH = Path(os.environ["MLPERF_SCRATCH_PATH"])
CUSTOM = Path("code/common/systems/custom_list.json")
VERSION = Path("VERSION").read_text()
WATCHED = ("BUILD_TRTLLM", "SYSTEM_NAME", "PIP_CONSTRAINT")
HOME = "/work/code"
FILES = {
    "download_data gptj": ["data/cnn-daily-mail/cnn_eval.json"],
    "preprocess_data gptj": [
        "preprocessed_data/cnn_dailymail_tokenized_gptj/input_ids.npy",
        "preprocessed_data/gptj/mlperf_gptj_openorca_calibration_1k/data.parquet",
    ],
    "download_data bert": ["data/squad/dev-v1.1.json"],
    "download_model bert": ["models/bert/bert_large_v1_1_fake_quant.onnx", "models/bert/vocab.txt"],
    "preprocess_data bert": ["preprocessed_data/squad_tokenized/input_ids.npy"],
    "download_model resnet50": ["models/ResNet50/resnet50_v1.onnx"],
    "preprocess_data resnet50": ["preprocessed_data/imagenet/ResNet50/int8_linear/1.npy"],
}


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def engine(flags):
    return Path("build/engines", flags["benchmarks"], f"b{flags.get('gpu_batch_size')}.plan")


def need_memory(flags, variable):
    if int(flags.get("gpu_batch_size", "0").split(":")[-1]) > int(os.environ.get(variable, 10**6)):
        sys.exit("[TRT] [E] 1: Cuda Runtime (out of memory)")


def harness(flags, logs):
    import mlperf_loadgen as lg

    need_memory(flags, "FITS_RUNNING")
    assert engine(flags).exists()
    scenario = next(n for n in lg.TestScenario.__members__ if n.lower() == flags["scenarios"])
    if VERSION >= "v5.1":
        counts = [name for name in flags if name.startswith(("min_", "max_"))]
        write(flags["user_conf_path"], "".join(f"*.*.{n} = {flags[n]}\n" for n in counts))
    logs = logs / "System_TRT" / flags["benchmarks"] / scenario
    logs.mkdir(parents=True)
    settings, log_settings = lg.TestSettings(), lg.LogSettings()
    settings.scenario = getattr(lg.TestScenario, scenario)
    settings.mode = getattr(lg.TestMode, flags.get("test_mode", "PerformanceOnly"))
    settings.FromConfig(flags["user_conf_path"], flags["benchmarks"], scenario)
    log_settings.log_output.outdir = str(logs)
    log_settings.enable_trace = False

    def answer(samples):
        lg.QuerySamplesComplete([lg.QuerySampleResponse(s.id, 0, 0, 1) for s in samples])

    # LoadGen fails by chance a run so brief that one millisecond is 1% of it.
    sut = lg.ConstructSUT(answer, lambda: time.sleep(0.5))
    qsl = lg.ConstructQSL(16, 16, lambda _: None, lambda _: None)
    lg.StartTestWithLogSettings(sut, qsl, settings, log_settings)
    lg.DestroyQSL(qsl)
    lg.DestroySUT(sut)
    if flags.get("test_mode") == "AccuracyOnly":
        write(logs / "accuracy.txt", '{"exact_match": 83.1, "f1": 90.5}\n')


def main(action, words):
    shown = " ".join([action, *words]).replace(str(SCRATCH), "SCRATCH").replace(os.getcwd(), "TREE")
    seen = {name: os.environ.get(name) for name in WATCHED}
    with open(os.environ["TRACE"], "a") as trace:
        print(json.dumps({"command": shown, "words": words, **seen}), file=trace)
    flags = dict(word.removeprefix("--").partition("=")[::2] for word in words)
    assert os.path.samefile(HOME, "code")
    for name in FILES.get(" ".join([action, *words]), ()):
        write(SCRATCH / name)
    if action == os.environ.get("FAILS_AT"):
        sys.exit("wget: No space left on device")
    if action == "build_harness":
        assert Path("3rdparty/trtllm").is_dir()
    elif action == "build":
        write("build/inference/loadgen/mlperf.conf")
        write("build/TRTLLM/examples/quantization/README")
        shutil.copy(__file__, "build/TRTLLM/examples/quantization/quantize.py")
    elif action == "get_system_id":
        print(CUSTOM.read_text() if CUSTOM.exists() else os.environ.get("LISTED_AS"))
    elif action == "add_custom_system":
        write(CUSTOM, os.environ["MLC_NVIDIA_SYSTEM_NAME"])
    elif action == "quantize":
        assert Path(flags["model_dir"], "config.json").is_file()
        write(Path(flags["output_dir"], "rank0.safetensors"))
    elif action == "generate_engines" and os.environ.get("UNKNOWN"):
        print("Detected system did not match any known systems. Exiting.")
    elif action == "generate_engines":
        need_memory(flags, "FITS_BUILDING")
        write(engine(flags))
    elif action == "run_harness":
        harness(flags, Path(os.environ["LOG_DIR"]))
        if VERSION >= "v6.0" and os.environ.get("IGNORE_ACCURACY_FAILURE") != "1":
            assert flags["test_mode"] != "AccuracyOnly", "Accuracy tests failed"
    elif action.startswith("run_audit"):
        harness(flags, Path("build/compliance_logs/TEST"))
        if VERSION >= "v5.1":
            sys.exit("FileNotFoundError: no staged results. Have you run `make stage_results`?")


if __name__ == "__main__":
    name = Path(sys.argv[0]).stem
    main(sys.argv[1], sys.argv[2:]) if name == "main" else main(name, sys.argv[1:])
