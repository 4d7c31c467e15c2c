alias: run-mlperf-inference-submission-checker
uid: "2c2a66ef037701d5"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Check an MLPerf Inference submission tree and write its summaries
tags: [run, mlperf, inference, submission, checker, mlc, mlcommons, mlperf-inference, submission-checker]
sealed: true
preferred: true
packages: [mlc_mlperf]
inputs:
  submission_dir:
    type: output
    aliases: [input]
    env: MLC_MLPERF_INFERENCE_SUBMISSION_DIR
    description: The folder that holds `closed` or `open` (default is the generator's)
  version:
    type: str
    env: MLC_MLPERF_SUBMISSION_CHECKER_VERSION
    aliases: [src_version]
    description: The round, such as v5.0 (default is the round whose seeds the logs have, else the newest)
  submitter:
    type: str
    env: MLC_MLPERF_SUBMITTER
    description: Check only this submitter's folders
  skip_compliance:
    type: bool
    env: MLC_MLPERF_SKIP_COMPLIANCE
    description: Do not require compliance tests
  skip_power_check:
    type: bool
    env: MLC_MLPERF_SKIP_POWER_CHECK
    description: Take the power figures without checking the power session's records
  skip_calibration_check:
    type: bool
    env: MLC_MLPERF_SKIP_CALIBRATION_CHECK
    description: Do not require calibration.md
  extra_checker_args:
    type: str
    env: MLC_MLPERF_SUBMISSION_CHECKER_EXTRA_ARGS
    aliases: [extra_args]
    description: Options of MLCommons' checker, such as --skip-extra-accuracy-files-check; both checkers obey them
  short_run:
    type: bool
    env: MLC_MLPERF_SHORT_RUN
    description: In the open division, report a run that is too short as a warning, for a rehearsal
  official_checker:
    type: str
    description: Also run MLCommons' checker, from this checkout of mlcommons/inference, or `fetch` for the round's revision
  mirror:
    type: str
    description: With `--official_checker=fetch`, fetch `https://HOST/PATH` from `MIRROR/HOST/PATH` instead
  output_dir:
    type: output
    aliases: [summary_dir]
    description: Where the summaries and the archive go (default is the current folder)
  tar:
    type: bool
    env: MLC_TAR_SUBMISSION_DIR
    description: Pack a submission that passes into a .tar.gz
  submission_tar_file:
    type: str
    env: MLC_TAR_OUTFILE
    description: The archive's name (default is submission.tar.gz)
  submitter_id:
    type: str
    env: MLC_MLPERF_SUBMITTER_ID
    secret: true
    description: Refused, since mlcrun never uploads a submission
variations:
  wg-inference: {}
  short-run:
    env: {MLC_MLPERF_SHORT_RUN: "yes"}
new_env_keys: [MLC_MLPERF_INFERENCE_SUBMISSION_DIR, MLC_MLPERF_SUBMISSION_FILE, MLC_MLPERF_SUBMISSION_RESULTS, MLC_MLPERF_SUBMISSION_SUMMARY]
