"""Builds tiny random models with the signatures of MLPerf's files, and what each should answer.

Runs in the benchmark's Python: `stand_ins.py FOLDER`. The expected answers come from plain
PyTorch and transformers, one sample at a time, and share no code with the harness's own path.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer
from torch import nn
from torch.nn import functional

from mlc_mlperf import trial_data
from mlc_mlperf.api import Decoding, Prompt
from mlc_mlperf.frameworks.pytorch.greedy import ContinuousGreedy
from mlc_mlperf.tasks.summarization import STYLES

ARTICLES = json.loads(trial_data.ARTICLES.read_text())[:5]
PARAGRAPH = json.loads(trial_data.QUESTIONS.read_text())["data"][0]["paragraphs"][0]


def language_model(folder, task, config, **search):
    """Returns the model, its prompts and `generate`'s answers."""
    texts = [
        STYLES[task].template.format(instruction=article["instruction"], text=article["input"])
        for article in ARTICLES
    ]
    words = ByteLevelBPETokenizer()
    words.train_from_iterator(texts, 400, special_tokens=["<end>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words._tokenizer, eos_token="<end>"
    )
    tokenizer.save_pretrained(folder)
    config.update({"vocab_size": 400, "bos_token_id": 0, "eos_token_id": 0})
    config.initializer_range = 0.3
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.lm_head.weight[0] *= 2  # so that answers end at different lengths
    model.save_pretrained(folder)
    prompts = [tokenizer(text)["input_ids"] for text in texts]
    settings = {"min_new_tokens": STYLES[task].min_new_tokens, "max_new_tokens": 128, **search}
    answers = [
        model.generate(torch.tensor([ids]), pad_token_id=0, **settings)[0, len(ids) :].tolist()
        for ids in prompts
    ]
    return model, prompts, answers


def answers_behind_a_mask(model, prompts):
    """The form of attention that a GPU gets, run on the CPU."""
    answers = {}
    loop = ContinuousGreedy(model, len(prompts), padded=True)
    loop.reserve(1024)
    loop.generate(
        {at: Prompt(ids=ids) for at, ids in enumerate(prompts)},
        Decoding(1, 128),
        lambda _, done, __: answers.update(done) or {},
    )
    return [answers[index].ids for index in range(len(prompts))]


class OfficialBert(nn.Module):
    def __init__(self, bert):
        super().__init__()
        self.bert = bert

    def forward(self, input_ids, input_mask, segment_ids):
        return self.bert(input_ids, input_mask, segment_ids).to_tuple()


def bert(folder):
    tokenizer = BertWordPieceTokenizer()
    tokenizer.train_from_iterator([PARAGRAPH["context"]], 500, 1, show_progress=False)
    tokenizer.save_model(str(folder))
    tokenizer = BertWordPieceTokenizer(tokenizer.get_vocab())
    config = transformers.BertConfig(
        vocab_size=500,
        hidden_size=128,
        num_attention_heads=2,
        num_hidden_layers=2,
        intermediate_size=64,
    )
    model = OfficialBert(transformers.BertForQuestionAnswering(config)).eval()
    torch.save(model.bert.state_dict(), folder / "model.pytorch")
    inputs = ["input_ids", "input_mask", "segment_ids"]
    example = tuple((torch.arange(384) < 100).long().repeat(2, 1) for _ in inputs)
    outputs = ["output_start_logits", "output_end_logits"]
    export(model, example, folder / "bert.onnx", inputs, outputs)
    expected = []
    for entry in PARAGRAPH["qas"]:
        pair = tokenizer.encode(entry["question"], PARAGRAPH["context"])
        rows = (torch.tensor([row]) for row in (pair.ids, pair.attention_mask, pair.type_ids))
        expected.append(torch.stack(model(*rows), dim=-1).flatten().tolist())
    return expected


class Bottleneck(nn.Module):
    """ResNet v1.5's block, under the names that torchvision gives its layers."""

    def __init__(self, before, width, stride):
        super().__init__()
        shapes = [
            (before, width, 1, 1, 0),
            (width, width, 3, stride, 1),
            (width, 4 * width, 1, 1, 0),
        ]
        for number, shape in enumerate(shapes, 1):
            self.add_module(f"conv{number}", nn.Conv2d(*shape, bias=False))
            self.add_module(f"bn{number}", nn.BatchNorm2d(shape[1]))
        shortcut = nn.Conv2d(before, 4 * width, 1, stride, bias=False), nn.BatchNorm2d(4 * width)
        self.downsample = nn.Sequential(*shortcut) if before != 4 * width else nn.Identity()

    def forward(self, features):
        inner = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu())).relu()
        return (self.bn3(self.conv3(inner)) + self.downsample(features)).relu()


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 8, 7, 2, 3, bias=False), nn.BatchNorm2d(8)
        self.layer1 = nn.Sequential(Bottleneck(8, 4, 1), Bottleneck(16, 4, 1))
        self.layer2 = nn.Sequential(Bottleneck(16, 8, 2))
        self.layer3 = nn.Sequential(Bottleneck(32, 12, 2))
        self.layer4 = nn.Sequential(Bottleneck(48, 16, 2))
        self.fc = nn.Linear(64, 1000)

    def forward(self, pixels):
        features = functional.max_pool2d(self.bn1(self.conv1(pixels)).relu(), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(features)))).mean((2, 3)))


class OfficialResNet(nn.Module):
    """Its class is the red of one pixel, which shows any slip in size, crop, order or mean."""

    def forward(self, pixels):
        scores = -(pixels[:, 0, 100, 50, None] + 124 - torch.arange(1001)).abs()
        return scores.argmax(dim=1), scores.softmax(dim=1)


def resnets(folder):
    random = np.random.default_rng(0)
    paths = [folder / f"{number}.png" for number in range(5)]
    for number, path in enumerate(paths):
        blotches = random.integers(1, 256, (2 + 9 * number, 2 + 9 * number, 3), np.uint8)
        Image.fromarray(blotches).resize((400, 320), Image.Resampling.NEAREST).save(path)
    (folder / "val_map.txt").write_text("".join(f"{path.name} 0\n" for path in paths))

    crops = [
        Image.open(p).resize((320, 256), Image.BILINEAR).crop((48, 16, 272, 240)) for p in paths
    ]
    scaled = (np.stack(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    pixels = torch.tensor(scaled).permute(0, 3, 1, 2).float()
    model = ResNet()
    for _ in range(40):  # gives the batch norms statistics, so that images differ in class
        model(pixels)
    model.eval().fc.bias -= model(pixels).mean(dim=0)
    weights = {name: value for name, value in model.state_dict().items() if "tracked" not in name}
    torch.save(weights, folder / "resnet.pth")

    outputs = ["ArgMax:0", "softmax_tensor:0"]
    export(OfficialResNet(), (pixels,), folder / "resnet.onnx", ["input_tensor:0"], outputs)
    shrunk = [
        cv2.resize(cv2.imread(str(p)), (320, 256), interpolation=cv2.INTER_AREA) for p in paths
    ]
    return model(pixels).argmax(dim=1).tolist(), [int(image[116, 98, 2]) - 1 for image in shrunk]


def export(model, example, path, inputs, outputs):
    axes = {name: {0: "batch"} for name in inputs + outputs}
    names = {"input_names": inputs, "output_names": outputs}
    torch.onnx.export(model, example, str(path), dynamic_axes=axes, dynamo=False, **names)


def main(folder):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    gptj = transformers.GPTJConfig(n_embd=32, n_layer=2, n_head=2, rotary_dim=8)
    llama = transformers.LlamaConfig(
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    model, prompts, answers = language_model(folder / "llama", "llama", llama)
    expected = {"llama": answers, "llama_behind_a_mask": answers_behind_a_mask(model, prompts)}
    beams = {"num_beams": 4, "early_stopping": True}
    expected["gptj"] = language_model(folder / "gptj", "gptj", gptj, **beams)[2]
    expected["gptj_greedy"] = language_model(folder / "gptj_greedy", "llama", gptj)[2]
    expected["bert"] = bert(folder)
    expected["resnet.pth"], expected["resnet.onnx"] = resnets(folder)
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
