"""The types of an ONNX, OpenVINO or TensorFlow graph's weights and inputs, and its other files.

Only the outline of a file is read, so that a plan can ask before any framework is installed.
"""

from __future__ import annotations

import math
import mmap
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

# Each format's numbers or names for types. Signed and unsigned weights count as one.
_ONNX = {1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64"}
_ONNX |= {10: "float16", 11: "float64", 16: "bfloat16", 21: "uint4", 22: "int4", 23: "fp4"}
_ONNX |= dict.fromkeys(range(17, 21), "fp8")
_TENSORFLOW = {1: "float32", 2: "float64", 3: "int32", 4: "uint8", 6: "int8", 9: "int64"}
_TENSORFLOW |= {11: "int8", 12: "uint8", 14: "bfloat16", 19: "float16"}
_OPENVINO = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "f64": "float64"}
_OPENVINO |= {"f8e4m3": "fp8", "f8e5m2": "fp8", "f4e2m1": "fp4", "nf4": "nf4"}
_OPENVINO |= {f"i{bits}": f"int{bits}" for bits in (4, 8, 16, 32, 64)}
_OPENVINO |= {f"u{bits}": f"uint{bits}" for bits in (4, 8, 16)}

_FLOATS = ("float32", "float16", "bfloat16", "float64")
_QUANTISED = ("int8", "int4", "int16", "fp8", "fp4", "nf4")
_QUANTISES = re.compile(r"[Qq]uantiz|FakeQuant|QLinear|Integer|QGemm|QAttention")
_PACKS_BITS = ("MatMulNBits", "MatMulBnb4")  # these keep narrower weights in bytes
_DAMAGED = (OSError, ValueError, LookupError, RecursionError, ElementTree.ParseError)


def graph_types(path: Path) -> tuple[str, str]:
    """The main type of the weights, and those of the inputs. Empty where they cannot be told.

    A damaged file is left for its framework to refuse.
    """
    suffix = path.suffix.lower()
    with suppress(*_DAMAGED):
        if suffix == ".xml":
            return _of_openvino(path)
        if suffix in (".onnx", ".pb"):
            with _opened(path) as whole:
                return _of_onnx(whole) if suffix == ".onnx" else _of_tensorflow(whole)
    return "", ""


def weights_beside(path: Path) -> list[Path]:
    """The other files that hold a graph's weights: OpenVINO's `.bin`, or ONNX's external data."""
    suffix = path.suffix.lower()
    names = {f"{path.stem}.bin"} if suffix == ".xml" else set()
    if suffix == ".onnx":
        with suppress(*_DAMAGED), _opened(path) as model:
            entries = (each for tensor in _tensors(model.inner(7)) for each in tensor.messages(13))
            names = {each.text(2) for each in entries if each.text(1) == "location"}
    return [path.parent / name for name in sorted(names) if (path.parent / name).is_file()]


@contextmanager
def _opened(path: Path) -> Iterator[_Message]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        yield _Message(data, 0, len(data))


def _tensors(graph: _Message) -> Iterator[_Message]:
    """An ONNX graph's constants, with those of its nodes and their branches."""
    yield from graph.messages(5)
    for node in graph.messages(1):
        for attribute in node.messages(5):
            yield from attribute.messages(5)
            for branch in attribute.messages(6):
                yield from _tensors(branch)


def _summary(sizes: Counter[str], operators: set[str], inputs: Iterable[str]) -> tuple[str, str]:
    """Pick the main weight type, and list the inputs'. A quantised graph's floats do not count."""
    signed: Counter[str] = Counter()
    for kind, size in sizes.items():
        signed[kind.removeprefix("u")] += size
    quantises = any(map(_QUANTISES.search, operators))
    kinds = _QUANTISED if quantises else (*_FLOATS, *_QUANTISED)
    main = max(kinds, key=lambda kind: signed[kind])
    weights = main if signed[main] or quantises else ""
    return weights, ", ".join(dict.fromkeys(filter(None, inputs)))


def _of_onnx(model: _Message) -> tuple[str, str]:
    """Read an ONNX model's types. The numbers are the field numbers of onnx.proto."""
    sizes: Counter[str] = Counter()
    operators: set[str] = set()
    packed: Counter[str] = Counter()

    def read(graph: _Message) -> None:
        tensors = graph.messages(5)
        for node in graph.messages(1):
            operators.add(operator := node.text(4))
            attributes = node.messages(5)
            if operator in _PACKS_BITS:
                bits = next((each.number(3) for each in attributes if each.text(1) == "bits"), 4)
                packed[f"int{bits}"] += 1
            for attribute in attributes:
                tensors += attribute.messages(5)
                for branch in attribute.messages(6):
                    read(branch)
        for tensor in tensors:
            sizes[_ONNX.get(tensor.number(2), "")] += math.prod(tensor.numbers(1))

    graph = model.inner(7)
    read(graph)
    constant = {tensor.text(8) for tensor in graph.messages(5)}
    fed = (each for each in graph.messages(11) if each.text(1) not in constant)
    kinds = (_ONNX.get(each.inner(2).inner(1).number(1), "") for each in fed)
    weights, inputs = _summary(sizes, operators, kinds)
    return packed.most_common(1)[0][0] if packed else weights, inputs


def _of_tensorflow(graph: _Message) -> tuple[str, str]:
    """Read a TensorFlow graph's types. The numbers are the field numbers of graph.proto."""
    sizes: Counter[str] = Counter()
    operators, inputs = set(), []
    for node in graph.messages(1):
        operators.add(operator := node.text(2))
        typed = (each for each in node.messages(5) if each.text(1) == "dtype")
        kind = next((_TENSORFLOW.get(each.inner(2).number(6), "") for each in typed), "")
        if operator == "Const":
            sizes[kind] += node.size
        elif operator == "Placeholder":
            inputs.append(kind)
    return _summary(sizes, operators, inputs)


def _of_openvino(path: Path) -> tuple[str, str]:
    sizes: Counter[str] = Counter()
    operators, inputs = set(), []
    for layer in ElementTree.parse(path).iter("layer"):
        operators.add(operator := layer.get("type", ""))
        for data in layer.findall("data"):
            kind = _OPENVINO.get(data.get("element_type", ""), "")
            if operator == "Const":
                sizes[kind] += math.prod(map(int, re.findall(r"\d+", data.get("shape", ""))))
            elif operator == "Parameter":
                inputs.append(kind)
    return _summary(sizes, operators, inputs)


class _Message:
    """The fields of one protobuf message. Those with a length are kept as their place."""

    def __init__(self, data: Any, start: int, end: int) -> None:
        self._data, self.size = data, end - start
        self._fields: dict[int, list[int | slice]] = defaultdict(list)
        at = start
        while at < end:
            key, at = _varint(data, at)
            if key & 7 in (0, 2):
                value, at = _varint(data, at)
                self._fields[key >> 3].append(slice(at, at := at + value) if key & 7 else value)
            else:
                at += {1: 8, 5: 4}[key & 7]
            if key < 8 or at > end:
                raise ValueError("not a protobuf message")

    def messages(self, field: int) -> list[_Message]:
        return [_Message(self._data, place.start, place.stop) for place in self._places(field)]

    def inner(self, field: int) -> _Message:
        return next(iter(self.messages(field)), _Message(self._data, 0, 0))

    def text(self, field: int) -> str:
        return "".join(self._data[place].decode(errors="replace") for place in self._places(field))

    def number(self, field: int) -> int:
        return next(iter(self.numbers(field)), 0)

    def numbers(self, field: int) -> list[int]:
        found = [value for value in self._fields[field] if isinstance(value, int)]
        for place in self._places(field):
            at = place.start
            while at < place.stop:
                value, at = _varint(self._data, at)
                found.append(value)
        return found

    def _places(self, field: int) -> list[slice]:
        return [value for value in self._fields[field] if isinstance(value, slice)]


def _varint(data: Any, at: int) -> tuple[int, int]:
    """The number, and the position after it."""
    value = 0
    for step in range(10):
        value |= (data[at + step] & 127) << 7 * step
        if data[at + step] < 128:
            return value, at + step + 1
    raise ValueError("not a protobuf number")
