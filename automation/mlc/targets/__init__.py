"""Places other than this process where a request can run: Docker, SSH and Slurm."""
