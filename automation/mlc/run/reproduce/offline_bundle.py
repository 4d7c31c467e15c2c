"""A lock with the downloads that it names, in one tar file, for a machine with no network.

It holds `manifest.json` and then `blobs/SHA256` for each download. Cache entries stay behind:
they hold their own paths, and are quickly built again from these.
"""

from __future__ import annotations

import io
import json
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from mlc.catalog.contents import short_digest
from mlc.errors import Error
from mlc.home import Home
from mlc.run.reproduce.lock_file import (
    BUNDLE_MANIFEST,
    MAX_BYTES,
    SHA256,
    checked_lock,
    refuse_newer,
    unfit_fields,
)
from mlc.run.reproduce.pins import read_pin, write_pin
from mlc.units import format_size
from mlc_cache.blobs import Blob, BlobStore
from mlc_cache.checksums import CHUNK, file_checksums
from mlc_cache.drafts import Draft
from mlc_cache.errors import CacheError
from mlc_cache.files import flush, flush_tree, write_atomic
from mlc_cache.tar_files import DAMAGE_ERRORS, decompressed, is_tar, tar_members

if TYPE_CHECKING:
    from mlc.run.reproduce.record import Lock

FORMAT = 1
MANIFEST_FIELDS = {"format": int, "lock": dict, "blobs": dict, "bases": dict}
BLOB_FIELDS = {"size": int, "names": list}

Members = Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]


class BundledBlob(NamedTuple):
    sha256: str
    size: int
    names: list[str]  # by which the store finds it for a URL or another checksum


class Manifest(NamedTuple):
    lock: Lock
    blobs: list[BundledBlob]
    bases: dict[str, str]  # for each pin, the basis on which it may be reused

    def to_json(self) -> bytes:
        blobs = {blob.sha256: {"size": blob.size, "names": blob.names} for blob in self.blobs}
        fields = {"format": FORMAT, "lock": self.lock, "blobs": blobs, "bases": self.bases}
        return json.dumps(fields).encode()

    @classmethod
    def from_json(cls, text: bytes, source: Path) -> Manifest:
        """Raises ValueError for a manifest that is damaged."""
        fields = json.loads(text)
        refuse_newer(fields, FORMAT, source)
        if flaw := next(_flaws(fields, source), None):
            raise ValueError(flaw)
        blobs = [BundledBlob(key, it["size"], it["names"]) for key, it in fields["blobs"].items()]
        return cls(fields["lock"], blobs, fields["bases"])


def write_bundle(path: Path, lock: Lock, home: Home, on_fetch: Callable[[str], None]) -> list[Blob]:
    """Write the bundle for a lock. `on_fetch` is told of each file that must be fetched again."""
    store = BlobStore(home.blobs)
    blobs, names = _gather(store, lock, on_fetch), store.names()
    stored_pins = {name: read_pin(home, name) for name in lock["pins"]}
    manifest = Manifest(
        lock,
        [BundledBlob(blob.sha256, blob.size, names.get(blob.sha256, [])) for blob in blobs],
        {
            name: pin.get("basis", "")
            for name, pin in stored_pins.items()
            if pin and pin["value"] == lock["pins"][name]
        },
    ).to_json()
    with Draft(path.parent, home.drafts) as draft:
        _check_room(path.parent, sum(blob.size for blob in blobs))
        with tarfile.open(draft, "w", copybufsize=CHUNK) as tar:  # type: ignore[call-overload]
            _add(tar, BUNDLE_MANIFEST, len(manifest), io.BytesIO(manifest))
            for blob in blobs:
                with open(blob.path, "rb") as file:
                    _add(tar, f"blobs/{blob.sha256}", blob.size, file)
        flush(draft)
        os.replace(draft, path)
    flush(path.parent)
    return blobs


def import_bundle(path: Path, home: Home) -> tuple[Lock, list[Blob], str]:
    """Verify and store a bundle's files. Returns its lock, the blobs and where the lock is kept."""
    store = BlobStore(home.blobs)
    manifest, blobs = _take_blobs(path, store)
    # Pins come last, so that none names a file that did not arrive.
    for name, value in manifest.lock["pins"].items():
        write_pin(home, name, value, manifest.bases.get(name, ""))
    text = json.dumps(manifest.lock, indent=2) + "\n"
    folder = f"{home.imported}/{short_digest(text)}"
    write_atomic(f"{folder}/lock.json", text)
    for blob in blobs:  # These links keep `prune cache` from taking what cannot be fetched again.
        store.link(blob, f"{folder}/{blob.sha256}")
    for written in (home.pins, folder):
        flush_tree(written)
    return manifest.lock, blobs, f"{folder}/lock.json"


def _take_blobs(path: Path, store: BlobStore) -> tuple[Manifest, list[Blob]]:
    try:
        with path.open("rb") as file, Draft(store.root) as draft:
            if not is_tar(stream := decompressed(file)):
                raise ValueError("it is not a tar file")
            members = tar_members(stream, check_first=stream is file)
            manifest = Manifest.from_json(_next(members, BUNDLE_MANIFEST).read(MAX_BYTES), path)
            new = [blob.size for blob in manifest.blobs if not store.find([], blob.sha256)]
            _check_room(Path(store.root), sum(new))
            return manifest, [_receive(store, members, blob, draft) for blob in manifest.blobs]
    except (*DAMAGE_ERRORS, ValueError, RecursionError) as failure:
        raise Error(
            f"`{path}` is damaged, cut short or not an exported cache",
            details=[str(failure).partition("\n")[0].rstrip(":")],
            hint="copy it again, whole and unchanged, or make it again with `mlc export cache`",
        ) from failure


def _gather(store: BlobStore, lock: Lock, on_fetch: Callable[[str], None]) -> list[Blob]:
    """The lock's blobs. A download that was pruned since the run is fetched again."""
    blobs, lost = {}, []
    for download in lock["downloads"]:
        if not (blob := store.find([], download["sha256"])):
            on_fetch(download["name"])
            try:
                blob = store.fetch([download["url"]], download["sha256"])
            except CacheError as failure:
                lost.append(f"{download['name']}: {failure}")
                continue
        blobs[blob.sha256] = blob
    for name, value in lock["pins"].items():
        # A pin names under `blob` what its step put in the store itself, as git's history.
        if isinstance(value, dict) and "blob" in value:
            if blob := store.find([], value["blob"]):
                blobs[blob.sha256] = blob
            else:
                lost.append(name)
    if lost:
        raise Error(
            "some of the run's downloads are no longer here",
            details=lost,
            hint="remove their entries with `mlc rm cache`, and export the request itself",
        )
    return list(blobs.values())


def _flaws(manifest: Any, path: Path) -> Iterator[str]:
    """What is wrong with a manifest. Stop at the first flaw: later checks assume there is none."""
    yield from unfit_fields(manifest, MANIFEST_FIELDS, "its manifest")
    for sha256, about in manifest["blobs"].items():
        yield from unfit_fields(about, BLOB_FIELDS, "a file in its manifest")
        if not all(SHA256.fullmatch(str(name)) for name in [sha256, *about["names"]]):
            yield "a file in its manifest has a name that is no SHA-256"
    if not all(isinstance(basis, str) for basis in manifest["bases"].values()):
        yield "a pin in its manifest has a basis that is not text"
    for download in checked_lock(manifest["lock"], path)["downloads"]:
        if download["sha256"] not in manifest["blobs"]:
            yield f"it lacks {download['name']}, which its lock names"


def _next(members: Members, name: str, size: int | None = None) -> IO[bytes]:
    """The content of the next member, which must have this name and size."""
    member, content = next(members, (None, None))
    if not (member and content and member.name == name):
        raise ValueError(f"it lacks {name}")
    if size not in (None, member.size):
        raise ValueError(f"{name} has {member.size} bytes, and its manifest says {size}")
    return content


def _receive(store: BlobStore, members: Members, blob: BundledBlob, draft: str) -> Blob:
    with open(draft, "wb") as file:
        shutil.copyfileobj(_next(members, f"blobs/{blob.sha256}", blob.size), file, CHUNK)
    if file_checksums(draft, "sha256")["sha256"] != blob.sha256:
        raise ValueError(f"checksum mismatch for blobs/{blob.sha256}")
    return store.adopt(draft, blob.sha256, blob.names)


def _add(tar: tarfile.TarFile, name: str, size: int, content: IO[bytes]) -> None:
    member = tarfile.TarInfo(name)
    member.size = size
    tar.addfile(member, content)


def _check_room(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise Error(
            f"this takes {format_size(size)}, and `{folder}` has {format_size(free)} free",
            hint="free some space, or use a larger disk",
        )
