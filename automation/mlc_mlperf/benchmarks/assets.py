"""The facts that say where a benchmark's checkpoints and data are.

Sizes are in bytes; a round one is approximate.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class File:
    """One download. `urls` are mirrors, tried in order."""

    name: str
    urls: tuple[str, ...]
    md5: str = ""
    size: int = 0
    sha256: str = ""
    extract: bool = False  # a data set's archive is unpacked

    @property
    def checksum(self) -> str:
        return f"sha256:{self.sha256}" if self.sha256 else self.md5


@dataclass(frozen=True)
class Store:
    """A folder in MLCommons' storage: `NAME.uri` holds its address and `NAME.md5` its files."""

    uri: str
    size: int = 0
    members_only: bool = False


@dataclass(frozen=True)
class FromScript:
    """Data that a script makes. `export` is the variable that holds its path."""

    script: str  # its tags
    export: str = "MLC_DATASET_PATH"
    size: int = 0


@dataclass(frozen=True)
class HubModel:
    source: str
    revision: str = ""
    size: int = 0
    parameters: int = 0
    gated: bool = False


@dataclass(frozen=True)
class Checkpoint:
    """An official model. `weights` maps file names to MD5 sums, to recognise a user's copy."""

    origin: File | Store | HubModel
    weights: dict[str, str] = field(default_factory=dict)
    # Set for a quantised file, which is used only if that precision is requested.
    precision: Literal["", "int8", "fp8", "int4", "fp4"] = ""
    file_type: str = ""  # by default a file's suffix, and otherwise `hub`

    @property
    def checksums(self) -> dict[str, str]:
        if isinstance(self.origin, File):
            return {self.origin.name: self.origin.md5}
        return self.weights

    @property
    def address(self) -> str:
        if isinstance(self.origin, File):
            return self.origin.urls[0]
        return self.origin.uri if isinstance(self.origin, Store) else self.origin.source


@dataclass(frozen=True)
class Dataset:
    """An official data set of `records` records, such as articles or images."""

    name: str
    records: int
    origin: File | Store | FromScript
    short_samples: int = 100  # how many `_short` uses
    short_origin: File | None = None  # a smaller download that holds them
    labels: File | None = None
    checksums: dict[str, str] = field(default_factory=dict)  # of a store's files
    unpacked_checksums: dict[str, str] = field(default_factory=dict)  # of the same, decompressed
    registered: FromScript | None = None  # the community's script, whose cached copy is used
