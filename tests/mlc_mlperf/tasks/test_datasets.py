import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mlc_mlperf.api import DataSource, MlperfError
from mlc_mlperf.tasks import article_data, datasets, image_data, question_data
from mlc_mlperf.tasks.datasets import read_articles, read_pictures


def count_records(task, path):
    code = {"squad": question_data, "imagenet": image_data}.get(task, article_data)
    return code.count_records(path)


def squad(*entries):
    return json.dumps({"data": [{"paragraphs": [{"context": "c", "qas": list(entries)}]}]})


ANSWERED = {"question": "q", "answers": [{"text": "c"}]}


def test_articles_are_read_from_either_benchmarks_file(tmp_path):
    records = [
        {"instruction": "Shorten:", "input": "café", "output": "b"},
        {"instruction": {"llama": "a template"}, "input": "c", "tok_input": [1], "output": "d"},
    ]
    text = json.dumps(records, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "cnn_eval.json").write_bytes(text.encode("utf-8-sig"))
    assert read_articles(tmp_path) == [
        datasets.Article("Shorten:", "café", "b"),
        datasets.Article(datasets.DEFAULT_INSTRUCTION, "c", "d"),
    ]


def test_a_list_of_images_may_have_spaces_blank_lines_and_windows_endings(tmp_path):
    for name in ("a b.JPEG", "c.png"):
        (tmp_path / name).touch()
    (tmp_path / "val_map.txt").write_bytes(b"\xef\xbb\xbfa b.JPEG  0\r\n\r\nc.png\t999 ")
    found = [(picture.path.name, picture.label) for picture in read_pictures(tmp_path)]
    assert found == [("a b.JPEG", 0), ("c.png", 999)]


def test_a_list_of_images_may_spell_their_paths_as_windows_allows(tmp_path):
    (tmp_path / "val").mkdir()
    (tmp_path / "val/a.JPEG").touch()
    (tmp_path / "val_map.txt").write_text("val\\A.jpeg 3\n")
    assert read_pictures(tmp_path)[0].path.samefile(tmp_path / "val/a.JPEG")


def test_a_folder_s_file_is_found_in_any_letter_case(tmp_path):
    (tmp_path / "CNN_Eval.JSON").write_text('[{"input": "a", "output": "b"}]')
    (tmp_path / "Dev-V1.1.json").write_text(squad(ANSWERED))
    (tmp_path / "VAL_MAP.TXT").write_text("VAL_MAP.TXT 1")
    assert [count_records(task, tmp_path) for task in ("gptj", "squad", "imagenet")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("task", "content", "complaint"),
    [
        ("gptj", None, "No such file"),
        ("gptj", '[{"input": "a",\n', "not JSON at line 2"),
        ("gptj", "[]", "no list of articles"),
        ("gptj", '[{"input": "a", "output": "b"}, {"input": "a"}]', "article 2 has no text"),
        ("gptj", "[]".encode("utf-16"), "not UTF-8"),
        pytest.param("gptj", "[" * 200_000, "nests too deeply", id="deep"),
        ("gptj", r'[{"input": "cut \ud83d", "output": "b"}]', "article 1 has half of a character"),
        ("squad", "[]", "no list under `data`"),
        ("squad", squad(), "no questions"),
        ("squad", squad(ANSWERED, {"question": "q", "answers": []}), "question 1 has no answer"),
        ("imagenet", "\n", "lists no images"),
        ("imagenet", "\ndata 1000\n", "line 2 is not a file name and a label"),
        ("imagenet", "data 1\ngone.jpg 2\n", "1 of the 2 images .* `gone.jpg`"),
    ],
)
def test_a_bad_data_set_is_refused_with_the_place(tmp_path, task, content, complaint):
    if content is not None:
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(MlperfError, match=complaint) as caught:
        count_records(task, tmp_path / "data")
    assert caught.value.hint


KEYS = ["data", "paragraphs", "context", "qas", "question", "answers", "text", "input", "output"]
DOCUMENTS = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(DOCUMENTS.map(json.dumps).map(str.encode) | st.binary())
def test_any_file_is_counted_or_refused_in_words(tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    for task in ("gptj", "squad", "imagenet"):
        try:
            assert count_records(task, tmp_path / "data") > 0
        except MlperfError as error:
            assert str(tmp_path) in str(error)


def test_imagenet_s_own_images_are_labelled_in_any_letter_case(tmp_path):
    for name in ("given", "labels", "made"):
        (tmp_path / name).mkdir()
    (tmp_path / "given/ilsvrc2012_val_00000002.jpeg").touch()
    lines = "ILSVRC2012_val_00000001.JPEG 65\r\nILSVRC2012_val_00000002.JPEG 970\r\n"
    (tmp_path / "labels/val.txt").write_text(lines)
    assert image_data.lacks_labels(tmp_path / "given")
    source = DataSource(tmp_path / "given", tmp_path / "labels", tmp_path / "made", True, {})
    assert [picture.label for picture in read_pictures(image_data.prepare(source))] == [970]
