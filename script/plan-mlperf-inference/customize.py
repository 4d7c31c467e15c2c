import mlc
from mlc.basics.quantised import stored_types
from mlc_mlperf.runner import layout, provenance
from mlc_mlperf.runner.plan_exports import plan_exports
from mlc_mlperf.runner.planner import make_plan
from mlc_mlperf.runner.request import RunRequest


def run(step: mlc.Step) -> dict[str, str]:
    request = RunRequest.from_json(step.inputs["request"], step.offers, step.user_dir)
    request.read_types = stored_types
    plan = make_plan(request)
    for note in filter(None, [provenance.expected_notice(plan), *request.notes]):
        step.note(note)
    base = layout.base_folder(plan, step.results_dir)
    tree = request.flags.get("submission_dir") or base / layout.submission_name(plan, base)
    return {
        **plan_exports(plan),
        "MLC_MLPERF_ROUND_TAG": request.round_tag,
        "MLC_MLPERF_RESULTS_BASE": str(base),
        "MLC_MLPERF_INFERENCE_SUBMISSION_DIR": str(tree),
        "MLC_MLPERF_SUMMARY_DIR": request.flags.get("summary_dir") or f"{tree}_summary",
    }
