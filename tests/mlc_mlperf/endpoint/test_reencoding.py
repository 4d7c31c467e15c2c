import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import SentencePieceBPETokenizer, Tokenizer
from tokenizers.decoders import ByteFallback, DecodeStream
from tokenizers.models import BPE

from mlc_mlperf import api, trial_data
from mlc_mlperf.endpoint.reencoding import Reencoder
from tests.mlc_mlperf.endpoint.servers import END_TOKEN


def opened(folder):
    return api.open_tokenizer(api.Workload("llama", "endpoint", str(folder)))


@pytest.fixture(scope="module")
def tokenizer(tokenizer_file):
    return opened(tokenizer_file.parent)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text("the bridge\n.é🙂\ufffd", min_size=1, max_size=8), min_size=1, max_size=8),
    st.none() | st.integers(1, 40),
    st.booleans(),
)
def test_the_ids_spell_the_text_and_begin_with_the_first_token(tokenizer, pieces, count, stopped):
    reencoder = Reencoder(tokenizer, [END_TOKEN])
    ids = reencoder.ids(pieces, count, stopped)
    assert tokenizer.decode(ids) == "".join(pieces)
    assert ids[0] == reencoder.first(pieces[0])
    assert END_TOKEN not in ids[:-1]


def test_the_number_of_ids_is_the_server_s_count_where_the_text_allows(tokenizer):
    reencoder, pieces = (
        Reencoder(tokenizer, [END_TOKEN]),
        ["The", " b", "r", "idge", " said", " that"],
    )
    assert len(tokenizer.encode("".join(pieces))) == 5
    for count in (5, 6, 7, 8):
        assert len(reencoder.ids(pieces, count, stopped=False)) == count
    assert reencoder.ids(pieces, 7, stopped=True)[6:] == [END_TOKEN]
    assert reencoder.ids([], 1, stopped=True) == [reencoder.first("")] == [END_TOKEN]


def test_no_end_token_is_made_up_for_a_tokenizer_that_names_none(tokenizer):
    ids = Reencoder(tokenizer, []).ids(["The", " said"], 3, stopped=True)
    assert (len(ids), tokenizer.decode(ids, special_tokens=True)) == (3, "The said")


def test_sentencepiece_gets_no_space_in_the_middle_of_a_word(tmp_path):
    trained = SentencePieceBPETokenizer()
    texts = [f"\n{each['input']}\n" for each in json.loads(trial_data.ARTICLES.read_bytes())]
    trained.train_from_iterator(texts, 600, show_progress=False)
    trained.save(str(tmp_path / "tokenizer.json"))
    tokenizer = opened(tmp_path)
    ids = Reencoder(tokenizer, [END_TOKEN]).ids([" The", " open", "ing", "s"], None, stopped=False)
    assert tokenizer.decode(ids) == "The openings"


@pytest.mark.parametrize("at", [0, 2, 4])
def test_a_byte_that_is_not_utf_8_stays_one_token(tokenizer, tokenizer_file, at):
    """As `transformers serve` streams it: the byte is held back, and comes with the next token."""
    raw, stream = Tokenizer.from_file(str(tokenizer_file)), DecodeStream(skip_special_tokens=True)
    generated = tokenizer.encode("The bridge said that")
    generated.insert(at, tokenizer.encode("é")[-1])
    pieces = [text for token in generated if (text := stream.step(raw, token))]
    reencoder = Reencoder(tokenizer, [END_TOKEN])
    ids = reencoder.ids(pieces, len(generated), stopped=False)
    assert (len(ids), tokenizer.decode(ids)) == (len(generated), tokenizer.decode(generated))
    assert ids[0] == reencoder.first(pieces[0])


def test_tokens_that_came_joined_in_one_chunk_still_meet_the_count(tokenizer):
    """The usual encoding of some pairs of tokens takes three."""
    reencoder, words = Reencoder(tokenizer, [END_TOKEN]), range(600, 660)
    pairs = (tokenizer.decode([first, second]) for first in words for second in words)
    longer = [text for text in pairs if len(tokenizer.encode(text)) > 2]
    assert longer
    for text in longer[:20]:
        ids = reencoder.ids(["The", text], 3, stopped=False)
        assert (len(ids), tokenizer.decode(ids)) == (3, f"The{text}")
        assert reencoder.ids([text], 2, stopped=False)[0] == reencoder.first(text)


def test_a_first_chunk_of_several_tokens_still_meets_the_count(tokenizer):
    """Its first id goes to LoadGen before the count is known, and cannot change afterwards."""
    reencoder, rng = Reencoder(tokenizer, [END_TOKEN]), random.Random(0)
    for size in (2, 3, 50) * 40:
        generated = rng.choices(range(600, 1400), k=size)
        text = tokenizer.decode(generated)
        ids = reencoder.ids([text, " the"], size + 1, stopped=False)
        assert (len(ids), tokenizer.decode(ids)) == (size + 1, f"{text} the")
        assert ids[0] == reencoder.first(text)


def test_special_tokens_that_the_server_counts_but_does_not_show(tokenizer):
    ids = Reencoder(tokenizer, [END_TOKEN]).ids(["The", " bridge"], 7, stopped=False)
    assert (len(ids), tokenizer.decode(ids, special_tokens=True)) == (7, "The bridge")


def test_text_that_is_spelled_like_a_byte_token_stays_text(tmp_path):
    vocabulary = ["<0x41>", "\n", *"<0x41>"]
    raw = Tokenizer(BPE({s: n for n, s in enumerate(vocabulary)}, [], byte_fallback=True))
    raw.decoder = ByteFallback()
    raw.save(str(tmp_path / "tokenizer.json"))
    tokenizer = opened(tmp_path)
    assert tokenizer.decode(Reencoder(tokenizer, []).ids(["<0x41>"], 1, False)) == "<0x41>"
