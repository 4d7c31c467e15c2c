"""Reads the manifest of a speech data set."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlc_mlperf.api import DataSource
from mlc_mlperf.tasks.datasets import field_of, file_in, listed_paths, malformed, read_json

MANIFEST = "dev-all-repack.json"
LONGEST_SECONDS = 30  # MLCommons' reader leaves longer clips out, so they have no index
_EXPECTED = f"a folder of WAV files with a manifest like {MANIFEST}, or that manifest"


@dataclass(frozen=True)
class Clip:
    path: Path
    transcript: str


def read_clips(path: Path) -> list[Clip]:
    manifest = file_in(path, MANIFEST)
    records = read_json(manifest, _EXPECTED)
    names, transcripts = [], []
    for number, record in enumerate(records if isinstance(records, list) else [], 1):
        try:
            transcript, name = field_of(record, "transcript", str), _file_name(record)
            seconds = record.get("original_duration", 0)
            if not isinstance(seconds, int | float):
                raise ValueError("has an `original_duration` that is no number")
        except ValueError as problem:
            raise malformed(manifest, f"clip {number} {problem}", _EXPECTED) from None
        if seconds <= LONGEST_SECONDS:
            names.append(name)
            transcripts.append(transcript)
    if not names:
        raise malformed(manifest, f"it lists no clip of up to {LONGEST_SECONDS} s", _EXPECTED)
    return list(map(Clip, _locate(manifest.parent, names), transcripts))


def count_records(path: Path) -> int:
    return len(read_clips(path))


def list_files(path: Path) -> list[Path]:
    manifest = file_in(path, MANIFEST)
    if not manifest.exists():
        return []
    return [manifest, *(clip.path for clip in read_clips(manifest) if clip.path.exists())]


def prepare(source: DataSource) -> Path:
    """Synthesise speech for the trial's sentences. Any other data set is used as it is."""
    if source.path.suffix != ".txt":
        return source.path
    from .voice import record

    sentences = source.path.read_text(encoding="utf-8-sig").splitlines()
    return record(sentences, source.folder / MANIFEST)


def _file_name(record: Any) -> str:
    for file in field_of(record, "files", list):
        name: str = field_of(file, "fname", str)
        if file.get("speed", 1) == 1:
            return name
    raise ValueError("has no file at `speed` 1")


def _locate(folder: Path, names: list[str]) -> list[Path]:
    """Find each clip by any tail of its path. MLCommons' manifests hold stale absolute paths."""
    tails = [tail for name in names for tail in _tails(name)]
    paths = dict(zip(tails, listed_paths(folder, tails), strict=True))
    return [
        next((paths[tail] for tail in _tails(name) if paths[tail].is_file()), folder / name)
        for name in names
    ]


def _tails(name: str) -> list[str]:
    parts = name.replace("\\", "/").strip("/").split("/")
    return ["/".join(parts[start:]).lstrip("/") for start in range(len(parts))]
