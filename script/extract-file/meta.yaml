alias: extract-file
uid: "562ac1023e5f3e94"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Extract a tar, zip, gzip, bzip2 or xz file
tags: [extract, file, extract-file]
sealed: true
cache: true
portable: true
parallel_safe: true
inputs:
  input:
    type: path
    env: MLC_EXTRACT_FILEPATH
    description: The archive, which is always kept
  extract_path:
    type: output
    env: MLC_EXTRACT_PATH
    aliases: [to, outdirname]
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
variations:
  path.#:
    env: {MLC_EXTRACT_FILEPATH: "#"}
  keep: {}
new_env_keys:
  - MLC_EXTRACT_EXTRACTED_PATH
  - MLC_EXTRACT_EXTRACTED_SUBDIR_PATH
  - MLC_GET_DEPENDENT_CACHED_PATH
  - <<<MLC_EXTRACT_FINAL_ENV_NAME>>>
