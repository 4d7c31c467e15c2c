alias: truncate-mlperf-inference-accuracy-log
uid: "11f20d7622c152b4"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Hash, back up and truncate the accuracy logs of a submission tree
tags: [accuracy, truncate, mlc, run, mlperf, inference, mlcommons, truncation, accuracy-log]
sealed: true
packages: [mlc_mlperf]
inputs:
  submission_dir:
    type: output
    aliases: [input]
    env: MLC_MLPERF_INFERENCE_SUBMISSION_DIR
    description: The folder that holds `closed` or `open` (default is the generator's)
  submitter:
    type: str
    env: MLC_MLPERF_SUBMITTER
    description: Truncate only this submitter's logs
  backup_dir:
    type: output
    description: Where the whole logs go (default is the submission's name followed by _logs)
variations:
  wg-inference: {}
new_env_keys: [MLC_MLPERF_TRUNCATED_LOGS, MLC_MLPERF_ACCURACY_LOG_BACKUP_DIR]
