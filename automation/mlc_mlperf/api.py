"""The interface for plug-ins: everything that a benchmark's or a backend's code needs to import.

It needs only the standard library. docs/reference/plugins.md describes each name.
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

# The other packages that plug-ins may import. They import only this module and each other.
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
    """The argument of `prepare` in a benchmark's data code."""

    path: Path  # the download, the trial's data or `--dataset`
    labels: Path | None  # the separately downloaded labels, if there are any
    folder: Path  # for whatever `prepare` writes
    trusted: bool  # true for trial data or an official checksum; only then load a pickle
    options: dict[str, Any]


# The ability `network`

Tensors = dict[str, "NDArray[Any]"]


@dataclass(frozen=True)
class Input:
    """The shape and type of one input of a network."""

    shape: tuple[int | None, ...]  # None where any size will do
    dtype: str  # by NumPy's name


class Network(Protocol):
    """A model that answers in one pass. Tensor names have no `:0`, and outputs are in order.

    If the backend is `thread_safe`, up to `Workload.streams` threads call `run` at once.
    """

    inputs: dict[str, Input]

    def run(self, feeds: Tensors) -> Tensors: ...


@dataclass(frozen=True)
class Traits:
    """What the harness must know about a task and its model to batch their samples."""

    sample_count: int
    fixed_batch: int = 0  # the only batch size that the model's file allows
    max_tokens: int = 0  # above 0, answers are generated a token at a time
    refills: bool = False  # whether a running batch takes new prompts


class NetworkTask(Protocol):
    """What `open_task` returns for the ability `network`. It gets its model from `open_network`."""

    traits: Traits

    def load(self, indices: list[int]) -> dict[int, int] | None:
        """Prepare these samples, replacing the loaded ones. Return their lengths, if those vary."""

    def predict(self, indices: list[int]) -> list[bytes]:
        """Run these loaded samples as one batch, and return what LoadGen logs for each."""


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
    """How a model chooses an answer's tokens."""

    min_new_tokens: int
    max_new_tokens: int
    beams: int = 1
    temperature: float = 0.0  # 0 takes the likeliest token
    top_p: float = 1.0
    top_k: int = 0  # 0 is no limit
    language: str = ""  # of a transcript, such as `en`
    # Options for the chat template and the processor. They are dropped if a server rejects them.
    template_options: dict[str, Any] = field(default_factory=dict, hash=False)


class Answer(NamedTuple):
    """A model's answer as `ids`, `text` or both. The harness derives whichever is missing."""

    ids: Sequence[int] | None = None
    text: str | None = None
    tokens: int = 0  # the model's own count; 0 means the length of `ids`


class TextTask(Protocol):
    """What `open_task` returns for the abilities `generate` and `transcribe`.

    LoadGen logs an answer's ids or its UTF-8 text, as the benchmark's `response` fact says. To log
    something else, add the method `response(index, answer) -> bytes`.
    """

    sample_count: int
    decoding: Decoding

    def prompt(self, index: int) -> Prompt: ...


# A generation loop calls `exchange(first_tokens, answers, room)` after each step. It passes the
# first tokens and finished answers of that step, and how many more prompts it can take. It gets
# back up to that many new prompts. All three dicts are by request key.
TokenExchange = Callable[[dict[int, int], dict[int, Answer], int], dict[int, Prompt]]


class LanguageModel(Protocol):
    """A model in the harness's own process."""

    context_length: int  # 0 if prompts are never to be cut
    refills: bool  # whether a running batch takes new prompts

    def reserve(self, tokens: int) -> None:
        """Set memory aside for sequences of this length, before the clock starts."""

    def generate(
        self, prompts: dict[int, Prompt], decoding: Decoding, exchange: TokenExchange
    ) -> None:
        """Answer `prompts`, and any that `exchange` adds. Return when all are handed to it."""


class Listener(Protocol):
    """Receives a connection's events, by request key. Any thread may call it."""

    def first_tokens(self, tokens: dict[int, int | None]) -> None:
        """Report each key at most once, before its answer. Use None if the id is not known."""

    def finished(self, answers: dict[int, Answer]) -> None: ...

    def failed(self, error: BaseException) -> None:
        """End the test with this error, leaving no result."""


@dataclass(frozen=True)
class Report:
    """What a connection learned during a test, for the result's record."""

    notes: list[str] = field(default_factory=list)
    unofficial: list[str] = field(default_factory=list)  # why the result cannot be official
    facts: dict[str, Any] = field(default_factory=dict)


class Connection(Protocol):
    """An asynchronous backend. It runs its own threads, and the harness does no batching for it."""

    features: Collection[str]  # the features that the server was found to have
    concurrency: int  # how many open requests keep the server busy, for choosing targets

    def start(self, listener: Listener) -> None:
        """Start sending events to `listener`. Called once, before the methods below."""

    def load(self, prompts: dict[int, Prompt], decoding: Decoding) -> None:
        """Prepare these prompts, by sample index, replacing the loaded ones. This is not timed."""

    def warm_up(self) -> None:
        """Make any slow first calls with a loaded prompt, without telling the listener."""

    def submit(self, keys: list[int], indices: list[int]) -> None:
        """Send these samples and return at once. LoadGen's issuing thread calls this."""

    def close(self) -> Report: ...


# The ability `lock-step`


class LockStepModel(Protocol):
    """Generates for a whole batch, one token at a time, for `benchmark,llm`."""

    def tokens(self, prompts: NDArray[Any]) -> Iterator[list[int]]:
        """Yield the next token of every prompt, without end: end-of-text does not stop it."""

    def peak_gpu_bytes(self) -> int: ...
