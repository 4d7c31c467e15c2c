"""A private Docker daemon, and a base image made from this machine's own files.

It has no bridge and asks no registry, so it runs as root inside another container too.
"""

import contextlib
import glob
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import docker

from tests.site import wait_until

BASE_IMAGE = "localhost/base:test"
PROGRAMS = "python3 sh bash env cat ls sleep mkdir rm cp touch id date true uname"
LIBRARIES = "stdc++.so.6 gcc_s.so.1 dl.so.2 rt.so.1 pthread.so.0 util.so.1"  # for torch


class Daemon:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="mlcd-"))  # short, since it holds sockets
        self.host = f"unix://{self.folder}/docker.sock"
        self.client = None

    def __enter__(self):
        folder = self.folder
        config = folder / "daemon.json"
        config.write_text(json.dumps({"deprecated-key-path": f"{folder}/key.json"}))
        command = [
            *("dockerd", "--config-file", config, "-H", self.host),
            *("--data-root", folder / "data", "--exec-root", folder / "exec"),
            *("--pidfile", folder / "docker.pid", f"--cgroup-parent={folder.name}"),
            *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
        ]
        with open(folder / "docker.log", "wb") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        try:
            wait_until(self._answers)
            self._import_base_image()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.client:
            for container in self.client.containers.list(all=True):
                container.remove(force=True)
            self.client.close()
        self.process.terminate()
        self.process.wait()
        subprocess.run(["umount", self.folder / "exec/netns/default"], capture_output=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        for pattern in ("/sys/fs/cgroup/*", "/sys/fs/cgroup/*/*", "/sys/fs/cgroup/*/*/*"):
            for group in glob.glob(f"{pattern}/{self.folder.name}"):
                with contextlib.suppress(OSError):
                    os.rmdir(group)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "docker.log").read_text()
        with contextlib.suppress(docker.errors.DockerException):
            self.client = docker.DockerClient(self.host, timeout=300)
        return self.client

    def _import_base_image(self):
        root = self.folder / "root"
        for name in ("usr/bin", "usr/lib", "usr/lib64", "usr/share", "etc", "root", "tmp"):
            (root / name).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        for name in ("bin", "lib", "lib64"):
            (root / name).symlink_to(f"usr/{name}")
        programs = [f"/usr/bin/{name}" for name in PROGRAMS.split()]
        modules = glob.glob("/usr/lib/python3.*/lib-dynload/*.so")
        linked = subprocess.check_output(["ldd", *programs, *modules], text=True)
        files = {*programs, *re.findall(r"[ \t](/\S+)", linked)}
        for name in LIBRARIES.split():
            files.update(glob.glob(f"/usr/lib/{os.uname().machine}-linux-gnu/lib{name}"))
        for command in (
            ["cp", "-L", "--parents", *files, root],
            ["cp", "-a", *glob.glob("/usr/lib/python3.*"), root / "usr/lib"],
            ["cp", "-a", "/usr/share/python-wheels", root / "usr/share"],
        ):
            subprocess.run(command, check=True)
        (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
        (root / "etc/group").write_text("root:x:0:\n")
        archive = shutil.make_archive(str(self.folder / "base"), "tar", root)
        repository, tag = BASE_IMAGE.split(":")
        changes = ["ENV PATH=/usr/local/bin:/usr/bin:/bin", 'CMD ["sh"]']
        self.client.api.import_image_from_file(archive, repository, tag, changes=changes)
