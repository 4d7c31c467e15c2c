"""The files of a results folder, which a run writes and the generator reads."""

DESCRIPTION = "system_meta.json"
SUT_INFO = "mlc-sut-info.json"
MAPPING = "model_mapping.json"
PROVENANCE = "mlcrun-result.json"
RUN = "performance/run_1"
SCORES = "accuracy.txt"
