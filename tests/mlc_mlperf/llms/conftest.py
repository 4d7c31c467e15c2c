import pytest
from tokenizers import Tokenizer

from tests.mlc_mlperf.endpoint.servers import write_tokenizer
from tests.mlc_mlperf.llms.logs import CHANNEL_TOKENS, Scorer


@pytest.fixture(scope="session")
def tokenizer_file(tmp_path_factory):
    path = write_tokenizer(tmp_path_factory.mktemp("model"))
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.add_special_tokens(CHANNEL_TOKENS)
    tokenizer.save(str(path))
    return path


@pytest.fixture
def score(tmp_path, tokenizer_file):
    return Scorer(tmp_path, tokenizer_file)
