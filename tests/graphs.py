"""Outlines of models' files, written field by field, so that no framework is needed."""

FLOAT, INT8, INT64, FLOAT16 = 1, 3, 7, 10


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def onnx(operators, weights, input_type=FLOAT):
    """`weights` has a number of values for each type."""
    nodes = [field(1, field(4, operator)) for operator in operators]
    tensors = [
        field(5, field(1, count) + field(2, kind) + field(8, f"w{kind}"))
        for kind, count in weights.items()
    ]
    fed = field(11, field(1, "x") + field(2, field(1, field(1, input_type))))
    return field(1, 9) + field(7, b"".join([*nodes, *tensors, fed]))


def onnx_with_external_data(name, in_a_branch=False):
    tensor = field(5, field(13, field(1, "location") + field(2, name)))
    return field(7, field(1, field(5, field(6, tensor))) if in_a_branch else tensor)


def frozen(*nodes):
    """Each node is an operator and the number of its type."""
    return b"".join(
        field(1, field(2, operator) + field(5, field(1, "dtype") + field(2, field(6, kind))))
        for operator, kind in nodes
    )


def openvino(*layers):
    """Each layer is a type, its element type and its shape."""
    row = '<layer type="{}"><data element_type="{}" shape="{}"/></layer>'
    return f"<net><layers>{''.join(row.format(*each) for each in layers)}</layers></net>".encode()
