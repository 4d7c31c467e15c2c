"""Speaks the trial's sentences with eSpeak NG, into the official data set's layout."""

from __future__ import annotations

import ctypes
import json
import os
import re
import wave
from pathlib import Path
from typing import Any

import espeakng_loader
import numpy as np

from mlc_mlperf.api import MlperfError
from mlc_mlperf.tasks.sound import SAMPLE_RATE

# From eSpeak NG's speak_lib.h.
_SYNCHRONOUS, _DONT_EXIT, _RATE_PARAMETER, _FROM_CHARACTER, _UTF8 = 2, 0x8000, 1, 1, 1
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
_WORDS_A_MINUTE = 150


def record(sentences: list[str], manifest: Path) -> Path:
    voice, records = _Voice(), []
    for number, sentence in enumerate(sentences):
        name, samples = f"sentence-{number}.wav", voice.speak(sentence)
        with wave.open(str(manifest.with_name(name)), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes(samples.tobytes())
        seconds = len(samples) / SAMPLE_RATE
        records.append(
            {
                "transcript": re.sub("[.,]", "", sentence.lower()),
                "files": [{"fname": name, "duration": seconds, "speed": 1}],
                "original_duration": seconds,
            }
        )
    manifest.write_text(json.dumps(records, indent=1), encoding="utf-8")
    return manifest


class _Voice:
    def __init__(self) -> None:
        self._library = library = ctypes.CDLL(espeakng_loader.get_library_path())
        os.chdir(espeakng_loader.get_data_path())  # eSpeak NG truncates a long data path
        self._rate = library.espeak_Initialize(_SYNCHRONOUS, 0, b".", _DONT_EXIT)
        if self._rate <= 0 or library.espeak_SetVoiceByName(b"en-us"):
            raise MlperfError("eSpeak NG has no English voice", hint="give `--dataset` real speech")
        library.espeak_SetParameter(_RATE_PARAMETER, _WORDS_A_MINUTE, 0)
        self._heard = bytearray()
        self._callback = _Callback(self._hear)  # kept, since the library holds only its address
        library.espeak_SetSynthCallback(self._callback)

    def speak(self, sentence: str) -> Any:
        self._heard = bytearray()
        text = sentence.encode()
        size = ctypes.c_size_t(len(text) + 1)
        self._library.espeak_Synth(text, size, 0, _FROM_CHARACTER, 0, _UTF8, None, None)
        spoken = np.frombuffer(self._heard, np.int16)
        count = len(spoken) * SAMPLE_RATE // self._rate
        # Resampling by FFT drops the frequencies that the lower rate cannot hold.
        resampled = np.fft.irfft(np.fft.rfft(spoken), count) * count / len(spoken)
        return resampled.clip(-(2**15), 2**15 - 1).astype("<i2")

    def _hear(self, samples: int | None, count: int, events: int | None) -> int:
        if samples:
            self._heard += ctypes.string_at(samples, 2 * count)
        return 0
