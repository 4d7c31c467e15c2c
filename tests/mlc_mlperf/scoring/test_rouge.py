import pytest

from mlc_mlperf.scoring.rouge import rouge, rouge_of_pairs


def test_words_are_stemmed_and_sentences_are_matched_in_any_order():
    (scores,) = rouge_of_pairs(["Dogs barked. Cats slept."], ["cat slept. dog barking."])
    assert scores == pytest.approx(
        {"rouge1": 100, "rouge2": 200 / 3, "rougeL": 50, "rougeLsum": 100}
    )


def test_scores_are_means_and_length_is_in_characters():
    scores = rouge([" same words\n", ""], ["same words", "anything"])
    assert (scores["rouge1"], scores["gen_len"], scores["gen_num"]) == (50, 10, 2)
