"""Runs `mlc` as a Slurm job, or a job array, over a home that the nodes share."""
