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
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mlc.catalog.contents import short_digest
from mlc.errors import Error
from mlc.home import Home
from mlc.run.reproduce.lock_file import (
    MAX_BYTES,
    PARCEL_MANIFEST,
    SHA256,
    checked_lock,
    refuse_newer,
    unfit_fields,
)
from mlc.run.reproduce.pins import read_pin, write_pin
from mlc.units import format_size
from mlc_cache.blobs import Blob, BlobStore
from mlc_cache.checksums import CHUNK, file_checksums
from mlc_cache.errors import CacheError
from mlc_cache.files import write_atomic
from mlc_cache.tar_files import DAMAGE

if TYPE_CHECKING:
    from mlc.resolve.values import Data

FORMAT = 1
MANIFEST_FIELDS = {"format": int, "lock": dict, "blobs": dict, "bases": dict}
BLOB_FIELDS = {"size": int, "names": list}

OnFile = Callable[[str], None]


def write_parcel(path: Path, lock: Data, home: Home, on_file: OnFile) -> list[Blob]:
    store = BlobStore(home.blobs)
    blobs = _gather(store, lock, on_file)
    _check_room(path.parent, sum(blob.size for blob in blobs))
    names = store.names()
    stored_pins = {name: read_pin(home, name) for name in lock["pins"]}
    manifest = {
        "format": FORMAT,
        "lock": lock,
        "blobs": {b.sha256: {"size": b.size, "names": names.get(b.sha256, [])} for b in blobs},
        "bases": {
            name: pin.get("basis", "")
            for name, pin in stored_pins.items()
            if pin and pin["value"] == lock["pins"][name]
        },
    }
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with tarfile.open(draft, "w", copybufsize=CHUNK) as tar:  # type: ignore[call-overload]
            text = json.dumps(manifest).encode()
            _add(tar, PARCEL_MANIFEST, len(text), io.BytesIO(text))
            for blob in blobs:
                with open(blob.path, "rb") as file:
                    _add(tar, f"blobs/{blob.sha256}", blob.size, file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return blobs


def read_parcel(path: Path, home: Home) -> tuple[Data, list[Blob], str]:
    """Check each file into the home. Returns the lock, the blobs and where the lock is kept."""
    store = BlobStore(home.blobs)
    manifest, blobs = _take_blobs(path, store)
    # Pins come last, so that none names a file that did not arrive.
    lock = manifest["lock"]
    for name, value in lock["pins"].items():
        write_pin(home, name, value, manifest["bases"].get(name, ""))
    text = json.dumps(lock, indent=2) + "\n"
    folder = f"{home.local}/imported/{short_digest(text)}"
    write_atomic(f"{folder}/lock.json", text)
    for blob in blobs:  # These links keep `prune cache` from taking what cannot be fetched again.
        store.link(blob, f"{folder}/{blob.sha256}")
    return lock, blobs, f"{folder}/lock.json"


def _take_blobs(path: Path, store: BlobStore) -> tuple[Data, list[Blob]]:
    os.makedirs(store.root, exist_ok=True)
    try:
        if not tarfile.is_tarfile(path):
            raise ValueError("it is not a tar file")
        with tarfile.open(path) as tar:
            manifest = _manifest(tar, path)
            wanted = manifest["blobs"]
            new = [about["size"] for key, about in wanted.items() if not store.find([], key)]
            _check_room(Path(store.root), sum(new))
            return manifest, [
                _receive(store, _next_member(tar, f"blobs/{sha256}"), sha256, about["names"])
                for sha256, about in wanted.items()
            ]
    except (*DAMAGE, ValueError, RecursionError) as failure:
        raise Error(
            f"`{path}` is damaged, cut short or not an exported cache",
            details=[str(failure).partition("\n")[0].rstrip(":")],
            hint="copy it again, whole and unchanged, or make it again with `mlc export cache`",
        ) from failure


def _gather(store: BlobStore, lock: Data, on_file: OnFile) -> list[Blob]:
    """The lock's blobs. A download that was pruned since the run is fetched again."""
    blobs, lost = {}, []
    for download in lock["downloads"]:
        if not (blob := store.find([], download["sha256"])):
            on_file(download["name"])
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


def _manifest(tar: tarfile.TarFile, path: Path) -> Data:
    manifest = json.loads(_next_member(tar, PARCEL_MANIFEST).read(MAX_BYTES))
    refuse_newer(manifest, FORMAT, path)
    if flaw := next(_flaws(manifest, path), None):
        raise ValueError(flaw)
    return dict(manifest)


def _flaws(manifest: Any, path: Path) -> Iterator[str]:
    """Each check relies on those before it, so only the first flaw may be asked for."""
    yield from unfit_fields(manifest, MANIFEST_FIELDS, "its manifest")
    for sha256, about in manifest["blobs"].items():
        yield from unfit_fields(about, BLOB_FIELDS, "a file in its manifest")
        if not all(SHA256.fullmatch(str(name)) for name in [sha256, *about["names"]]):
            yield "a file in its manifest has a name that is no SHA-256"
    for download in checked_lock(manifest["lock"], path)["downloads"]:
        if download["sha256"] not in manifest["blobs"]:
            yield f"it lacks {download['name']}, which its lock names"


def _next_member(tar: tarfile.TarFile, name: str) -> IO[bytes]:
    """The next member, which must be this one: the file is read once, from start to end."""
    member = tar.next()
    content = tar.extractfile(member) if member and member.isfile() else None
    if not (member and content and member.name == name):
        raise ValueError(f"it lacks {name}")
    return content


def _receive(store: BlobStore, content: IO[bytes], sha256: str, names: list[str]) -> Blob:
    with tempfile.TemporaryDirectory(dir=store.root) as folder:
        with open(f"{folder}/blob", "wb") as file:
            shutil.copyfileobj(content, file, CHUNK)
        if file_checksums(f"{folder}/blob", "sha256")["sha256"] != sha256:
            raise ValueError(f"checksum mismatch for blobs/{sha256}")
        return store.adopt(f"{folder}/blob", sha256, names)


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
