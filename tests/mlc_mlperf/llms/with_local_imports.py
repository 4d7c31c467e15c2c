"""Runs one of MLCommons' scorers unchanged: `with_local_imports.py TOKENIZER SCRIPT ARG...`.

What they would download is replaced: the tokenizer, the ROUGE metric and NLTK's tables.
"""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import nltk
import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from tokenizers import Tokenizer

from mlc_mlperf.scoring.sentences import english_lines

tokenizer = Tokenizer.from_file(sys.argv[1])
decoder = SimpleNamespace(decode=tokenizer.decode, batch_decode=tokenizer.decode_batch)


def compute_rouge(predictions, references, use_stemmer, use_aggregator):
    names = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    pairs = list(map(RougeScorer(names, use_stemmer=use_stemmer).score, references, predictions))
    return {name: [pair[name].fmeasure for pair in pairs] for name in names}


np.set_printoptions(legacy="1.25")  # as the checker needs them
nltk.download = lambda name: None
nltk.sent_tokenize = lambda text: [english_lines(text)]
sys.modules.update(
    evaluate=SimpleNamespace(load=lambda name: SimpleNamespace(compute=compute_rouge)),
    transformers=SimpleNamespace(
        AutoTokenizer=SimpleNamespace(from_pretrained=lambda *_, **__: decoder)
    ),
)
del sys.argv[:2]
sys.path[0] = str(Path(sys.argv[0]).parent)
sys.dont_write_bytecode = True
runpy.run_path(sys.argv[0], run_name="__main__")
