import os
import subprocess
import sys
from pathlib import Path

from mlc.targets.ssh.remote_agent import RemoteAgent

KILLED = """
import os, sys
from mlc.targets.ssh.remote_agent import RemoteAgent
agent = RemoteAgent(None)
print(work := agent.do_open(sys.argv[1], False)["work"], flush=True)
if sys.argv[2] == "keep":
    agent.do_keep(work)
os.kill(os.getpid(), 9)
"""


def test_a_killed_agent_s_folder_is_cleared_and_one_in_use_or_kept_is_not(tmp_path):
    def killed(then):
        argv = [sys.executable, "-c", KILLED, tmp_path, then]
        return Path(subprocess.run(argv, capture_output=True, text=True).stdout.strip())

    in_use = RemoteAgent(None).do_open(str(tmp_path), False)["work"]
    kept, abandoned = killed("keep"), killed("end")
    assert abandoned.parent == kept.parent == tmp_path / "work" and abandoned.is_dir()
    RemoteAgent(None).do_open(str(tmp_path), False)
    assert os.path.isdir(in_use) and kept.is_dir() and not abandoned.exists()
