"""Writes tiny graphs with the signatures of MLPerf's frozen ones."""

import sys
from pathlib import Path

import tensorflow.compat.v1 as tf

folder = Path(sys.argv[1])

with tf.Graph().as_default() as graph:
    pixels = tf.placeholder(tf.float32, [None, 224, 224, 3], "input_tensor")
    scores = -tf.abs(pixels[:, 100, 50, 0, None] + 124 - tf.range(1001.0))
    tf.nn.softmax(scores, name="softmax_tensor")
    tf.argmax(scores, axis=1, name="ArgMax")
(folder / "resnet.pb").write_bytes(graph.as_graph_def().SerializeToString())

with tf.Graph().as_default() as graph:
    ids, mask, segments = (
        tf.placeholder(tf.int32, [None, 384], name)
        for name in ("input_ids", "input_mask", "segment_ids")
    )
    tf.identity(tf.cast(tf.stack([ids * mask, segments], axis=-1), tf.float32), name="logits")
(folder / "bert.pb").write_bytes(graph.as_graph_def().SerializeToString())
