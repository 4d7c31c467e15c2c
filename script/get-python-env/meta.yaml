alias: get-python-env
uid: "f374bb7df5344faf"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Make a Python environment from pinned sets of packages, or check one of the user's own
tags: [get, python-env, get-python-env]
sealed: true
cache: true
parallel_safe: true
inputs:
  sets:
    type: list
    choices: [pytorch, onnxruntime, openvino, tf, export, text, image, datasets]
    description: Which pinned sets to install; NumPy is always there
  packages:
    type: list
    description: Further requirements, such as `scipy==1.15.3`; they win over the pins
  device:
    type: str
    default: cpu
    choices: [cpu, cuda, cuda12, rocm, xpu]
    description: Which builds of the frameworks to take; `choose,framework-build` says which fit the cards
  python:
    type: str
    env: MLC_USER_PYTHON
    description: Use this interpreter's environment as it is, and install nothing
deps:
  - tags: get,python3
    names: [python, python3]
    version_min: "3.10"
    version_max: "3.13"
    skip_if_env: {MLC_USER_PYTHON: ["on"]}
  - tags: get,python3
    names: [user-python]
    path: <<<MLC_USER_PYTHON>>>
    version_min: "3.10"
    enable_if_env: {MLC_USER_PYTHON: ["on"]}
new_env_keys: [MLC_PYTHON_*]
