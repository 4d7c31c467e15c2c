"""The word error rate, as MLCommons' accuracy_eval.py counts it."""

from __future__ import annotations

import numpy as np
from whisper_normalizer.english import EnglishTextNormalizer

from mlc_mlperf.api import AccuracyLog, MlperfError, Verdict, Workload, note

from .task import SYMBOLS, clips_of, only_symbols

_MOST_JOINED = 3  # how many words may be written as one without counting as errors


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    clips, normalise = clips_of(workload), EnglishTextNormalizer()
    log.raw(len(clips))  # refuses a log of other samples
    errors = words = 0
    for index, transcript in _transcripts(log):  # a sample that is logged twice counts twice
        expected = normalise(only_symbols(clips[index].transcript)).split()
        errors += edit_distance(*join_split_words(expected, normalise(transcript).split()))
        words += len(expected)
    if not words:
        raise MlperfError(
            f"the transcripts in `{workload.dataset}` hold no words",
            hint="write them in lower case: MLPerf's scorer drops capital letters",
        )
    if capitals := sum(clip.transcript != clip.transcript.lower() for clip in clips):
        note(
            f"{capitals} of the {len(clips)} transcripts have capital letters, which MLPerf's "
            "scorer drops, so right words count as errors; write them in lower case"
        )
    rate = errors / words
    wer, accuracy = rate * 100, (1 - rate) * 100
    return Verdict(
        {"accuracy": round(accuracy, 4), "wer": round(wer, 4)},
        f"Word Error Rate: {wer}%, accuracy={accuracy}%",
    )


def join_split_words(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """Join words in each list that the other has as one word, such as "to day" and "today"."""
    first, second = list(first), list(second)
    at = 0
    while at < min(len(first), len(second)):
        for count in range(1, _MOST_JOINED + 1):
            if _join(first, at, count, second[at]) or _join(second, at, count, first[at]):
                break
        at += 1
    return first, second


def edit_distance(first: list[str], second: list[str]) -> int:
    row = list(range(len(second) + 1))
    for word in first:
        above, row = row, [row[0] + 1]
        for at, other in enumerate(second):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[at] + 1))
    return row[-1]


def _join(words: list[str], at: int, count: int, whole: str) -> bool:
    if matches := "".join(words[at : at + count]) == whole:
        words[at : at + count] = [whole]
    return matches


def _transcripts(log: AccuracyLog) -> list[tuple[int, str]]:
    """Decode the log's responses, whose symbols take 1, 2, 4 or 8 bytes depending on the harness.

    The right width is the widest one at which every value is a valid symbol.
    """
    for width in (8, 4, 2, 1):
        if any(len(data) % width for _, data in log.entries):
            continue
        read = [(index, np.frombuffer(data, f"<u{width}")) for index, data in log.entries]
        if all(codes.max(initial=0) < len(SYMBOLS) for _, codes in read):
            return [(index, "".join(SYMBOLS[code] for code in codes)) for index, codes in read]
    raise log.unusable(f"its responses are not positions among the {len(SYMBOLS)} symbols")
