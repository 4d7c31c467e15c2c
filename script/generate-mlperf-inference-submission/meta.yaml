alias: generate-mlperf-inference-submission
uid: "a50eabfacd9691f5"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Lay out results as an MLPerf Inference submission, then check it and report
tags: [generate, mlperf, inference, submission, mlcommons, mlperf-inference, inference-submission, mlperf-inference-submission]
sealed: true
preferred: true
handover_note: >-
  that script leaves out the results of the built-in ones, which are under `local/results` in the
  home, unless `--results_dir` names them
packages: [mlc_mlperf]
no_effect_env: [MLC_DETERMINE_MEMORY_CONFIGURATION]
inputs:
  results_dir:
    type: output
    env: MLC_MLPERF_INFERENCE_RESULTS_DIR
    description: A run's `--results_dir`, or the folder that holds the system folders (default is this home's results, else those of the community's scripts)
  run_style:
    type: str
    default: valid
    choices: [valid, fast, test]
    aliases: [execution_mode]
    env: MLC_MLPERF_RUN_STYLE
    description: Which execution mode's results to take
  systems:
    type: list
    description: Take only these system folders of the results
  submission_dir:
    type: output
    env: MLC_MLPERF_INFERENCE_SUBMISSION_DIR
    description: The tree to write (default is `submission` in the home's folder for the round; if that holds real results, a rehearsal goes to `rehearsal_submission`)
  submission_base_dir:
    type: output
    env: MLC_MLPERF_INFERENCE_SUBMISSION_BASE_DIR
    description: Write the tree to `mlperf_submission` in this folder
  clean:
    type: bool
    env: MLC_MLPERF_CLEAN_SUBMISSION_DIR
    description: Also remove the other systems that were generated in the tree; refused if the tree has files that you added or edited
  version:
    type: str
    env: MLC_MLPERF_SUBMISSION_CHECKER_VERSION
    aliases: [src_version]
    description: The round, such as v5.0 (default is the round whose seeds the logs have, else the newest)
  submitter:
    type: str
    env: MLC_MLPERF_SUBMITTER
    description: The organisation's name, without spaces (default is the system description's)
  division:
    type: str
    choices: [closed, open, network, open-closed]
    value_aliases: {closed-open: open-closed}
    env: MLC_MLPERF_SUBMISSION_DIVISION
    description: The division (default is the system description's, else open)
  category:
    type: str
    choices: [edge, datacenter, "datacenter,edge", "edge,datacenter"]
    value_aliases: {datacenter-edge: "datacenter,edge", edge-datacenter: "edge,datacenter"}
    env: MLC_MLPERF_SUBMISSION_CATEGORY
    description: The type of system (default is the system description's, else edge)
  status:
    type: str
    choices: [available, preview, rdi]
    env: MLC_MLPERF_SUBMISSION_SYSTEM_STATUS
    description: The system's availability (default is the system description's, else available)
  hw_name:
    type: str
    env: MLC_HW_NAME
    description: A new name for the machine, in its description and at the start of its folder's name
  system_description:
    type: path
    description: A JSON file with fields of the system's description, which override those in the results
  hw_notes_extra:
    type: str
    env: MLC_MLPERF_SUT_HW_NOTES_EXTRA
    description: Text to add to the hardware notes
  sw_notes_extra:
    type: str
    env: MLC_MLPERF_SUT_SW_NOTES_EXTRA
    description: Text to add to the software notes
  analyzer_settings_file:
    type: path
    env: MLC_MLPERF_POWER_ANALYZER_SETTINGS_FILE_PATH
    description: The analyzer_table document for power results
  power_settings_file:
    type: path
    env: MLC_MLPERF_POWER_SETTINGS_FILE_PATH
    description: The power_settings document for power results
  skip_truncation:
    type: bool
    env: MLC_SKIP_TRUNCATE_ACCURACY
    description: Leave the accuracy logs whole
  preprocess_submission:
    type: bool
    aliases: [preprocess]
    env: MLC_RUN_MLPERF_SUBMISSION_PREPROCESSOR
    description: Infer missing scenarios and drop invalid results, listing each change
  both_tiers:
    type: bool
    description: Also enter each run under its benchmark's other accuracy tier, if it qualifies
  noinfer_scenario_results:
    type: bool
    env: MLC_MLPERF_NOINFER_SCENARIO_RESULTS
    description: When preprocessing, infer no scenario from another
  noinfer_low_accuracy_results:
    type: bool
    env: MLC_MLPERF_NOINFER_LOW_ACCURACY_RESULTS
    description: When preprocessing, do not copy a -99.9 model to a missing -99
  run_checker:
    type: bool
    default: true
    env: MLC_RUN_SUBMISSION_CHECKER
    description: Check the tree and write the summaries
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
new_env_keys: [MLC_MLPERF_INFERENCE_SUBMISSION_DIR, MLC_MLPERF_SUBMISSION_FILE, MLC_MLPERF_SUBMISSION_RESULTS, MLC_MLPERF_SUBMISSION_SUMMARY]
