"""The files of a results folder, which a run writes and the generator reads."""

DESCRIPTION = "system_meta.json"
SUT_INFO = "mlc-sut-info.json"
MAPPING = "model_mapping.json"
PROVENANCE = "mlcrun-result.json"
PLUGIN_SOURCE = "plugins"  # in a scenario's folder, and in the tree's source folder
RUN = "performance/run_1"
SCORES = "accuracy.txt"
SPEED_VERDICT = "verify_performance.txt"  # in a timed compliance test's folder
MAX_FILE_BYTES = 50 << 20  # of any file in a submission


def answers_verdict(test: str) -> str:
    """Name the file that holds a compliance test's verdict on the model's answers."""
    return "verify_output_len.txt" if test == "TEST09" else "verify_accuracy.txt"
