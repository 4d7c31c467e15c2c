"""Reads LoadGen's accuracy log for a benchmark's `judge`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlc_mlperf.errors import MlperfError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_RUN_AGAIN = (
    "run the accuracy test again with `--rerun`; for another harness's log, "
    "give `--dataset` exactly the samples that it ran"
)


@dataclass(frozen=True)
class Verdict:
    """A scorer's result."""

    scores: dict[str, float]
    text: str = ""  # the content of accuracy.txt; by default the scores as JSON


class AccuracyLog:
    """The responses in mlperf_log_accuracy.json. With `partial`, samples may be missing."""

    def __init__(self, path: Path, partial: bool = False) -> None:
        self._path = path
        self._partial = partial
        try:
            logged = json.loads(path.read_text(encoding="utf-8-sig"))
            # Each entry's sample and response, in the log's order and with its repeats.
            self.entries = [(int(each["qsl_idx"]), bytes.fromhex(each["data"])) for each in logged]
            counted = zip(logged, self.entries, strict=True)
            self._bytes_per_token = {
                len(data) / each["token_count"]
                for each, (_, data) in counted
                if each.get("token_count")
            }
        except OSError as error:
            raise self.unusable(error.strerror or str(error)) from None
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise self.unusable("it is cut short, or is not LoadGen's") from None

    def raw(self, sample_count: int) -> dict[int, bytes]:
        """Return each sample's first response, in the data set's order.

        Raise if the log lacks samples, or has some beyond `sample_count`.
        """
        responses = dict(reversed(self.entries))
        out_of_range = [index for index in responses if not 0 <= index < sample_count]
        if out_of_range:
            raise self.unusable(
                f"it names sample {out_of_range[-1]} of a data set of {sample_count}"
            )
        if len(responses) < (1 if self._partial else sample_count):
            raise self.unusable(f"it holds {len(responses)} of {sample_count} samples")
        return dict(sorted(responses.items()))

    def texts(self, sample_count: int) -> dict[int, str]:
        """Return each sample's first response as UTF-8 text."""
        return {at: data.decode(errors="replace") for at, data in self.raw(sample_count).items()}

    def responses(
        self, sample_count: int, dtype: DTypeLike, allow_empty: bool = False
    ) -> dict[int, NDArray[Any]]:
        """Return each sample's first response as an array of `dtype`."""
        import numpy as np

        responses = {}
        for index, response in self.raw(sample_count).items():
            if not (response or allow_empty) or len(response) % np.dtype(dtype).itemsize:
                raise self.unusable(f"sample {index} has no answer in {np.dtype(dtype).name}")
            responses[index] = np.frombuffer(response, dtype)
        return responses

    def token_ids(self, sample_count: int, usual_type: str) -> dict[int, list[int]]:
        """Return each sample's first answer as token ids, in the data set's order."""
        return dict(sorted(dict(reversed(self.token_entries(sample_count, usual_type))).items()))

    def token_entries(self, sample_count: int, usual_type: str) -> list[tuple[int, list[int]]]:
        """Return every entry as (sample, token ids), in the log's order and with its repeats.

        The ids' type is detected from the log. `usual_type` applies if every answer is empty.
        """
        import numpy as np

        self.raw(sample_count)
        dtype, answers = np.dtype(self._token_type() or usual_type), []
        for index, data in self.entries:
            ids = np.frombuffer(data, dtype, len(data) // dtype.itemsize)
            if ids.nbytes != len(data) or ids.min(initial=0) < 0 or ids.max(initial=0) >= 2**31:
                raise self.unusable(f"sample {index} has no token ids in {dtype.name}")
            answers.append((index, ids.tolist()))
        return answers

    def _token_type(self) -> str:
        """Tell int32 from int64 by the logged token counts, or else by zero upper halves."""
        if self._bytes_per_token in ({4}, {8}):
            return "int32" if 4 in self._bytes_per_token else "int64"
        answers = [data for _, data in self.entries if data]
        wide = all(
            len(data) % 8 == 0 and not any(memoryview(data).cast("i")[1::2]) for data in answers
        )
        return "" if not answers else "int64" if wide else "int32"

    def unusable(self, problem: str) -> MlperfError:
        """Make the error for a log that cannot be scored."""
        return MlperfError(f"cannot score `{self._path}`: {problem}", hint=_RUN_AGAIN)
