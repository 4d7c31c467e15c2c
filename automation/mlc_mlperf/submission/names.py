"""The files of a results folder, which a run writes and the generator reads."""

DESCRIPTION = "system_meta.json"
SUT_INFO = "mlc-sut-info.json"
MAPPING = "model_mapping.json"
PROVENANCE = "mlcrun-result.json"
PLUGIN_SOURCE = "plugins"  # in a scenario's folder, and in the tree's source folder
RUN = "performance/run_1"
SCORES = "accuracy.txt"
VERDICT_FILES = {"TEST09": "verify_output_len.txt"}
MAX_FILE_BYTES = 50 << 20  # of any file in a submission
