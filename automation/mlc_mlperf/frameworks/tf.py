"""The TensorFlow backend, for frozen graphs such as MLPerf's own."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tensorflow

from mlc_mlperf.api import Input, Tensors, Workload
from mlc_mlperf.frameworks.base import no_gpu, unreadable_model

# A frozen graph does not mark its outputs, so the first of these nodes that it has is used.
OUTPUTS = ("ArgMax", "logits", "softmax_tensor")


def version() -> str:
    return str(tensorflow.__version__)


def load_network(workload: Workload) -> FrozenGraph:
    return FrozenGraph(workload)


class FrozenGraph:
    def __init__(self, workload: Workload) -> None:
        if workload.device == "cpu":
            tensorflow.config.set_visible_devices([], "GPU")
        elif not tensorflow.config.list_physical_devices("GPU"):
            raise no_gpu("TensorFlow", "install tensorflow[and-cuda] and check `nvidia-smi`")
        try:
            graph, self._output = _read(Path(workload.model))
        except Exception as error:  # protobuf's and TensorFlow's errors share no base class
            raise unreadable_model(workload.model, "TensorFlow", error) from None
        config = tensorflow.compat.v1.ConfigProto(
            intra_op_parallelism_threads=workload.threads,
            inter_op_parallelism_threads=workload.threads,
            allow_soft_placement=True,
        )
        session = tensorflow.compat.v1.Session(graph=graph, config=config)
        fed = [node.outputs[0] for node in graph.get_operations() if node.type == "Placeholder"]
        self.inputs = {tensor.op.name: _input(tensor) for tensor in fed}
        self._call = session.make_callable(f"{self._output}:0", fed)

    def run(self, feeds: Tensors) -> Tensors:
        return {self._output: self._call(*(feeds[name] for name in self.inputs))}


def _read(path: Path) -> tuple[Any, str]:
    definition = tensorflow.compat.v1.GraphDef.FromString(path.read_bytes())
    nodes = {node.name for node in definition.node}
    output = next((name for name in OUTPUTS if name in nodes), None)
    if output is None:
        raise ValueError(f"the graph has none of the nodes {', '.join(OUTPUTS)}")
    with tensorflow.Graph().as_default() as graph:
        tensorflow.import_graph_def(definition, name="")
    return graph, output


def _input(tensor: Any) -> Input:
    shape = (None, None) if tensor.shape.rank is None else tuple(tensor.shape.as_list())
    return Input(shape, tensor.dtype.name)
