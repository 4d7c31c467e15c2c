alias: mlperf-implementation-nvidia
uid: "4dcd2b019d02c091"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on NVIDIA's own submission code
tags: [mlperf-implementation, nvidia]
sealed: true
offers:
  nvidia: {aliases: [nvidia-original], yields_to_repo: true}
inputs:
  model: {choices: [resnet50, bert-99, bert-99.9, gptj-99, gptj-99.9]}
  framework: {choices: [tensorrt]}
  device: {choices: [cuda]}
  gpu_copy_streams: {type: int, min: 1, description: CUDA streams that copy data}
  gpu_inference_streams: {type: int, min: 1, description: CUDA streams that run the engine}
  workspace_size: {type: int, min: 1, description: Bytes for TensorRT's workspace}
  deque_timeout_usec: {type: int, min: 0, description: How long a batch waits to fill}
  num_sort_segments: {type: int, min: 1, description: How many segments the samples are sorted in}
  use_graphs: {type: bool, description: Use CUDA graphs}
  use_deque_limit: {type: bool, description: Limit how many samples are taken from the queue}
  use_cuda_thread_per_device: {type: bool, description: Give each GPU a thread}
  run_infer_on_copy_streams: {type: bool, description: Run the engine on the copy streams}
  start_from_device: {type: bool, description: Inputs start in GPU memory}
  nvidia_system_name: {description: This system's name in NVIDIA's configurations}
  extra_run_options: {description: Further options for RUN_ARGS}
  scratch_path: {type: output, description: The folder for models and data (MLPERF_SCRATCH_PATH)}
facts:
  runner: nvidia
  folder_name: nvidia_original
  official_files: true
  takes: [batch_size, checkpoint, dataset]
  benchmarks:
    # Each round is the newest whose own code has the model.
    resnet50: {round: v6.0, precision: int8}
    bert: {round: v6.0, precision: int8}
    gptj: {round: v5.0, precision: fp8}
