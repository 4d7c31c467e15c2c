"""A lock with the downloads that it names, in one tar file, for a machine with no network.

It holds `manifest.json` and then `blobs/SHA256` for each download. Cache entries stay behind:
they hold their own paths, and are quickly built again from these.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mlc.errors import Error
from mlc.home import Home
from mlc.run.lock_file import checked_lock
from mlc.run.pins import read_pin, write_pin
from mlc.units import format_size
from mlc_cache.blobs import Blob, BlobStore
from mlc_cache.errors import CacheError
from mlc_cache.files import write_atomic

if TYPE_CHECKING:
    from mlc.resolve.values import Data

FORMAT = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 256 << 20
DIGEST = re.compile("[0-9a-f]{64}")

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
        with tarfile.open(draft, "w", copybufsize=1 << 20) as tar:  # type: ignore[call-overload]
            text = json.dumps(manifest).encode()
            _add(tar, MANIFEST, len(text), io.BytesIO(text))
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
    os.makedirs(store.root, exist_ok=True)
    blobs = []
    try:
        with tarfile.open(path) as tar:
            manifest = _manifest(tar, path)
            wanted = manifest["blobs"]
            new = [about["size"] for key, about in wanted.items() if not store.find([], key)]
            _check_room(Path(store.root), sum(new))
            for sha256, about in wanted.items():
                content = _member(tar, f"blobs/{sha256}")
                blobs.append(_receive(store, content, sha256, about["names"]))
    except (tarfile.TarError, EOFError, KeyError, ValueError) as failure:
        raise Error(
            f"`{path}` is damaged, cut short or not an exported cache",
            details=str(failure).splitlines()[:1],
            hint="copy it again, or make it again with `mlc export cache`",
        ) from failure
    # Pins come last, so that none names a file that did not arrive.
    lock = manifest["lock"]
    for name, value in lock["pins"].items():
        write_pin(home, name, value, manifest["bases"].get(name, ""))
    text = json.dumps(lock, indent=2) + "\n"
    folder = f"{home.local}/imported/{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    write_atomic(f"{folder}/lock.json", text)
    for blob in blobs:  # These links keep `prune cache` from taking what cannot be fetched again.
        store.link(blob, f"{folder}/{blob.sha256}")
    return lock, blobs, f"{folder}/lock.json"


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
    manifest: Any = json.loads(_member(tar, MANIFEST).read(MAX_MANIFEST_BYTES))
    try:
        if manifest["format"] > FORMAT:
            raise Error(f"`{path}` is from a newer mlcrun", hint="upgrade mlcrun to import it")
        checked_lock(manifest["lock"], str(path))
        sound = isinstance(manifest["bases"], dict) and all(
            isinstance(about["size"], int) and all(map(DIGEST.fullmatch, [key, *about["names"]]))
            for key, about in manifest["blobs"].items()
        )
    except (TypeError, AttributeError):
        sound = False
    if not sound:
        raise ValueError("its manifest is malformed")
    return dict(manifest)


def _member(tar: tarfile.TarFile, name: str) -> IO[bytes]:
    """The next member, which must be this one: the file is read once, from start to end."""
    member = tar.next()
    content = tar.extractfile(member) if member and member.isfile() else None
    if not (member and content and member.name == name):
        raise ValueError(f"it lacks {name}")
    return content


def _receive(store: BlobStore, content: IO[bytes], sha256: str, names: list[str]) -> Blob:
    with tempfile.TemporaryDirectory(dir=store.root) as folder:
        digest = hashlib.sha256()
        with open(f"{folder}/blob", "wb") as file:
            while chunk := content.read(1 << 20):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != sha256:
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
