import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.llmtools.texts import read_pairs


@pytest.fixture
def read(tmp_path):
    def both(candidates, references, suffix=".txt"):
        paths = [tmp_path / f"{name}{suffix}" for name in ("candidates", "references")]
        for path, text in zip(paths, (candidates, references), strict=True):
            path.write_bytes(text.encode("utf-8", "surrogateescape"))
        return read_pairs(*map(str, paths))

    return both


def test_files_as_people_save_them(read):
    assert read("\ufeffa\r\n\r\nc\u2028d\r\n\r\n", "x\ny\nz") == (
        ["a", "", "c\u2028d"],
        ["x", "y", "z"],
    )


def test_an_empty_last_candidate_keeps_its_place(read):
    assert read("a\n\n", "x\ny\n") == (["a", ""], ["x", "y"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text()), st.booleans())
def test_any_text_survives_json_lines(read, texts, escaped):
    texts = [*texts, "last"]
    lines = "\n\n".join(json.dumps(text, ensure_ascii=escaped) for text in texts)
    assert read(lines, lines, ".JSONL") == (texts, texts)


@pytest.mark.parametrize(
    ("candidates", "references", "suffix", "said"),
    [
        ("a\nb\n", "x\n", ".txt", "2 candidates .* 1 references"),
        ("\n", "", ".txt", "holds no text"),
        ("caf\udce9", "x", ".txt", "not UTF-8"),
        ('"a"\n{"b": 1}', '"x"', ".jsonl", "jsonl:2` is not a JSON string"),
    ],
)
def test_bad_files(read, candidates, references, suffix, said):
    with pytest.raises(MlperfError, match=said):
        read(candidates, references, suffix)
