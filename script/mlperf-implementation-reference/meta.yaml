alias: mlperf-implementation-reference
uid: "0c76bfca93076e6f"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on mlcrun's own harness, with any benchmark and backend that go together
tags: [mlperf-implementation, reference]
sealed: true
offers:
  reference: {aliases: [python, mlcommons-python, mlcrun]}
facts:
  runner: reference
  folder_name: mlcrun
