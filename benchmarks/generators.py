"""Times one way of generating text in process, for the `generators` part of benchmarks/harness.py.

    python generators.py WAY MODEL ARTICLES.json COUNT

Prints, as JSON, the answers' token ids and the CPU-seconds that they took on one thread. Every way
gets the same prompts, room for all of them at once, and the same packed linear layers. There is no
least length, because transformers' continuous batching has none.
"""

import json
import sys
import time
from pathlib import Path

import torch
import transformers

from mlc_mlperf.api import Decoding, Prompt
from mlc_mlperf.frameworks.pytorch.generate import BatchGenerator
from mlc_mlperf.frameworks.pytorch.greedy import ContinuousGreedy
from mlc_mlperf.frameworks.pytorch.packing import pack_linear_layers

NEW_TOKENS = 128


def through(generator):
    def generate(prompts, new_tokens):
        answers = {}

        def exchange(_first, finished, _room):
            answers.update(finished)
            return {}

        generator.reserve(max(map(len, prompts)) + new_tokens)
        asked = {key: Prompt(ids=ids) for key, ids in enumerate(prompts)}
        generator.generate(asked, Decoding(0, new_tokens), exchange)
        return [list(answers[key].ids) for key in asked]

    return generate


def ours(model, rows):
    return through(ContinuousGreedy(model, rows))


def batched(model, _rows):
    pack_linear_layers(model)
    return through(BatchGenerator(model))


def continuous(model, rows):
    pack_linear_layers(model)
    batching = transformers.ContinuousBatchingConfig(
        num_blocks=10 * rows, max_batch_tokens=256, allow_block_sharing=False
    )

    def generate(prompts, new_tokens):
        outputs = model.generate_batch(
            prompts, continuous_batching_config=batching, max_new_tokens=new_tokens
        )
        return [output.generated_tokens for output in outputs.values()]

    return generate


def main(way, folder, articles, count):
    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    texts = [article["input"] for article in json.loads(Path(articles).read_bytes())[: int(count)]]
    prompts = [tokenizer(f"{text}\n\nIn short, the story is that")["input_ids"] for text in texts]
    generate = globals()[way](model, len(prompts))
    generate([prompts[0][:16]], 2)
    started = time.process_time()
    answers = generate(prompts, NEW_TOKENS)
    print("\n" + json.dumps({"seconds": time.process_time() - started, "answers": answers}))


if __name__ == "__main__":
    main(*sys.argv[1:])
