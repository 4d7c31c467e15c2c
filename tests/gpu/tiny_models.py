"""Writes tiny random models, and any data that they need: `tiny_models.py KIND... FOLDER`.

It runs in a Python that has PyTorch and transformers, and needs no network.
"""

import json
import sys
import wave
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

TEXT = ["The ferry left the harbour on time, and nobody on the quay was surprised."] * 4
TEMPLATE = (
    "{% for message in messages %}{% if message.content is string %}{{ message.content }}"
    "{% else %}{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}{% endif %}{% endfor %}"
)
# Heads of 64, the least that every serving engine has a kernel for.
LAYERS = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 2}
LAYERS["num_attention_heads"] = 2


def words(*special, **named):
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(TEXT, 320, special_tokens=["<end>", *special], show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, eos_token="<end>", chat_template=TEMPLATE, **named
    )


def llama_config(tokenizer):
    ends = {"bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.3}
    return transformers.LlamaConfig(
        **LAYERS, **ends, vocab_size=len(tokenizer), max_position_embeddings=49152
    )


def save_speaker(model, tokenizer, folder):
    """It speaks in words, since servers refuse stray bytes, and ends its answers soon."""
    texts = [tokenizer.decode([number]).strip() for number in range(1, len(tokenizer))]
    head = model.get_output_embeddings().weight.data
    head[[False, *(not (text.isascii() and text.isalpha()) for text in texts)]] = 0
    head[0] *= 2
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def llama(folder):
    tokenizer = words()
    save_speaker(transformers.LlamaForCausalLM(llama_config(tokenizer)), tokenizer, folder)


def gptj(folder):
    tokenizer = words()
    sizes = {"n_embd": 128, "n_layer": 2, "n_head": 2, "rotary_dim": 8, "n_positions": 4096}
    config = transformers.GPTJConfig(
        **sizes, vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, initializer_range=0.3
    )
    save_speaker(transformers.GPTJForCausalLM(config), tokenizer, folder)


def llava(folder):
    tokenizer = words("<image>", pad_token="<end>", extra_special_tokens={"image_token": "<image>"})
    vision = transformers.CLIPVisionConfig(**LAYERS, image_size=28, patch_size=14)
    config = transformers.LlavaConfig(
        vision_config=vision, text_config=llama_config(tokenizer), image_token_index=1
    )
    save_speaker(transformers.LlavaForConditionalGeneration(config), tokenizer, folder)
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 28}, crop_size=28),
        tokenizer,
        patch_size=14,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=TEMPLATE,
    ).save_pretrained(folder)


def bert(folder):
    trained = BertWordPieceTokenizer()
    trained.train_from_iterator(TEXT, 100, 1, show_progress=False)
    trained.save_model(str(folder))
    transformers.BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    config = transformers.BertConfig(**LAYERS, vocab_size=trained.get_vocab_size())
    transformers.BertForQuestionAnswering(config).save_pretrained(folder)


def resnet_config(**more):
    sizes = {"embedding_size": 8, "hidden_sizes": [8, 8, 16, 16], "depths": [1, 1, 1, 1]}
    return transformers.ResNetConfig(**sizes, **more)


def resnet(folder):
    model = transformers.ResNetForImageClassification(resnet_config(num_labels=1000))
    model.save_pretrained(folder)


def transformer_sizes():
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    parts = ("encoder", "decoder")
    return {"d_model": 128} | {f"{p}_{name}": n for p in parts for name, n in sizes.items()}


def detr(folder):
    config = transformers.DetrConfig(
        **transformer_sizes(),
        backbone_config=resnet_config(out_features=["stage4"]),
        num_queries=5,
        num_labels=91,
    )
    transformers.DetrForObjectDetection(config).save_pretrained(folder)


def whisper(folder):
    special = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    tokenizer = words(*special, pad_token="<end>")
    ids = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0, "decoder_start_token_id": 1}
    config = transformers.WhisperConfig(
        **transformer_sizes(), **ids, vocab_size=len(tokenizer), begin_suppress_tokens=None
    )
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        **ids,
        is_multilingual=True,
        lang_to_id={"<|en|>": 2},
        task_to_id={"transcribe": 3},
        no_timestamps_token_id=4,
        suppress_tokens=[1, 2, 3, 4],
        max_length=448,
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    (clips := folder / "data").mkdir()
    with wave.open(str(clips / "tone.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((8000 * np.sin(np.arange(16000) / 9)).astype("<i2").tobytes())
    clip = {"transcript": "a tone", "files": [{"fname": "tone.wav"}], "original_duration": 1}
    (clips / "dev-all-repack.json").write_text(json.dumps([clip] * 2))


if __name__ == "__main__":
    torch.manual_seed(0)
    for kind in sys.argv[1:-1]:
        (target := Path(sys.argv[-1], kind)).mkdir()
        globals()[kind](target)
