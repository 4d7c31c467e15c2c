"""The plain loops that benchmarks/harness.py measures the harness against.

    python harness_peers.py PEER JOB.json

Each runs the job's workload straight on its framework, with samples prepared and a warm-up before
the clock starts. For each batch size on standard input it runs once, writes an accuracy log, and
prints `RATE` and its samples a second.
"""

import json
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from mlc_mlperf.harness.job import read_job


def generate_loop(job):
    """One `generate` call for each article."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from mlc_mlperf.tasks.summarization import STYLES, articles_of

    style, tokenizer = STYLES["gptj"], AutoTokenizer.from_pretrained(job.workload.model)
    model = AutoModelForCausalLM.from_pretrained(job.workload.model, dtype=torch.float32)
    texts = [style.template.format(**vars(article)) for article in articles_of(job.workload)]
    cut = {"truncation": True, "max_length": style.prompt_tokens, "return_tensors": "pt"}
    prompts = [tokenizer(text, **cut) for text in texts]
    settings = {"do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    model.generate(**tokenizer("Once", return_tensors="pt"), max_new_tokens=2, **settings)

    @torch.inference_mode()
    def timed(_size):
        started = time.perf_counter()
        answers = [
            model.generate(**prompt, min_new_tokens=30, max_new_tokens=128, **settings)[
                0, prompt["input_ids"].shape[1] :
            ].numpy()
            for prompt in prompts
        ]
        return len(prompts) / (time.perf_counter() - started), answers

    return timed


def padded_loop(job):
    """Each window is padded to 384 tokens."""
    return batch_loop(job, pad_to=384)


def batch_loop(job, pad_to=0):
    """Batches made beforehand; text is sorted by length and padded to its batch's longest."""
    call = model_call(job.workload)
    samples, collate, answer = (windows if job.workload.task == "squad" else images)(job.workload)
    order = sorted(range(len(samples)), key=lambda index: -len(samples[index]))

    @cache
    def warm_batches(size):
        groups = [order[start : start + size] for start in range(0, len(order), size)]
        batches = [collate([samples[index] for index in group], pad_to) for group in groups]
        call(batches[0])
        return batches

    def timed(size):
        batches = warm_batches(size)
        started = time.perf_counter()
        outputs = [call(batch) for batch in batches]
        rate = len(samples) / (time.perf_counter() - started)
        rows = dict(zip(order, (row for each in outputs for row in answer(each)), strict=True))
        return rate, [rows[index] for index in range(len(samples))]

    call(warm_batches(1)[0])  # the harness, too, begins with two calls
    return timed


def windows(workload):
    from mlc_mlperf.tasks.windows import SquadWindows

    def collate(rows, pad_to):
        length = pad_to or max(map(len, rows))
        ids = np.array([row + [0] * (length - len(row)) for row in rows])
        return {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64)}

    cut = SquadWindows(workload)
    return list(map(cut.token_ids, cut.all)), collate, lambda logits: np.stack(logits, axis=-1)


def images(workload):
    from mlc_mlperf.tasks.imagenet import pictures_of, pytorch_pixels

    return (
        [pytorch_pixels(picture.path).transpose(2, 0, 1) for picture in pictures_of(workload)],
        lambda rows, _: {"pixel_values": np.ascontiguousarray(np.stack(rows))},
        lambda outputs: outputs[0].argmax(axis=1).astype(np.float32),
    )


def model_call(workload):
    if workload.framework == "onnxruntime":
        import onnxruntime

        session = onnxruntime.InferenceSession(workload.model)
        return lambda feeds: session.run(None, feeds)
    if workload.framework == "openvino":
        from mlc_mlperf.frameworks.openvino import openvino  # with its telemetry off

        compiled = openvino.compile_model(
            workload.model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
        )
        return lambda feeds: compiled(feeds).to_tuple()
    import torch
    import transformers as hub

    is_text = workload.task == "squad"
    kind = hub.AutoModelForQuestionAnswering if is_text else hub.AutoModelForImageClassification
    model = kind.from_pretrained(workload.model, dtype=torch.float32)

    @torch.inference_mode()
    def call(feeds):
        outputs = model(**{name: torch.from_numpy(array) for name, array in feeds.items()})
        return [output.numpy() for output in outputs.values()]

    return call


def bare_callback(job):
    """LoadGen's quickest Python interface, answering each query with empty responses."""
    import mlperf_loadgen as loadgen

    from mlc_mlperf.harness.settings import log_settings_for, settings_for
    from mlc_mlperf.logs import read_detail

    def issue(ids, _indices):
        loadgen.QuerySamplesComplete([loadgen.QuerySampleResponse(id_, 0, 0) for id_ in ids])

    settings, logs = settings_for(job), log_settings_for(job)

    def timed(_size):
        sut = loadgen.ConstructFastSUT(issue, lambda: None)
        qsl = loadgen.ConstructQSL(1024, 1024, lambda _: None, lambda _: None)
        loadgen.StartTestWithLogSettings(sut, qsl, settings, logs, "")
        loadgen.DestroyQSL(qsl)
        loadgen.DestroyFastSUT(sut)
        detail = read_detail(Path(job.output_dir, "mlperf_log_detail.txt"))
        return detail["result_samples_per_second"], []

    return timed


def main(peer, job_path):
    job = read_job(Path(job_path))
    timed = globals()[peer](job)
    for line in sys.stdin:
        rate, answers = timed(int(line))
        log = [{"qsl_idx": index, "data": row.tobytes().hex()} for index, row in enumerate(answers)]
        Path(job.output_dir, "mlperf_log_accuracy.json").write_text(json.dumps(log))
        print(f"\nRATE {rate}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
