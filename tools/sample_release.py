"""Writes tests/released/VERSION: one of everything that this release stores, and its interface.

Run it once, as `python -m tools.sample_release`, on the commit to be released. It runs the main
command in an empty home, so it needs the network and takes a few minutes.
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

import yaml

from mlc import __version__
from tests.file_server import FileServer
from tests.mlc_mlperf.endpoint.servers import running, write_tokenizer
from tests.site import ROOT, Site
from tools.interface import PLUGIN_KINDS, promised

# Stored files hold their own path, so they are made at one that says nothing of the machine.
SCRATCH = Path("/tmp/sample")
SQUARE = """\
echo "squaring $N"
echo "$N" > number
printf "%s\\n" "DIR=$PWD" "SQUARE=$((N * N))" > tmp-run-env.out
"""
PIN = """\
import os


def run(step):
    return {"ANSWER": step.pin("answer", lambda: os.environ.get("ANSWER", "old"), basis="any")}
"""
COMMON = {
    "automation_alias": "script",
    "automation_uid": "5b4e0237da074764",
    "cache": True,
    "new_env_keys": ["ANSWER", "DIR", "SQUARE"],
}
KINDS = {
    "open": {"uid": "0100000000000001", "input_mapping": {"n": "N"}},
    "sealed": {
        "uid": "0100000000000002",
        "sealed": True,
        "inputs": {"n": {"type": "int", "env": "N", "description": "The number to square"}},
    },
}
REHEARSAL = ("--execution_mode=test", "--short_run", "--submitter=Sample")
# Not the entries of built-in scripts, which a later release rightly builds again.
KEPT = (
    "meta.yaml",
    "script",
    "cache/open_*",
    "cache/sealed_*",
    "places.json",
    "pins",
    "blobs",
    "runs",
    "experiment",
)


def run_small_scripts(site: Site) -> None:
    for kind, meta in KINDS.items():
        folder = site.home / "local/script" / kind
        folder.mkdir(parents=True)
        (folder / "run.sh").write_text(SQUARE)
        names = {"alias": kind, "tags": ["released", kind]}
        (folder / "meta.yaml").write_text(yaml.safe_dump({**names, **COMMON, **meta}))
    (site.home / "local/script/sealed/customize.py").write_text(PIN)
    site.run("released,open", "--n=3")
    site.run("released,sealed", "--n=4", f"--lock={SCRATCH}/lock.json")
    site.mlc("experiment", "script", "released,open", "--exp.n,=3,5")


def download_and_export(site: Site) -> None:
    with FileServer() as server:
        url = server.add("/sample.txt", "a sample\n")
        site.run("download,file", f"--url={url}", f"--lock={SCRATCH}/download.lock.json")
        site.mlc("export", "cache", SCRATCH / "export.tar", "download,file", f"--url={url}")


def measure(site: Site) -> None:
    flags = ("--model=gptj-99", "--test_query_count=2", "--hw_name=sample")
    site.run("run-mlperf,inference,_trial,_find-performance", *flags)
    site.run("run-mlperf,inference", *flags)
    site.run("generate,inference,submission", *REHEARSAL, f"--submission_dir={SCRATCH}/submission")
    # A copy of the harness's source, which no release reads back.
    shutil.rmtree(SCRATCH / "submission/open/Sample/code")


def repeat_and_compare(site: Site) -> None:
    flags = ("--model=gptj-99", "--test_query_count=2", "--hw_name=sample", "--repeats=2")
    repeated = SCRATCH / "repeated"
    site.run("run-mlperf,inference,_performance-only", *flags, f"--results_dir={repeated}")
    sides = (f"--baseline={site.home}/local/results", f"--results={repeated}")
    site.run("compare,mlperf", *sides, f"--html={SCRATCH}/comparison.html")


def sweep_load_curves(site: Site) -> None:
    """In a home of its own, so that each home has one experiment."""
    tokenizer = write_tokenizer(site.cwd / "model")
    (site.cwd / "venv").symlink_to(sys.prefix)  # The experiment records this path.
    flags = ("--model=model", "--python=venv/bin/python", "--new_tokens=4", "--concurrency=1,2")
    with running(tokenizer=tokenizer, dialect="vllm") as server:
        request = ("benchmark,llm", f"--api_server={server.url}", "--exp.prompt_length,=8,16")
        site.mlc("experiment", "script", *request, *flags, env={"MLC_REPOS": f"{SCRATCH}/curves"})


def make_plugins(site: Site) -> None:
    """What a vendor's repo holds on the day that it is made from this release's templates."""
    site.mlc("add", "repo", SCRATCH / "acme")
    for kind in PLUGIN_KINDS:
        site.mlc("add", "script", f"acme:acme-{kind}", f"--template_tags=template,mlperf-{kind}")


def keep(sample: Path, *patterns: str) -> None:
    for pattern in patterns:
        for path in SCRATCH.glob(pattern):
            copy = sample / path.relative_to(SCRATCH)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, copy, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(path, copy)


def main() -> None:
    sample = ROOT / "tests/released" / __version__
    for folder in (sample, SCRATCH):
        if folder.exists():
            sys.exit(f"error: {folder} exists\nhint: raise the version, or move that folder away")
    site = Site(SCRATCH)
    try:
        run_small_scripts(site)
        download_and_export(site)
        keep(sample, "*.json", "*.tar", *(f"home/local/{pattern}" for pattern in KEPT))
        measure(site)
        keep(sample, "home/local/results", "submission")
        repeat_and_compare(site)
        sweep_load_curves(site)
        make_plugins(site)
        keep(sample, "repeated", "comparison.json", "curves/local/experiment", "acme")
    finally:
        shutil.rmtree(SCRATCH)
    (sample / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(promised())))


if __name__ == "__main__":
    main()
