alias: download-and-extract
uid: "a5741735cc5c3dbe"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Download a file and, with `_extract`, unpack it
tags: [download-and-extract, dae, file]
sealed: true
cache: true
portable: true
parallel_safe: true
inputs:
  url:
    type: str
    env: MLC_DAE_URL
    description: An https, http or file URL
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
    aliases: [store]
    description: The folder to put the file in, instead of the cache
  outdirname:
    type: output
    env: MLC_DAE_OUTDIRNAME
    description: The folder for both the file and what is extracted, unless they have their own
  local_path:
    type: path
    env: MLC_DOWNLOAD_LOCAL_FILE_PATH
    aliases: [from]
    description: A copy that you already have; it is checked and nothing is downloaded
  final_env_name:
    type: str
    env: MLC_DOWNLOAD_FINAL_ENV_NAME
    description: Also export the downloaded file's path under this key
  extract:
    type: bool
    env: MLC_DAE_EXTRACT_DOWNLOADED
    description: Unpack the download, as `_extract` does
  extract_path:
    type: output
    env: MLC_EXTRACT_PATH
    aliases: [to]
    description: The folder to extract into, instead of the cache
  extra_folder:
    type: str
    env: MLC_EXTRACT_TO_FOLDER
    description: A subfolder to make there and extract into
  extracted_file:
    type: str
    env: MLC_EXTRACT_EXTRACTED_FILENAME
    description: The file or folder in the archive whose path is exported
  extracted_checksum:
    type: str
    env: MLC_EXTRACT_EXTRACTED_CHECKSUM
    description: The checksum of that file
  use_subdir:
    type: bool
    env: MLC_EXTRACT_USE_SUBDIR_PATH
    description: Export the archive's only top folder instead of the folder that holds it
  extract_env_name:
    type: str
    env: MLC_EXTRACT_FINAL_ENV_NAME
    description: Also export the extracted path under this key
  env_name:
    type: str
    env: MLC_DAE_FINAL_ENV_NAME
    description: Also export the extracted path, or else the downloaded one, under this key
deps:
  - tags: download,file
    names: [download-script]
    url: <<<MLC_DAE_URL>>>
    mirrors: <<<MLC_DOWNLOAD_URL1>>>
    checksum: <<<MLC_DOWNLOAD_CHECKSUM>>>
    size: <<<MLC_DOWNLOAD_SIZE>>>
    output_file: <<<MLC_DOWNLOAD_FILENAME>>>
    outdirname: <<<MLC_DAE_OUTDIRNAME>>>  # Of two spellings of an input, the later wins.
    download_path: <<<MLC_DOWNLOAD_PATH>>>
    local_path: <<<MLC_DOWNLOAD_LOCAL_FILE_PATH>>>
  - tags: extract,file
    names: [extract-script]
    input: <<<MLC_DOWNLOAD_DOWNLOADED_PATH>>>
    outdirname: <<<MLC_DAE_OUTDIRNAME>>>
    extract_path: <<<MLC_EXTRACT_PATH>>>
    extra_folder: <<<MLC_EXTRACT_TO_FOLDER>>>
    extracted_file: <<<MLC_EXTRACT_EXTRACTED_FILENAME>>>
    extracted_checksum: <<<MLC_EXTRACT_EXTRACTED_CHECKSUM>>>
    use_subdir: <<<MLC_EXTRACT_USE_SUBDIR_PATH>>>
    enable_if_env: {MLC_DAE_EXTRACT_DOWNLOADED: ["yes"]}
variations:
  url.#:
    env: {MLC_DAE_URL: "#"}
  extract:
    env: {MLC_DAE_EXTRACT_DOWNLOADED: "yes"}
  keep: {}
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
  - MLC_EXTRACT_EXTRACTED_PATH
  - MLC_EXTRACT_EXTRACTED_SUBDIR_PATH
  - MLC_GET_DEPENDENT_CACHED_PATH
  - <<<MLC_DOWNLOAD_FINAL_ENV_NAME>>>
  - <<<MLC_EXTRACT_FINAL_ENV_NAME>>>
  - <<<MLC_DAE_FINAL_ENV_NAME>>>
