alias: compare-mlperf
uid: "96befb75b776e04e"
automation_alias: script
automation_uid: 5b4e0237da074764
name: List MLPerf Inference results, compare them with a baseline, or rank them among published ones
tags: [compare, mlperf, compare-mlperf]
sealed: true
packages: [mlc_mlperf, mlc_report]
inputs:
  results:
    type: list
    description: Results folders, submission trees or LoadGen logs, separated by commas (default is this home's results)
  baseline: {type: path, description: "The results folder, submission tree or LoadGen log to compare them with"}
  fail_below:
    type: float
    min: 0
    description: >-
      Exit with 1 if a ratio is below this, such as 0.97, or if nothing could be paired. A result
      also fails if it is unreadable, or INVALID or under the accuracy target when its baseline is
      not, or if only one of the two is a trial
  html: {type: output, description: "Also write this page, with a CSV and a JSON file beside it"}
  model:
    aliases: [benchmark]
    description: Only this benchmark; logs that name no benchmark are taken to be of this one
  scenario:
    choices: [Offline, Server, Interactive, SingleStream, MultiStream]
    description: Only this scenario

  published:
    description: Rank a round's results, such as v5.1, or those of a summary_results.json or summary.csv
  accelerator: {description: Only published systems whose accelerator's name has these words}
  accelerators:
    type: int
    min: 0
    aliases: [accelerator_count, count, num_gpus]
    description: Only published systems with this many accelerators on all their nodes
  division:
    choices: [closed, open, network]
    description: Only published results of this division
  category:
    choices: [datacenter, edge]
    description: Only published results of this category
  per_accelerator: {type: bool, description: Rank by throughput divided by the number of accelerators}
  top:
    type: int
    min: 1
    description: How many published results to print (default 20); the page and its files have all
  mirror: {description: "Fetch a round's `https://HOST/PATH` from `MIRROR/HOST/PATH` instead"}
