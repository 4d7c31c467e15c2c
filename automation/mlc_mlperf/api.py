"""All that a benchmark's or a backend's code imports from mlcrun, beside `SHARED_MODULES`.

Importing it needs only the standard library. docs/reference/plugins.md describes each name.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import digest
from mlc_mlperf.harness.accuracy_log import AccuracyLog, Verdict
from mlc_mlperf.harness.code import load_code, open_network
from mlc_mlperf.harness.job import note, progress
from mlc_mlperf.harness.tokenizer import Tokenizer, end_tokens, open_tokenizer
from mlc_mlperf.harness.workload import Workload

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = [
    "SHARED_MODULES",
    "AccuracyLog",
    "Answer",
    "Connection",
    "DataSource",
    "Decoding",
    "Input",
    "LanguageModel",
    "Listener",
    "LockStepModel",
    "MlperfError",
    "Network",
    "NetworkTask",
    "Prompt",
    "Report",
    "Tensors",
    "TextTask",
    "TokenExchange",
    "Tokenizer",
    "Traits",
    "Verdict",
    "Workload",
    "digest",
    "end_tokens",
    "load_code",
    "note",
    "open_network",
    "open_tokenizer",
    "progress",
]

# Code that plug-ins share. Each imports only this module and the others.
SHARED_MODULES = (
    "mlc_mlperf.endpoint",
    "mlc_mlperf.errors",
    "mlc_mlperf.frameworks",
    "mlc_mlperf.machine",
    "mlc_mlperf.scoring",
    "mlc_mlperf.tasks",
    "mlc_mlperf.trial_data",
)


# A benchmark's data


@dataclass(frozen=True)
class DataSource:
    """What `prepare` in a benchmark's data code is given."""

    path: Path  # the download, the trial's data or `--dataset`
    labels: Path | None  # the data set's second download, where it was fetched
    folder: Path  # for whatever `prepare` writes
    trusted: bool  # the trial's, or with an official checksum: only then is a pickle safe to load
    options: dict[str, Any]


# The ability `network`

Tensors = dict[str, "NDArray[Any]"]


@dataclass(frozen=True)
class Input:
    shape: tuple[int | None, ...]  # None where any size will do
    dtype: str  # by NumPy's name


class Network(Protocol):
    """A model that answers in one pass. Names carry no `:0`; outputs keep the model's order.

    If the backend is `thread_safe`, as many threads as `Workload.streams` call `run` at once.
    """

    inputs: dict[str, Input]

    def run(self, feeds: Tensors) -> Tensors: ...


@dataclass(frozen=True)
class Traits:
    sample_count: int
    fixed_batch: int = 0  # the only batch size that the model's file allows
    max_tokens: int = 0  # above 0, answers are generated a token at a time
    refills: bool = False  # whether a running batch takes new prompts


class NetworkTask(Protocol):
    """What `open_task` returns in a benchmark that runs a network. It calls `open_network`."""

    traits: Traits

    def load(self, indices: list[int]) -> dict[int, int] | None:
        """Prepare these samples in place of the last lot. Returns their lengths, if those vary."""

    def predict(self, indices: list[int]) -> list[bytes]: ...


# The abilities `generate` and `transcribe`


@dataclass(frozen=True)
class Prompt:
    """One request. The harness encodes `text` if there are no `ids`, `messages` or `audio`."""

    text: str = ""
    ids: Sequence[int] = ()
    messages: Sequence[dict[str, Any]] = ()  # as OpenAI's chat route takes them, pictures too
    audio: str = ""  # the path of a 16 kHz WAV file


@dataclass(frozen=True)
class Decoding:
    min_new_tokens: int
    max_new_tokens: int
    beams: int = 1
    temperature: float = 0.0  # 0 takes the likeliest token
    top_p: float = 1.0
    top_k: int = 0  # 0 is no limit
    language: str = ""  # of a transcript, such as `en`
    # For a chat's template and processor. They are left out for a server that refuses them.
    template_options: dict[str, Any] = field(default_factory=dict, hash=False)


class Answer(NamedTuple):
    """A backend gives `ids`, `text` or both. The harness makes the one that the task needs."""

    ids: Sequence[int] | None = None
    text: str | None = None
    tokens: int = 0  # as the model counted them; 0 stands for the number of `ids`


class TextTask(Protocol):
    """What `open_task` returns in a benchmark that generates or transcribes.

    It may also have `response(index, answer) -> bytes`, for what LoadGen logs. Without that, the
    log holds the ids or the UTF-8 text, as the benchmark's `response` fact says.
    """

    sample_count: int
    decoding: Decoding

    def prompt(self, index: int) -> Prompt: ...


# A generation loop calls this after each step with the first tokens and the finished answers that
# the step gave, and how many more prompts it has room for. It gets those prompts. All are by key.
TokenExchange = Callable[[dict[int, int], dict[int, Answer], int], dict[int, Prompt]]


class LanguageModel(Protocol):
    """A model in the harness's own process."""

    context_length: int  # 0 if prompts are never to be cut
    refills: bool  # whether a running batch takes new prompts

    def reserve(self, tokens: int) -> None:
        """Set memory aside for sequences of this length, before the clock starts."""

    def generate(
        self, prompts: dict[int, Prompt], decoding: Decoding, exchange: TokenExchange
    ) -> None: ...


class Listener(Protocol):
    """Takes a connection's news, by key, from any thread."""

    def first_tokens(self, tokens: dict[int, int | None]) -> None:
        """Each key at most once, before its answer. None stands for an id that is not known."""

    def finished(self, answers: dict[int, Answer]) -> None: ...

    def failed(self, error: BaseException) -> None:
        """Ends the test, which leaves no result."""


@dataclass(frozen=True)
class Report:
    """What a connection learned during a test, for the result's record."""

    notes: list[str] = field(default_factory=list)
    unofficial: list[str] = field(default_factory=list)  # reasons why it is no MLPerf result
    facts: dict[str, Any] = field(default_factory=dict)


class Connection(Protocol):
    """An asynchronous backend. It owns its threads and processes; the harness does not batch."""

    features: Collection[str]  # those that it found the server to have
    concurrency: int  # how many open requests keep the server busy, for choosing targets

    def start(self, listener: Listener) -> None:
        """Called once, before the methods below."""

    def load(self, prompts: dict[int, Prompt], decoding: Decoding) -> None:
        """Prepare these prompts, by sample, in place of the last lot. It is not timed."""

    def warm_up(self) -> None:
        """Pay for first calls with a loaded prompt, and tell the listener nothing of it."""

    def submit(self, keys: list[int], indices: list[int]) -> None:
        """Send these samples and return at once. LoadGen's issuing thread calls this."""

    def close(self) -> Report: ...


# The ability `lock-step`


class LockStepModel(Protocol):
    """Steps a whole batch a token at a time, for `benchmark,llm`."""

    def tokens(self, prompts: NDArray[Any]) -> Iterator[list[int]]:
        """The next token of each prompt, for as long as it is asked: end-of-text stops nothing."""

    def peak_gpu_bytes(self) -> int: ...
