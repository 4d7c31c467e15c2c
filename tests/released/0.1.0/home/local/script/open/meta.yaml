alias: open
uid: "0100000000000001"
automation_alias: script
automation_uid: 5b4e0237da074764
tags: [released, open]
cache: true
new_env_keys: [DIR, SQUARE]
input_mapping: {n: N}
