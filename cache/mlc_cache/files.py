"""Writing and removing files so that an interruption leaves either the old or the new."""

from __future__ import annotations

import os

_CHUNK_BYTES = 65536


def write_atomic(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` in one step, making its folder if need be."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    folder, name = os.path.split(os.fspath(path))
    draft = os.path.join(folder, f".{name}.{os.urandom(4).hex()}")
    if folder and not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(draft, "wb") as file:
            file.write(data)
        os.replace(draft, path)
    except BaseException as failure:
        remove_file(draft)
        if isinstance(failure, OSError):
            failure.filename = os.fspath(path)
        raise


def read_bytes(path: str) -> bytes:
    """A cached run reads hundreds of small files, and a file object doubles the cost of each."""
    fd = os.open(path, os.O_RDONLY)
    try:
        chunks = []
        while chunk := os.read(fd, _CHUNK_BYTES):
            chunks.append(chunk)
        return b"".join(chunks)
    except OSError as failure:
        failure.filename = path
        raise
    finally:
        os.close(fd)


def remove_file(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def remove_tree(path: str) -> None:
    """Delete a folder, read-only subfolders included."""
    import shutil

    if os.path.islink(path):
        os.unlink(path)
    elif os.path.isdir(path):
        for folder, subfolders, _ in os.walk(path):
            for name in subfolders:
                subfolder = os.path.join(folder, name)
                if not os.path.islink(subfolder) and not os.access(subfolder, os.R_OK | os.W_OK):
                    os.chmod(subfolder, 0o700)
        shutil.rmtree(path)


def tree_size(path: str) -> int:
    """Bytes in the files under `path`. Links are not followed."""
    return sum(
        os.lstat(os.path.join(folder, name)).st_size
        for folder, _, names in os.walk(path)
        for name in names
    )
