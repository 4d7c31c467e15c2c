alias: download-file
uid: "e2c5fda1b9203554"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Download a file, with resumption, retries, mirrors and a checksum
tags: [download, file, download-file]
sealed: true
cache: true
portable: true
parallel_safe: true
inputs:
  url:
    type: str
    env: MLC_DOWNLOAD_URL
    description: An https, http or file URL; one that ends in `.uri` is an MLCommons storage index
  mirrors:
    type: list
    env: MLC_DOWNLOAD_URL1
    description: Other URLs of the same file, tried in order
  checksum:
    type: str
    env: MLC_DOWNLOAD_CHECKSUM
    aliases: [md5sum, sha256]
    description: The file's MD5, SHA-1, SHA-256 or SHA-512 sum, bare or as `sha256:HEX`
  size:
    type: str
    env: MLC_DOWNLOAD_SIZE
    description: Roughly how large it is, such as `2 GB`, for the plan and the disk check
  output_file:
    type: str
    env: MLC_DOWNLOAD_FILENAME
    description: The name to give the file; by default the last part of the URL
  download_path:
    type: output
    env: MLC_DOWNLOAD_PATH
    aliases: [store, outdirname]
    description: The folder to put the file in, instead of the cache
  local_path:
    type: path
    env: MLC_DOWNLOAD_LOCAL_FILE_PATH
    aliases: [from]
    description: A copy that you already have; it is checked and nothing is downloaded
  final_env_name:
    type: str
    env: MLC_DOWNLOAD_FINAL_ENV_NAME
    description: Also export the downloaded file's path under this key
variations:
  url.#:
    env: {MLC_DOWNLOAD_URL: "#"}
  # Community scripts name a download tool. One downloader does the work of all of these.
  mlcutil: {group: download-tool}
  cmutil: {alias: mlcutil}
  wget: {group: download-tool}
  curl: {group: download-tool}
  r2-downloader: {group: download-tool}
no_effect_inputs: [verify, verify_ssl]
no_effect_env: [MLC_VERIFY_SSL, MLC_DOWNLOAD_TOOL, MLC_DOWNLOAD_EXTRA_OPTIONS]
new_env_keys:
  - MLC_DOWNLOAD_DOWNLOADED_*
  - MLC_GET_DEPENDENT_CACHED_PATH
  - <<<MLC_DOWNLOAD_FINAL_ENV_NAME>>>
