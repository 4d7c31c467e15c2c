import json

import pytest

from mlc_mlperf import trial_data
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.tasks.datasets import read_articles, read_pictures, read_questions
from mlc_mlperf.trial_data.images import PHOTOGRAPHS, build_images
from tests.mlc_mlperf.plugins.built_in import benchmark


def test_the_text_is_well_formed_and_each_answer_is_where_it_says():
    assert len(read_articles(trial_data.ARTICLES)) >= benchmark("gptj-99").trial.samples
    found = [
        paragraph["context"].startswith(answer["text"], answer["answer_start"])
        for article in json.loads(trial_data.QUESTIONS.read_text())["data"]
        for paragraph in article["paragraphs"]
        for entry in paragraph["qas"]
        for answer in entry["answers"]
    ]
    assert found == [True] * len(read_questions(trial_data.QUESTIONS))


def test_photographs_come_out_of_the_wheel_with_labels_and_credit(tmp_path):
    (data := tmp_path / "package/skimage/data").mkdir(parents=True)
    for photo in PHOTOGRAPHS:
        (data / photo.file).write_text(photo.meaning)
    folder = build_images(tmp_path / "package", tmp_path / "images")
    found = [(picture.path.read_text(), picture.label) for picture in read_pictures(folder)]
    assert found == [(photo.meaning, photo.label) for photo in PHOTOGRAPHS]
    assert all(photo.credit in (folder / "CREDITS.txt").read_text() for photo in PHOTOGRAPHS)
    with pytest.raises(MlperfError, match="does not hold the photographs"):
        build_images(tmp_path, tmp_path / "again")
