"""A real two-node Slurm and a real sshd, each on loopback and in a folder of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.site import reserved_port, wait_until

SLURM_CONF = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
ReturnToService=2
KillWait=2
# The controller flushes its state, which is slow while other tests write gigabytes.
MessageTimeout=60
BatchStartTimeout=60
MaxArraySize=8
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4 RealMemory=4000
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4 RealMemory=4000
PartitionName=main Nodes=n1,n2 Default=YES State=UP
"""

SSHD_CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
PidFile {folder}/sshd.pid
AuthorizedKeysFile {folder}/id.pub
AuthenticationMethods publickey
PermitRootLogin prohibit-password
StrictModes no
UsePAM no
SetEnv HOME={folder}/home "PATH={path}" {settings}
"""

SSH_CONFIG = """\
Host box
HostName 127.0.0.1
Port {port}
IdentityFile {folder}/id
IdentitiesOnly yes
UserKnownHostsFile {folder}/known
StrictHostKeyChecking yes
BatchMode yes
"""


class Slurm:
    def __init__(self, folder):
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}

    def ask(self, *argv):
        env = {**os.environ, **self.env}
        return subprocess.run(argv, env=env, capture_output=True, text=True).stdout.strip()

    def wait_until_idle(self):
        wait_until(lambda: self.ask("sinfo", "-h", "-t", "idle", "-o", "%D") == "2")


@contextmanager
def running_slurm():
    with ExitStack() as stack:
        folder = _short_folder(stack)
        for name in ("state", "n1", "n2"):
            (folder / name).mkdir()
        ports = [stack.enter_context(reserved_port()) for _ in range(3)]
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, ports=ports))
        slurm = Slurm(folder)
        subprocess.run([_program("mungekey"), "-c", "-k", folder / "munge.key"], check=True)
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        flags = [f"--{flag}={folder}/munge.{ending}" for flag, ending in files.items()]
        _start(stack, folder, ["munged", "--foreground", *flags])
        wait_until((folder / "munge.sock").exists)
        _start(stack, folder, ["slurmctld", "-D"], slurm.env)
        for node in ("n1", "n2"):
            _start(stack, folder, ["slurmd", "-D", "-N", node], slurm.env)
        slurm.wait_until_idle()
        try:
            yield slurm
        finally:
            slurm.ask("scancel", "--partition=main")
            wait_until(lambda: not slurm.ask("squeue", "-h"))


class Box:
    """A machine whose home folder is empty, and whose ssh configuration calls it `box`."""

    def __init__(self, folder):
        self.home = folder / "home"
        self.flags = ["--remote_host=box", f"--remote_ssh_config={folder}/config"]


@contextmanager
def running_sshd():
    with ExitStack() as stack:
        folder = _short_folder(stack)
        (folder / "home").mkdir()
        (folder / "home" / ".bashrc").write_text("echo 'Welcome to box'\n")
        for key in ("host", "id"):
            make = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(make, check=True)
        port = stack.enter_context(reserved_port())
        # The box reaches packages as this machine does, but has no mlcrun on its PATH.
        settings = " ".join(f'"{k}={v}"' for k, v in os.environ.items() if k.startswith("PIP_"))
        path = f"{Path(os.path.realpath(sys.executable)).parent}:/usr/bin:/bin"
        values = {"folder": folder, "port": port, "path": path, "settings": settings}
        (folder / "sshd_config").write_text(SSHD_CONFIG.format(**values))
        (folder / "config").write_text(SSH_CONFIG.format(**values))
        (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
        Path("/run/sshd").mkdir(exist_ok=True)
        _start(stack, folder, ["sshd", "-D", "-e", "-f", folder / "sshd_config"])
        wait_until((folder / "sshd.pid").exists)
        yield Box(folder)


def _short_folder(stack):
    """Unix sockets allow only short paths. munged wants every folder above its own searchable."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mlc-", dir="/tmp")))
    folder.chmod(0o755)
    return folder


def _program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is not installed"
    return found


def _start(stack, folder, argv, env=None):
    with open(folder / f"{argv[0]}.log", "ab") as log:
        daemon = subprocess.Popen(
            [_program(argv[0]), *argv[1:]],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    stack.callback(daemon.wait, 60)
    stack.callback(daemon.terminate)
