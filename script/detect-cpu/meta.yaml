alias: detect-cpu
uid: "4540f939eff85fba"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Describe the processor and the memory
tags: [detect, cpu, detect-cpu, info]
sealed: true
probe: true
new_env_keys: [MLC_HOST_CPU_*, MLC_HOST_MEMORY_CAPACITY, MLC_HOST_DISK_CAPACITY]
