import pytest

from mlc_mlperf.harness.job import Workload
from mlc_mlperf.harness.plugin_facts import TaskCode
from tests.mlc_mlperf.harness.environments import bench_with, hub_model

REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
TASK = """
from pathlib import Path
from mlc_mlperf.api import Decoding, Prompt

class open_task:
    sample_count, decoding = 2, Decoding(0, 40, language="en")
    def __init__(self, workload):
        self.clips = sorted(Path(workload.dataset).glob("*.wav"))
    def prompt(self, index):
        return Prompt(audio=str(self.clips[index]))
"""


@pytest.mark.model
def test_pytorch_transcribes_a_batch_and_counts_each_clip_s_tokens(tmp_path_factory, shared):
    bench = bench_with(tmp_path_factory)
    (bench.root / "task.py").write_text(TASK)
    code, facts = str(bench.root / "task.py"), {"model_class": "AutoModelForSpeechSeq2Seq"}
    workload = Workload(
        "speech",
        "pytorch",
        hub_model(tmp_path_factory, "openai/whisper-tiny", REVISION),
        str(shared / "data/speech"),
        batch_size=2,
        task_plugin=TaskCode(code, code, "transcribe", "text", **facts),
    )
    run = bench.measure(workload, mode="accuracy", loadgen_model="whisper")
    assert b"leisure to consider" in run.responses[0]
    assert b"young man" in run.responses[1]
    tokens = {entry["qsl_idx"]: entry["token_count"] for entry in run.accuracy_log}
    assert 8 < tokens[1] < 20 < tokens[0]
