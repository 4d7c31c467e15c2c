"""A stand-in `nvidia-smi` that answers queries in the real tool's formats."""

import json
import os
import sys
import zlib

PROGRAM = """\
import json, sys
cards, options = json.loads({machine!r})
if options.get("fails"):
    print(options["fails"])
    sys.exit(9)
if sys.argv[1] == "-L":
    for card in cards:
        print("GPU {{index}}: {{name}} (UUID: {{uuid}})".format(**card))
        for number, (profile, uuid) in enumerate(card["instances"]):
            print(f"  MIG {{profile:<11}} Device {{number:2}}: (UUID: {{uuid}})")
    sys.exit()
query, fields = sys.argv[1].split("=")
assert sys.argv[2:] == ["--format=csv,noheader,nounits"]
for field in fields.split(","):
    if field in options.get("lacks", ()):
        print(f'Field "{{field}}" is not a valid field to query.')
        sys.exit(2)
for row in cards if query == "--query-gpu" else options.get("processes", ()):
    print(", ".join(str(row[field]) for field in fields.split(",")))
if options.get("corrupted"):
    print("WARNING: infoROM is corrupted at gpu 0000:00:1E.0")
    sys.exit(14)
"""


def card(name, mib, capability="9.0", instances=None):
    """`instances` lists (profile, UUID) pairs, and switches MIG on."""
    return {
        "name": name,
        "memory.total": mib,
        "memory.free": 512,
        "driver_version": "570.86.15",
        "compute_cap": capability,
        "mig.mode.current": "[N/A]" if instances is None else "Enabled",
        "instances": instances or [],
    }


GH200 = card("NVIDIA GH200 480GB", 97871)
H100 = card("NVIDIA H100 80GB HBM3", 81559)
H200 = card("NVIDIA H200", 143771)
B300 = card("NVIDIA B300 SXM6 AC", 275040, "10.3")
L4 = card("NVIDIA L4", 23034, "8.9")


def uuid(index):
    return f"GPU-{zlib.crc32(bytes([index])):08x}-bcc7-e715-32d6-ffd646ea062f"


def install(folder, *cards, **options):
    """Write the tool into `folder`, and return the environment in which it is the one found."""
    numbered = [{**card, "index": n, "uuid": uuid(n)} for n, card in enumerate(cards)]
    folder.mkdir(exist_ok=True)
    tool = folder / "nvidia-smi"
    tool.write_text(
        f"#!{sys.executable} -SI\n" + PROGRAM.format(machine=json.dumps([numbered, options]))
    )
    tool.chmod(0o755)
    return {
        "PATH": os.pathsep.join([str(folder), os.path.dirname(sys.executable), os.environ["PATH"]])
    }


def plug_in(site, *cards, **options):
    site.env.update(install(site.root / "bin", *cards, **options))
    site.env.pop("CUDA_VISIBLE_DEVICES", None)


def unplug(site):
    plug_in(site, fails="No devices were found")
