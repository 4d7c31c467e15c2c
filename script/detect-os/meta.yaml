alias: detect-os
uid: "6f5e455fb5e9ef93"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Describe the operating system
tags: [detect, os, detect-os, info]
sealed: true
probe: true
new_env_keys: [MLC_HOST_OS_*, MLC_HOST_PLATFORM_*, MLC_HOST_PYTHON_*, MLC_HOST_SYSTEM_NAME]
