alias: place-files
uid: "deb910a566ad288c"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Put a fetched file or folder into a folder of the user's, as `--outdirname` asks
tags: [place-files]
sealed: true
inputs:
  source: {required: true, description: The file or folder}
  folder: {type: output, required: true, description: The folder to put it in}
  rename: {description: What to call it there; by default its own name}
new_env_keys: [MLC_PLACED_PATH]
