"""ONNX Runtime stands in for your runtime. This file runs in the benchmark's Python."""

import onnxruntime

from mlc_mlperf.api import Input, Tensors, Workload

NUMPY_TYPES = {"tensor(float)": "float32", "tensor(int64)": "int64", "tensor(int32)": "int32"}


def version() -> str:
    return str(onnxruntime.__version__)


def load_network(workload: Workload) -> "Network":
    return Network(workload)


class Network:
    def __init__(self, workload: Workload) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = workload.threads
        if not workload.options["optimize_graph"]:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(workload.model, options)
        # The benchmark recognises the model by its inputs. None stands for any size.
        self.inputs = {
            node.name.removesuffix(":0"): Input(
                tuple(size if isinstance(size, int) and size > 0 else None for size in node.shape),
                NUMPY_TYPES[node.type],
            )
            for node in self.session.get_inputs()
        }
        self.input_names = [node.name for node in self.session.get_inputs()]
        self.output_names = [node.name.removesuffix(":0") for node in self.session.get_outputs()]

    def run(self, feeds: Tensors) -> Tensors:
        """Run one batch. Inputs and outputs are NumPy arrays, by name."""
        arrays = (feeds[name] for name in self.inputs)
        results = self.session.run(None, dict(zip(self.input_names, arrays, strict=True)))
        return dict(zip(self.output_names, results, strict=True))
