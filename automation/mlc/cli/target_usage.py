"""The usage of the commands that carry a request elsewhere, or repeat it. Only help reads it."""

from __future__ import annotations

from mlc.cli.usage import USAGE, Usage
from mlc.targets.docker import settings

DOCKER = {f"--docker_{key}": text for key, text in settings.KEYS.items()}
APPTAINER = {"--apptainer_KEY=VALUE": "An input of the community library's Apptainer scripts"}
SWEEP = {
    "--exp.KEY=A:B[:STEP]": "An axis: the flag KEY from A to B, or a list with `--exp.KEY,=A,B`",
    "--exp_file=PATH": "Read the request and its axes from a file",
    "--exp_repeat=N": "Run each point this often",
    "--exp_timeout=TIME": "Stop a run after this long",
    "--exp_rerun": "Run finished points again",
    "--exp_tags=TAGS": "Label the experiment",
    "--exp_csv=PATH, --exp_html=PATH": "Export the rows at the end",
    "--exp_prefetch=yes|no": "Whether all set-up is built before the first point",
    "--exp_skip_state_save": "Record nothing about the machine",
}
SLURM = {
    **{
        ", ".join(f"--slurm_{name}=VALUE" for name in names.split()): "As for `sbatch`"
        for names in (
            "partition account qos constraint",
            "time job_name export",
            "gpus gpus_per_node gpus_per_task gres",
            "mem mem_per_cpu mem_per_gpu",
            "nodes ntasks ntasks_per_node cpus_per_task",
        )
    },
    "--slurm_output=PATH, --slurm_error=PATH": "A further copy of the job's output",
    "--slurm_exclusive=yes|no": "Whether the job has whole nodes",
    "--slurm_srun_extra_args=TEXT": "Further options for `sbatch`",
    "--slurm_array_limit=N": "At most N points of a sweep at once",
    "--slurm_pre_run_cmds=TEXT, --slurm_post_run_cmds=TEXT": "Shell commands on the node",
    "--slurm_python_venv=PATH": "The environment whose mlcrun the nodes run",
    "--slurm_no_internet": "Download and build here first, then run offline",
    "--slurm_pull_mlc_repos": "Update the repos first",
}
REMOTE = {
    "--remote_host=HOST": "The machine, as `ssh` names it. Required",
    "--remote_port=N, --remote_user=NAME": "As for `ssh`",
    "--remote_ssh_key_file=PATH, --remote_ssh_config=PATH": "ssh's `-i` and `-F`",
    "--remote_skip_host_verify": "Accept any host key",
    "--remote_client_refresh": "Use no shared connection",
    "--remote_python=PATH": "The Python there",
    "--remote_python_venv=NAME": "The name of mlcrun's environment there",
    "--remote_copy_directory=PATH": "The folder to work in there",
    "--remote_isolated, --remote_isolated_base_dir=PATH": "Work in a temporary folder",
    "--remote_env.KEY=VALUE": "Set an environment variable there",
    "--remote_no_internet": "Fail where installing mlcrun would need pip",
    "--remote_pull_mlc_repos": "Update the repos here first",
    "--remote_copy_mlc_repos=yes|no": "Whether your repos are sent",
    "--remote_pre_run_cmds=TEXT, --remote_post_run_cmds=TEXT": "Shell commands to run there",
    "--remote_shell=NAME": "The shell for those commands",
    "--files_to_copy_back=PATH": "Further paths to fetch",
    "--path_to_copy_back_files=PATH": "Where to put them",
}
FAMILIES = {"Docker": DOCKER, "Sweep": SWEEP, "Slurm": SLURM, "Remote": REMOTE}

_ELSEWHERE = {
    "docker": ("Run a script in a Docker container", DOCKER),
    "apptainer": ("Run a community script in an Apptainer container", APPTAINER),
    "experiment": ("Run a script over every combination of some flags' values", SWEEP),
    "slurm-run": ("Run a script as a Slurm job", SLURM),
    "slurm-docker": ("Run a script in Docker, as a Slurm job", SLURM | DOCKER),
    "slurm-apptainer": ("Run a script in Apptainer, as a Slurm job", SLURM | APPTAINER),
    "slurm-experiment": ("Run a sweep as a Slurm job array", SLURM | SWEEP),
    "remote-run": ("Run a script on another machine, over SSH", REMOTE),
    "remote-docker": ("Run a script in Docker on another machine", REMOTE | DOCKER),
    "remote-experiment": ("Run a sweep on another machine", REMOTE | SWEEP),
    "remote-slurm": ("Submit a Slurm job on another machine", REMOTE | SLURM),
    "remote-slurm-experiment": ("Submit a sweep on another machine", REMOTE | SLURM | SWEEP),
}
_EXPERIMENTS = {"--tags=TAGS": "The same as the bare word: tags, labels, a name or a uid"}

EVERY_USAGE = {
    **USAGE,
    **{(action, "script"): Usage("TAGS", *row, runs=True) for action, row in _ELSEWHERE.items()},
    ("list", "experiment"): Usage("[TAGS]", "List experiments", _EXPERIMENTS),
    ("find", "experiment"): Usage("TAGS", "Print the paths of experiments", _EXPERIMENTS),
    ("show", "experiment"): Usage(
        "TAGS",
        "Show an experiment's rows",
        {**_EXPERIMENTS, "--csv=PATH, --html=PATH": "Export the rows"},
    ),
    ("rm", "experiment"): Usage(
        "[TAGS]",
        "Delete experiments",
        {**_EXPERIMENTS, "--force, -f": "Do not ask", "--all": "Every experiment, as with no tags"},
    ),
    ("export", "cache"): Usage(
        "FILE [TAGS]",
        "Write a request's downloads to one file, for a machine with no network",
        {
            "--from_lock=FILE": "Take the request from a lock or a run's id",
            "--force, -f": "Replace FILE",
        },
        runs=True,
    ),
    ("import", "cache"): Usage("FILE", "Take an exported file's downloads into this home"),
    ("replay", ""): Usage(
        "FILE|ID",
        "Repeat a run from its lock, and name what differs",
        {"--strict": "Fail if anything differs"},
        runs=True,
    ),
}
