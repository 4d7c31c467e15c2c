alias: template-generic
uid: "81aefd6831ddf30b"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Greet someone; the starting point that `mlc add script` copies
tags: [template, generic]
sealed: true
cache: false
inputs:
  greeting: {type: str, default: Hello, env: MLC_EXAMPLE_GREETING, description: What to say}
deps:
  - tags: detect,os
variations:
  loud:
    env: {MLC_EXAMPLE_LOUD: "yes"}
new_env_keys: [MLC_EXAMPLE_MESSAGE]
