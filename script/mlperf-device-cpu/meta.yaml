alias: mlperf-device-cpu
uid: "db09b98b8a1fc372"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on the host's processors
tags: [mlperf-device, cpu]
sealed: true
offers: [cpu]
facts: {has_cards: false}
