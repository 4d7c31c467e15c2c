# mypy: disable-error-code="misc"
"""The forward pass of each YOLO11 block. The checkpoint supplies the blocks' attributes."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn import Module
from torch.nn.utils.fusion import fuse_conv_bn_eval


class Convolution(Module):
    conv: Any

    def fold_batch_norm(self) -> None:
        if hasattr(self, "bn"):
            self.conv = fuse_conv_bn_eval(self.conv, self.bn)
            del self.bn

    def forward(self, features: Any) -> Any:
        return self.act(self.conv(features))


class Bottleneck(Module):
    def forward(self, features: Any) -> Any:
        change = self.cv2(self.cv1(features))
        return features + change if self.add else change


class TwoBranches(Module):
    def forward(self, features: Any) -> Any:
        return self.cv3(torch.cat([self.m(self.cv1(features)), self.cv2(features)], 1))


class SplitChain(Module):
    """Half of the channels go through a chain of blocks, and every stage of it is kept."""

    def forward(self, features: Any) -> Any:
        stages = list(self.cv1(features).split(self.c, 1))
        for block in self.m:
            stages.append(block(stages[-1]))
        return self.cv2(torch.cat(stages, 1))


class PoolingPyramid(Module):
    def forward(self, features: Any) -> Any:
        stages = [self.cv1(features)]
        for _ in range(3):
            stages.append(self.m(stages[-1]))
        return self.cv2(torch.cat(stages, 1))


class Attention(Module):
    def forward(self, features: Any) -> Any:
        sizes = [self.key_dim, self.key_dim, self.head_dim]
        heads = self.qkv(features).reshape(features.shape[0], self.num_heads, sum(sizes), -1)
        queries, keys, values = heads.split(sizes, 2)
        weights = (keys.transpose(2, 3) @ queries * self.scale).softmax(2)
        positions = self.pe(values.reshape(features.shape))
        return self.proj((values @ weights).reshape(features.shape) + positions)


class AttentionBlock(Module):
    def forward(self, features: Any) -> Any:
        for part in (self.attn, self.ffn):
            features = features + part(features) if self.add else part(features)
        return features


class SplitAttention(Module):
    def forward(self, features: Any) -> Any:
        plain, attended = self.cv1(features).split(self.c, 1)
        return self.cv2(torch.cat([plain, self.m(attended)], 1))


class Join(Module):
    def forward(self, parts: list[Any]) -> Any:
        return torch.cat(parts, self.d)


class ExpectedDistance(Module):
    """Turns each box side's distribution over distances into its mean."""

    def forward(self, logits: Any) -> Any:
        sides = logits.reshape(logits.shape[0], 4, self.c1, -1)
        return self.conv(sides.transpose(1, 2).softmax(1))[:, 0]


class Head(Module):
    """Outputs a box's centre and size in pixels, and each class's score, for each grid cell."""

    def forward(self, scales: list[Any]) -> Any:
        found = []
        levels = zip(scales, self.cv2, self.cv3, self.stride.tolist(), strict=True)
        for features, locate, classify, stride in levels:
            before, after = self.dfl(locate(features)).split(2, 1)
            ones = torch.ones_like(features[:1, :1])
            cells = torch.cat([ones.cumsum(3), ones.cumsum(2)], 1).flatten(2) - 0.5
            boxes = torch.cat([cells + (after - before) / 2, before + after], 1) * stride
            found.append(torch.cat([boxes, classify(features).flatten(2).sigmoid()], 1))
        return torch.cat(found, 2)


class Detector(Module):
    """Runs a list of blocks. A block's `f` lists the blocks it reads from; -1 is the previous."""

    @property
    def device(self) -> Any:
        return next(self.parameters()).device

    @property
    def dtype(self) -> Any:
        return next(self.parameters()).dtype

    def forward(self, images: Any) -> dict[str, Any]:
        outputs = {-1: images}
        for number, block in enumerate(self.model):
            several = not isinstance(block.f, int)
            outputs[-1] = block([outputs[at] for at in block.f] if several else outputs[block.f])
            if number in self.save:
                outputs[number] = outputs[-1]
        return {"pred_boxes": outputs[-1]}


# Our class for each of Ultralytics' class names.
LAYERS: dict[str, type] = {
    "DetectionModel": Detector,
    "Conv": Convolution,
    "DWConv": Convolution,
    "Bottleneck": Bottleneck,
    "C3k": TwoBranches,
    "C3k2": SplitChain,
    "SPPF": PoolingPyramid,
    "Attention": Attention,
    "PSABlock": AttentionBlock,
    "C2PSA": SplitAttention,
    "Concat": Join,
    "DFL": ExpectedDistance,
    "Detect": Head,
}
