alias: mlperf-benchmark-others
uid: "ec7382edc1294466"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmarks that run only with a harness of your own
tags: [mlperf-benchmark, mlperf-benchmark-others]
sealed: true
# With `fallback`, any other script that offers one of these names takes precedence.
offers:
  3d-unet-99:
    <<: &name {fallback: true, yields_to_repo: true}
    facts: {family: 3d-unet}
  3d-unet-99.9: {<<: *name, facts: {family: 3d-unet}}
  dlrm-v2-99: {<<: *name, facts: {family: dlrm-v2}}
  dlrm-v2-99.9: {<<: *name, facts: {family: dlrm-v2}}
  dlrm-v3: *name
  e2e-rag-db: *name
  e2e-rag-qna: *name
  mixtral-8x7b: *name
  pointpainting: *name
  qwen3.6-27b: *name
  rgat: *name
  sdxl:
    <<: *name
    aliases: [stable-diffusion-xl]
    facts: {checker_name: stable-diffusion-xl, loadgen_name: stable-diffusion-xl}
  wan-2.2-t2v-a14b: *name
