"""Stand-ins for the serving engines' programs, which record how they were started."""

import json
import struct
import sys

from tests.mlc_mlperf.endpoint.servers import PROGRAM
from tests.site import alive

# Each engine's program, and the Python package that it belongs to.
PROGRAMS = {
    "vllm": ("vllm", "vllm"),
    "sglang": ("sglang", "sglang"),
    "trtllm": ("trtllm-serve", "tensorrt_llm"),
    "llama-cpp": ("llama-server", ""),
    "transformers": ("transformers", "transformers"),
}
STAND_IN = """\
#!{python}
import json, os, sys
arguments = sys.argv[1:]
if arguments == ["--version"]:
    print("version: 7777 (abc1234)", file=sys.stderr)
    sys.exit()
files = {{word: open(word).read() for word in arguments if word.endswith(".yaml")}}
with open({starts!r}, "a") as log:
    start = {{"pid": os.getpid(), "arguments": arguments, "env": dict(os.environ), "files": files}}
    print(json.dumps(start), file=log)
script = {script!r} | json.loads(os.environ.get("STAND_IN_SCRIPT", "{{}}"))
script["models"] = [word for word in arguments if os.path.exists(word)][:1]
address = arguments[arguments.index("--host") :][:4]
os.execv(sys.executable, [sys.executable, {server!r}, *address, "--script", json.dumps(script)])
"""


class StandIn:
    """An installation of version 7777 in `folder`, which answers as the scripted server does."""

    def __init__(self, folder, engine, **script):
        name, package = PROGRAMS[engine]
        self.folder, self.program, self._starts = folder, folder / "bin" / name, folder / "starts"
        self.program.parent.mkdir(parents=True, exist_ok=True)
        fields = {"python": sys.executable, "server": str(PROGRAM), "starts": str(self._starts)}
        self.program.write_text(STAND_IN.format(script={"dialect": engine, **script}, **fields))
        self.program.chmod(0o755)
        if package:
            metadata = folder / f"lib/python3.12/site-packages/{package}-7777.dist-info/METADATA"
            metadata.parent.mkdir(parents=True)
            metadata.write_text(f"Name: {package}\nVersion: 7777\n")

    def starts(self):
        lines = self._starts.read_text().splitlines() if self._starts.exists() else []
        return [json.loads(line) for line in lines]

    def running(self):
        return [start["pid"] for start in self.starts() if alive(start["pid"])]


def write_gguf_header(path, file_type):
    """The start of a GGUF file: a list of texts, a list of numbers, and then the file's type."""

    def text(value):
        return struct.pack("<Q", len(value)) + value

    values = [
        text(b"tokens") + struct.pack("<IIQ", 9, 8, 2) + text(b"a") + text(b"bc"),
        text(b"types") + struct.pack("<IIQii", 9, 5, 2, 1, 1),
        text(b"general.file_type") + struct.pack("<II", 4, file_type),
    ]
    path.write_bytes(struct.pack("<4sIQQ", b"GGUF", 3, 0, len(values)) + b"".join(values))
    return path
