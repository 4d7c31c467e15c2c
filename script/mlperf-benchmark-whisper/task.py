"""Transcription. LoadGen logs a transcript's characters, and counts the model's tokens."""

from __future__ import annotations

from array import array
from pathlib import Path

from mlc_mlperf.api import Answer, Decoding, MlperfError, Prompt, Workload
from mlc_mlperf.tasks.sound import SAMPLE_RATE, read_wav

from .data import LONGEST_SECONDS, Clip, read_clips

SYMBOLS = " abcdefghijklmnopqrstuvwxyz'0123456789$%+-"  # a response is indices into this


def clips_of(workload: Workload) -> list[Clip]:
    return read_clips(Path(workload.dataset))[: workload.sample_limit or None]


def only_symbols(text: str) -> str:
    return "".join(character for character in text if character in SYMBOLS)


def check_data(workload: Workload) -> None:
    for clip in clips_of(workload):
        if (seconds := len(read_wav(clip.path)) // SAMPLE_RATE) > LONGEST_SECONDS:
            raise MlperfError(
                f"`{clip.path}` lasts {seconds} s, and Whisper takes at most {LONGEST_SECONDS} s",
                hint="split it, or give its true `original_duration` to have it left out",
            )


def open_task(workload: Workload) -> Transcription:
    return Transcription(clips_of(workload))


class Transcription:
    decoding = Decoding(0, 200, language="en")

    def __init__(self, clips: list[Clip]) -> None:
        self._clips, self.sample_count = clips, len(clips)

    def prompt(self, index: int) -> Prompt:
        return Prompt(audio=str(self._clips[index].path))

    def response(self, index: int, answer: Answer) -> bytes:
        transcript = only_symbols((answer.text or "").lower().strip())
        return array("q", map(SYMBOLS.index, transcript)).tobytes()
