"""A package index and a model hub of tiny stand-ins, on a FileServer."""

import hashlib
import io
import json
import os
import re
import sys
import tarfile
import zipfile

from tests.site import ROOT

COMMIT = "c0ffee" + "0" * 34
BACKEND = """
import os, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    name = os.listdir("made")[0]
    shutil.copy(f"made/{name}", wheel_directory)
    return name
"""


def pinned(name):
    pins = ROOT / f"script/get-python-env/pins/3.{sys.version_info.minor}.txt"
    return re.search(rf"^{name}==(\S+)", pins.read_text(), re.M)[1]


def wheel(name, version, requires=(), code="", module=None):
    """The file name and the bytes of a wheel with one module."""
    stem = f"{name.replace('-', '_')}-{version}"
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    texts = {
        f"{module or name.replace('-', '_')}.py": code or f"__version__ = {version!r}",
        f"{stem}.dist-info/METADATA": "\n".join(lines + [f"Requires-Dist: {r}" for r in requires]),
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
    }
    record = f"{stem}.dist-info/RECORD"
    texts[record] = "".join(f"{path},,\n" for path in [*texts, record])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for path, text in texts.items():
            zipped.writestr(zipfile.ZipInfo(path), text)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()


def tar_gz(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


class PackageIndex:
    def __init__(self, server, path="/simple"):
        self.server = server
        self.path = path
        self.url = server.url + path
        self.server.add(f"{path}/", "")

    def environment(self):
        """Settings under which this index is the only one."""
        return {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": self.url,
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_FIND_LINKS": "",
            "MLC_PYTORCH_CPU_INDEX": "",
            "HF_ENDPOINT": self.server.url,
            "HF_TOKEN": "",
            "HF_TOKEN_PATH": os.devnull,
        }

    def add(self, name, version=None, requires=(), **options):
        file, content = wheel(name, version or pinned(name), requires, **options)
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            metadata = zipped.read(next(n for n in zipped.namelist() if n.endswith("METADATA")))
        self.server.add(f"{self.path}/files/{file}.metadata", metadata)
        self._publish(name, file, content, 'data-core-metadata="true"')
        return f"{self.path}/files/{file}"

    def add_source(self, name, version, **options):
        """A package with no wheel, which only the package `backend` can build."""
        self.add("backend", "1", code=BACKEND)
        file, content = wheel(name, version, **options)
        stem = f"{name.replace('-', '_')}-{version}"
        project = b'[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n'
        files = {f"{stem}/pyproject.toml": project, f"{stem}/made/{file}": content}
        self._publish(name, f"{stem}.tar.gz", tar_gz(files), "")

    def _publish(self, name, file, content, attributes):
        url = self.server.add(f"{self.path}/files/{file}", content)
        link = (
            f'<a href="{url}#sha256={hashlib.sha256(content).hexdigest()}" {attributes}>{file}</a>'
        )
        page = f"{self.path}/{name}/"
        self.server.add(page, self.server.files.get(page, b"") + link.encode())


def publish_model(server, model, files, commit=COMMIT):
    """Serve a model as the hub does, two entries to a page, with `main` at this commit."""
    api = f"/api/models/{model}"
    server.add(f"{api}/revision/main", json.dumps({"sha": commit}))
    entries = [{"type": "directory", "path": "onnx"}]
    for name, content in files.items():
        server.add(f"/{model}/resolve/{commit}/{name}", content)
        oid = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        lfs = (
            {} if name.endswith(".json") else {"lfs": {"oid": hashlib.sha256(content).hexdigest()}}
        )
        entries.append({"type": "file", "path": name, "size": len(content), "oid": oid, **lfs})
    starts = range(0, len(entries), 2)
    pages = [f"{api}/tree/{commit}?recursive=true" + (f"&cursor={n}" if n else "") for n in starts]
    for start, page, following in zip(starts, pages, [*pages[1:], None], strict=True):
        server.add(page, json.dumps(entries[start : start + 2]))
        if following:
            server.headers[page] = {"Link": f'<{server.url}{following}>; rel="next"'}
