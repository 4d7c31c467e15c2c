# Known failures. docs/reference/troubleshooting.md describes the keys and how to add rules of your own.
# Of two rules that match one line, the earlier wins, so narrow rules precede broad ones.
format: 1
milestones:
  progress:
    - Successfully installed
    - Successfully built
    - Requirement already satisfied
    - ' saved ['  # wget
    - 'Resolving deltas: 100%'
    - 'Detected version:'
    - '* mlcr '  # mlcflow and CM start another script
    - '* mlc run script'
    - '* cm run script'
    - Running loadgen
    - starting TestScenario
  finished:
    - No errors encountered during test
    - Engine generation completed
    - Finished building engines
    - Application startup complete
  success: ['Result is : VALID', '"result_validity", "value": "VALID"', 'submission looks OK']
rules:
  # GPUs
  - id: gpu-memory
    match:
      - CUDA out of memory
      - cudaErrorMemoryAllocation
      - HIP out of memory
      - CUDA_ERROR_OUT_OF_MEMORY
      - 'CUDA error: out of memory'
      - [Cuda Runtime, out of memory]
      - [Cuda Error in, (out of memory)]
      - [Error Code, OutOfMemory]
      - [OOM when allocating, 'device:GPU']
    cause: the GPU ran out of memory
    hint: >-
      halve --batch_size or stop other processes on the card; if the weights alone do not fit,
      use a lower precision or more GPUs
    look: gpu_memory
  - id: kv-cache
    match: [No available memory for the cache blocks]
    cause: the weights leave no GPU memory for the KV cache
    hint: shorten the maximum sequence length, or raise tensor parallelism
    look: gpu_memory
  - id: cublas-start
    match: [CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED, CUDNN_STATUS_NOT_INITIALIZED]
    cause: cuBLAS or cuDNN could not start, usually because the GPU has no memory left
    hint: >-
      check free GPU memory with `nvidia-smi` and lower --batch_size; if there is plenty, look for
      mixed CUDA library versions on LD_LIBRARY_PATH
    look: cuda_libraries
  - id: old-driver
    match: [driver version is insufficient, unsupported toolchain, driver on your system is too old]
    survivable: true
    cause: the NVIDIA driver is older than the CUDA that this build needs
    hint: choose a wheel or image built for an older CUDA, or update the driver
    look: gpu_versions
  - id: driver-half-upgraded
    match: [Driver/library version mismatch]
    survivable: true
    cause: the loaded NVIDIA kernel module differs from the driver's libraries
    hint: reboot, or ask the administrator to reload the module
  - id: cpu-fallback
    match: [Failed to create CUDAExecutionProvider]
    even_as_warning: true
    survivable: true
    cause: ONNX Runtime could not use CUDA and fell back to the CPU, so this is no GPU result
    hint: install onnxruntime-gpu with the CUDA and cuDNN it needs, or run with --device=cpu
  - id: no-gpu
    match:
      - [libcuda.so.1, cannot open shared object file]
      - [libcuda.so.1, not found]
      - [libcuda.so.1, No such file]
      - no CUDA-capable device
      - Found no NVIDIA driver
      - No CUDA GPUs are available
      - couldn't communicate with the NVIDIA driver
    unless: [failed call to cuInit]  # TensorFlow goes on with the CPU
    survivable: true
    cause: no GPU is visible (no driver, not passed into the container, or hidden)
    hint: run `nvidia-smi` in the same environment, and check CUDA_VISIBLE_DEVICES
    look: gpu_visibility
  - id: gpu-architecture
    match: [no kernel image is available, Unsupported gpu architecture, 'Unsupported SM:', Unsupported SM version]
    cause: this build has no code for the GPU's compute capability
    hint: use a build that lists the card's compute capability; newer cards need a newer CUDA
    look: gpu_versions
  - id: cuda-library
    match:
      - [libcudnn, cannot open shared object file]
      - [libnvinfer, cannot open shared object file]
      - [libcublas, cannot open shared object file]
      - [libcudart, cannot open shared object file]
    cause: a CUDA library is missing, or installed in another major version
    hint: install the version that the line names, or run in a container with --docker
    look: cuda_libraries
  - id: stale-engine
    match: [engine plan file is not compatible, incompatible device]
    cause: the TensorRT engine was built for another GPU or another TensorRT
    hint: rebuild only the engine; `mlc rm cache --tags=nvidia,engines` makes the next run do so
  - id: unknown-system
    match: [did not match any known systems]
    survivable: true
    cause: NVIDIA's harness has no entry for this machine
    hint: >-
      register a custom system and its configs (`python3 -m scripts.custom_systems.add_custom_system`
      in closed/NVIDIA), or set SYSTEM_NAME from v5.1 on
  - id: nccl
    match: [NCCL error]
    cause: the GPUs could not talk to each other (too little shared memory, or no peer access)
    hint: raise shared memory (--docker_shm_size=32gb), and rerun with NCCL_DEBUG=INFO
  - id: gpu-fault
    match: [uncorrectable ECC, fallen off the bus]
    cause: the GPU has a hardware fault or overheated
    hint: stop using the card, and have the administrator read the Xid lines in the kernel's log

  # The host
  - id: compiler-killed
    match: [Killed signal terminated program]
    cause: the compiler was killed, as too many build jobs ran for this machine's memory
    hint: lower the number of build jobs, for instance with MAKEFLAGS=-j2 or MAX_JOBS=2
    look: host_memory
  - id: host-memory
    match: [std::bad_alloc, Cannot allocate memory, can't allocate memory, MemoryError]
    unless: [OutOfMemoryError, static TLS block]
    cause: the host ran out of memory (RAM)
    hint: lower --batch_size, the number of workers or the samples held in memory
    look: host_memory
  - id: oom-kill
    match: [oom-kill, oom_kill event, 'Out of memory: Killed process']
    unless: [oom-kill-disable]
    cause: the kernel killed the process (SIGKILL) for passing its memory limit
    hint: give the job or container more memory, or lower the workers or samples held in memory
    look: host_memory
  - id: time-limit
    match: [DUE TO TIME LIMIT]
    cause: the job reached its time limit
    hint: raise the limit and run the same command again; finished steps are kept
  - id: disk-full
    match: [No space left on device, Disk quota exceeded]
    cause: a disk is full, or out of inodes or quota
    hint: free space with `mlc prune cache`, or point MLC_REPOS and TMPDIR at a larger disk
    look: disk
  - id: limits
    match: [Too many open files, [max locked memory, cannot], [max locked memory, too low]]
    survivable: true
    cause: a resource limit (ulimit) is too low
    hint: raise `nofile` (ulimit -n) or `memlock` (ulimit -l) for the shell, container or job
    look: limits
  - id: missing-tool
    match: [command not found]
    status: [127]
    survivable: true
    cause: a program is not installed, or not on PATH
    hint: install the package that provides the program, or add its folder to PATH
  - id: no-root
    match: [a password is required, not in the sudoers]
    survivable: true
    cause: a step wants to install system packages and has no root rights
    hint: ask an administrator for the packages in the log, or run with --docker or Apptainer
  - id: old-system-library
    match: [[GLIBC_, not found], [GLIBCXX_, not found]]
    survivable: true
    cause: a binary was built on a newer distribution than this one
    hint: run in a container with --docker, or build the binary here

  # Downloads
  - id: wrong-bytes
    match: [[did NOT match, checksum], checksum mismatch]
    even_as_warning: true
    survivable: true
    cause: a download has the wrong checksum (a cut transfer, or the file changed at its source)
    hint: run again to fetch it once more; if it still differs, use a mirror or a local copy
  - id: web-page
    match: [<!DOCTYPE html, not in gzip format, "invalid load key, '<'"]
    survivable: true
    cause: the server sent a web page (login, quota or proxy) in place of the file
    hint: open the URL in a browser, save the file, and pass its local path
  - id: lfs-pointer
    match: [git-lfs.github.com/spec, "invalid load key, 'v'"]
    survivable: true
    cause: the file is a Git LFS pointer, as its repository was cloned without Git LFS
    hint: install git-lfs, then run `git lfs pull` in the clone
  - id: gated-refused
    match: [403 Client Error, not in the authorized list]
    survivable: true
    cause: access was refused, as the licence is not accepted or the token's scope is too narrow
    hint: accept the licence on the model's page and check the token; retrying will not help
  - id: gated-anonymous
    match: [401 Client Error, GatedRepoError]
    survivable: true
    cause: the download needs a token, and there is none or it has expired
    hint: set HF_TOKEN to a token that may read the model
  - id: throttled
    match: [429 Too Many Requests, 429 Client Error]
    survivable: true
    cause: the server is limiting the rate of requests
    hint: wait a few minutes and run again; the download resumes
  - id: dead-link
    match: [404 Not Found, 404 Client Error, 'ERROR 404: Not Found']
    unless: ['HTTP/1.1" 404']  # a server's own log
    survivable: true
    cause: the file is no longer at that URL
    hint: use a mirror, or pass the path of a local copy
  - id: tls
    match: [CERTIFICATE_VERIFY_FAILED]
    even_as_warning: true
    survivable: true
    cause: the server's certificate is not trusted (an intercepting proxy, or a wrong clock)
    hint: >-
      point REQUESTS_CA_BUNDLE and SSL_CERT_FILE at your site's CA bundle and check the clock;
      keep verification on
  - id: network
    match:
      - Could not resolve host
      - early EOF
      - RPC failed
      - Temporary failure in name resolution
      - Name or service not known
    # pip reports an unreachable index as warnings, then as a package that does not exist.
    even_as_warning: true
    survivable: true
    cause: the network is unreachable, or a long transfer was cut
    hint: >-
      check the connection and HTTPS_PROXY, inside the container too; then run again, or clone
      with --depth 1
  - id: partial-dataset
    match: [reduced image list]
    even_as_warning: true
    survivable: true
    cause: the data set is incomplete, probably after an interrupted extraction
    hint: compare its file count with the expected one, and redo that step alone with --renew

  # Containers
  - id: docker-socket
    match: [[permission denied, docker.sock]]
    survivable: true
    cause: this user may not use Docker's socket
    hint: >-
      join the `docker` group and log in again (membership equals root), or use rootless Podman
      or Apptainer
  - id: docker-down
    match: [Cannot connect to the Docker daemon]
    survivable: true
    cause: the Docker daemon is not running, or DOCKER_HOST is wrong
    hint: start it (`sudo systemctl start docker`), and check `docker context show`
  - id: nvidia-runtime
    match: [could not select device driver, 'invalid runtime name: nvidia']
    survivable: true
    cause: Docker has no NVIDIA runtime
    hint: >-
      install the NVIDIA Container Toolkit, run `sudo nvidia-ctk runtime configure`, and restart Docker
  - id: wrong-image
    match: [exec format error, no matching manifest, manifest unknown]
    survivable: true
    cause: the image or program is for another CPU architecture, or the image has no such tag
    hint: compare the tag with `uname -m`, and choose another with --docker_base_image
    look: cpu
  - id: no-terminal
    match: [input device is not a TTY]
    survivable: true
    cause: an interactive container was started without a terminal
    hint: run without `-t` (leave out --docker_it)
  - id: permission
    match: [Permission denied]
    unless: [(publickey]
    survivable: true
    cause: a path is not accessible to this user; on a mount, the user id or SELinux label differs
    hint: check the path's owner; in a container, run as the host user and check the label

  # Python
  - id: pep-668
    match: [externally-managed-environment]
    survivable: true
    cause: pip was aimed at the system's Python, which the distribution protects
    hint: make and activate a virtual environment (`python3 -m venv`), and run again
  - id: no-venv
    match: [ensurepip is not available]
    survivable: true
    cause: this Python cannot make virtual environments
    hint: install `python3-venv`, or use another Python
  - id: no-wheel
    match: [No matching distribution found, Failed building wheel]
    survivable: true
    cause: a package has no build for this Python or CPU, or the package index is unreachable
    hint: rule out the network, then use a Python version that the package has wheels for
  - id: pins-conflict
    match: [ResolutionImpossible, No solution found when resolving]
    survivable: true
    cause: two requirements of one environment exclude each other
    hint: the log names both; loosen one, or give each benchmark its own environment
  - id: binary-mismatch
    match: [numpy.dtype size changed, compiled using NumPy 1.x, undefined symbol]
    survivable: true
    cause: an extension was built against another NumPy or torch than the one installed
    hint: restore the pinned versions, by rebuilding the environment with --renew
  - id: missing-loadgen
    match: [[No module named, mlperf_loadgen]]
    survivable: true
    cause: the Python that ran the step has no module `mlperf_loadgen`
    hint: install `mlcommons-loadgen` into that Python
  - id: missing-module
    match: [ModuleNotFoundError]
    survivable: true
    cause: a module is missing from the Python that ran the step
    hint: check which interpreter ran, and install the module's package into it

  # LoadGen and submissions
  - id: too-short
    match: ['Min duration satisfied : NO']
    verdict: true
    cause: the run is INVALID, as it ended before the minimum duration
    hint: >-
      Offline: set --target_qps just above the measured rate; Server: raise it; streams: set
      --target_latency to the measured latency
  - id: too-few-queries
    match: ['Min queries satisfied : NO']
    verdict: true
    cause: the run is INVALID, as a cap on duration or count ended it with too few queries
    hint: remove the cap (max_duration or max_query_count)
  - id: too-slow
    match: ['Performance constraints satisfied : NO', [TTFT constrain, not met], [TPOT constrain, not met]]
    verdict: true
    cause: the run is INVALID, as the target QPS is more than the latency bound allows
    hint: lower --server_target_qps, or leave it out to search for the highest valid QPS
  - id: early-stopping
    match: ['Early stopping satisfied: NO']
    verdict: true
    cause: the run is INVALID, as it has too few queries for the percentile, or too many late ones
    hint: run the extra queries that the summary asks for, or lower the target QPS
  - id: audit-config
    match: [Found Audit Config file]
    even_as_warning: true
    survivable: true
    cause: an `audit.config` in the working folder changed the test
    hint: remove it and run again, unless this is a compliance run
  - id: modified-loadgen
    match: [built with uncommitted changes]
    even_as_warning: true
    verdict: true
    cause: LoadGen was built from an edited tree
    hint: rebuild it from the round's clean revision
  - id: no-result
    match: [[mlperf_log_summary.txt, No such file], [mlperf_log_summary.txt, empty]]
    empty_file: mlperf_log_summary.txt
    survivable: true
    cause: LoadGen wrote no summary, so the harness crashed or hung
    hint: read the last lines of console.out in the same folder
  - id: test-run-submitted
    match: [Test duration less than 600s]
    verdict: true
    cause: a short test run was submitted, which LoadGen may call VALID but the rules do not
    hint: run again with --execution_mode=valid
  - id: accuracy-rejected
    match: [accuracy not valid]
    verdict: true
    cause: the accuracy is below its target, or came from partial data or the wrong output type
    hint: compare the score in accuracy.txt with its threshold, and check the sample count and dtype
  - id: accuracy-log-whole
    match: [is not truncated]
    verdict: true
    cause: the accuracy log was not shortened for submission
    hint: build the tree with `mlcr generate,inference,submission`, which truncates a copy
  - id: incomplete-submission
    match: [no compliance dir, NoResults]
    unless: [NoResults=0]
    verdict: true
    cause: a required scenario or compliance test is absent, or was rejected
    hint: run what is missing with `_all-scenarios` and --compliance=yes, or use `_submission`
  - id: invalid-run
    match: ['Result is : INVALID']
    vague: true
    verdict: true
    cause: LoadGen judged the run INVALID
    hint: read the recommendations in mlperf_log_summary.txt

  # Signals
  - id: sigkill
    match: [Killed]
    pattern: '(^|[\d\]]:?\s+)killed(\s*$|\s{2})'
    status: [SIGKILL]
    cause: the process was killed (SIGKILL), most often for lack of memory, else by a scheduler or a person
    hint: >-
      lower the workers or samples held in memory, or raise the memory limit; with LoadGen, a far
      too low --target_latency also inflates memory
    look: host_memory
  - &abort
    id: sigabrt
    match: [Aborted]
    pattern: '(^|[\d\]]:?\s+|error: )aborted(\s*$|\s{2}|\s+\(core)'
    status: [SIGABRT]
    cause: the process aborted (SIGABRT) on an uncaught C++ exception or a failed assertion
    hint: read the log's lines just above the abort, which name the exception
  # The exception's own text comes on the next line, and may say more.
  - {<<: *abort, match: [terminate called after], pattern: terminate, vague: true}
  - id: sigsegv
    match: [Segmentation fault]
    status: [SIGSEGV]
    cause: the process crashed (SIGSEGV), from mismatched native libraries or a bug in it
    hint: >-
      for a Python program, rebuild its environment with --renew and rerun with
      PYTHONFAULTHANDLER=1; run a compiled one under gdb
  - id: sigill
    match: [Illegal instruction]
    status: [SIGILL]
    cause: a binary uses instructions that this CPU lacks (SIGILL), such as AVX2, AVX-512 or AMX
    hint: use a generic build, or build it on this machine
    look: cpu
  - id: sigbus
    match: [Bus error]
    unless: [PCIe, dbus, d-bus]
    status: [SIGBUS]
    cause: shared memory is full, or a mapped file was cut short (SIGBUS)
    hint: raise shared memory (--shm-size, or --docker_shm_size), and verify the file
    look: disk
  - id: sigterm
    status: [SIGTERM]
    cause: the process was stopped from outside (SIGTERM), by a job limit or a person
    hint: run the same command again; finished steps are kept
  - id: sigint
    status: [SIGINT]
    cause: the process was interrupted (SIGINT)
    hint: run the same command again; finished steps are kept
