alias: sealed
uid: "0100000000000002"
automation_alias: script
automation_uid: 5b4e0237da074764
tags: [released, sealed]
cache: true
new_env_keys: [DIR, SQUARE]
sealed: true
inputs:
  n: {type: int, env: N, description: The number to square}
