alias: mlperf-benchmark-others
uid: "ec7382edc1294466"
automation_alias: script
automation_uid: 5b4e0237da074764
name: An MLPerf benchmark that has no task here, for an implementation of your own to run
tags: [mlperf-benchmark, mlperf-benchmark-others]
sealed: true
# A name gives way to a built-in benchmark's own folder, so adding one needs no edit here.
offers:
  deepseek-r1: &name {fallback: true, yields_to_repo: true}
  3d-unet-99: {<<: *name, facts: {family: 3d-unet}}
  3d-unet-99.9: {<<: *name, facts: {family: 3d-unet}}
  dlrm-v2-99: {<<: *name, facts: {family: dlrm-v2}}
  dlrm-v2-99.9: {<<: *name, facts: {family: dlrm-v2}}
  dlrm-v3: *name
  e2e-rag-db: *name
  e2e-rag-qna: *name
  gpt-oss-120b: *name
  llama2-70b-99: {<<: *name, facts: {family: llama2-70b}}
  llama2-70b-99.9: {<<: *name, facts: {family: llama2-70b}}
  llama2-70b-interactive-99: {<<: *name, facts: {family: llama2-70b-interactive}}
  llama2-70b-interactive-99.9: {<<: *name, facts: {family: llama2-70b-interactive}}
  llama3_1-405b: {<<: *name, aliases: [llama3.1-405b], facts: {checker_name: llama3.1-405b}}
  mixtral-8x7b: *name
  pointpainting: *name
  qwen3-vl-235b-a22b: *name
  qwen3.6-27b: *name
  retinanet: *name
  rgat: *name
  sdxl:
    <<: *name
    aliases: [stable-diffusion-xl]
    facts: {checker_name: stable-diffusion-xl, loadgen_name: stable-diffusion-xl}
  wan-2.2-t2v-a14b: *name
  whisper: *name
  yolo-95: {<<: *name, facts: {family: yolo}}
  yolo-99: {<<: *name, facts: {family: yolo}}
