alias: acme-device
uid: 7f1e66ac021e2640
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on a kind of card that mlcrun does not know
tags: [acme-device, mlperf-device]
sealed: true
probe: true
offers: true  # its alias is the value of --device
facts:
  # The variable that limits a process to some of the cards. Each worker gets one card.
  variable: EXAMPLE_VISIBLE_DEVICES
  # Each backend's own name for the card, as in `{pytorch: cuda}`. Here they all compute on the
  # CPU, so that the template runs anywhere.
  backends: {default: cpu}
  # Which build of a framework to install.
  build: cpu
# What a container needs to see the cards:
# docker: {device: /dev/example}
new_env_keys: [MLC_DEVICE_*]
