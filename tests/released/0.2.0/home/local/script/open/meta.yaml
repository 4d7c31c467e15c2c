alias: open
automation_alias: script
automation_uid: 5b4e0237da074764
cache: true
input_mapping:
  n: N
new_env_keys:
- ANSWER
- DIR
- SQUARE
tags:
- released
- open
uid: '0100000000000001'
