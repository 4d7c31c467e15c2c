"""Reads the WAV files that a prompt's `audio` names."""

from __future__ import annotations

import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mlc_mlperf.api import MlperfError

SAMPLE_RATE = 16_000


def read_wav(path: str | Path) -> NDArray[np.float32]:
    hint = "convert it, as with `ffmpeg -i IN -ar 16000 -ac 1 -sample_fmt s16 OUT.wav`"
    try:
        with wave.open(str(path)) as file:
            form = (file.getframerate(), file.getnchannels(), file.getsampwidth())
            frames = file.readframes(file.getnframes())
    except (OSError, EOFError, wave.Error) as error:
        raise MlperfError(f"cannot read the WAV file `{path}`: {error}", hint=hint) from None
    if form != (SAMPLE_RATE, 1, 2):
        raise MlperfError(f"`{path}` is not 16-bit mono sound at 16 kHz", hint=hint)
    return np.frombuffer(frames, "<i2", len(frames) // 2).astype(np.float32) / np.float32(2**15)
