"""Runs one of MLCommons' accuracy scripts unchanged: `with_mlcommons_imports.py SCRIPT ARG...`.

They import things that need a network or a git submodule, so equivalents are put in their place.
"""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import nltk
import transformers
from rouge_score.rouge_scorer import RougeScorer
from transformers.models.bert import tokenization_bert_legacy


def compute_rouge(predictions, references, use_stemmer, use_aggregator):
    names = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    pairs = list(map(RougeScorer(names, use_stemmer=use_stemmer).score, references, predictions))
    return {name: [pair[name].fmeasure for pair in pairs] for name in names}


nltk.download = lambda name: None
nltk.sent_tokenize = nltk.PunktSentenceTokenizer().tokenize
transformers.AutoTokenizer  # noqa: B018 (resolves its own imports before `datasets` is replaced)
sys.modules.update(
    evaluate=SimpleNamespace(load=lambda name: SimpleNamespace(compute=compute_rouge)),
    datasets=SimpleNamespace(load_dataset=None, load_from_disk=None, __spec__=None),
    pkg_resources=SimpleNamespace(working_set=[]),
    tokenization=tokenization_bert_legacy,
)
sys.argv.pop(0)
sys.path[0] = str(Path(sys.argv[0]).parent)
sys.dont_write_bytecode = True
runpy.run_path(sys.argv[0], run_name="__main__")
