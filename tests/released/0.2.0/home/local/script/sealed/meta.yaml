alias: sealed
automation_alias: script
automation_uid: 5b4e0237da074764
cache: true
inputs:
  n:
    description: The number to square
    env: N
    type: int
new_env_keys:
- ANSWER
- DIR
- SQUARE
sealed: true
tags:
- released
- sealed
uid: '0100000000000002'
