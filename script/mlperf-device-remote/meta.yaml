alias: mlperf-device-remote
uid: "5e93a7c20d48b61f"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Measure MLPerf Inference on hardware that this machine cannot see, such as a server's
tags: [mlperf-device, remote]
sealed: true
offers:
  remote: {description: "Another machine's hardware, which the user describes"}
facts: {has_cards: false, remote: true}
