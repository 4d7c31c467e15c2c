"""Names from 0.1.0 that stored results and `extends` files depend on. Do not add to them."""

DEFAULT_MODEL = "resnet50"
# These tuning flags come first in a system's name, in this order.
TUNING_FLAGS = ("batch_size", "threads", "num_workers", "num_gpus", "beam_size", "precision")
# Variations of app-mlperf-inference-reference, which a row may name in place of a benchmark.
FAMILIES = ("gptj", "llama3_1-8b", "bert", "resnet50")
