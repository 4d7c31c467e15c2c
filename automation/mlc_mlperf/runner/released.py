"""Names that 0.1.0 used, which its results and `extends` files depend on. Nothing is added here."""

DEFAULT_MODEL = "resnet50"
# These tuning flags come first in a system's name, in this order.
TUNING_FLAGS = ("batch_size", "threads", "num_workers", "num_gpus", "beam_size", "precision")
# Variations of app-mlperf-inference-reference, which rows name in place of a benchmark.
FAMILIES = ("gptj", "llama3_1-8b", "bert", "resnet50")
