alias: get-git-repo
uid: "3ae35c6e17b01b4e"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Clone a git repository at a branch, a tag or a commit
tags: [get, git, repo, repository, clone]
sealed: true
cache: true
portable: true
parallel_safe: true
community_has_more: true
inputs:
  url: {type: str, env: MLC_GIT_URL, description: The repository's URL or path}
  sha: {type: str, env: MLC_GIT_SHA, description: The commit to check out}
  tag: {type: str, env: MLC_GIT_CHECKOUT_TAG, description: The tag to check out}
  branch: {type: str, env: MLC_GIT_BRANCH, description: The branch to check out}
  checkout:
    type: str
    env: MLC_GIT_CHECKOUT
    description: A branch, tag or commit, used when none of the three above is given
  depth:
    type: str
    env: MLC_GIT_DEPTH
    description: How many commits of history to fetch, 5 by default; 0 fetches all
  folder:
    type: str
    default: repo
    env: MLC_GIT_CHECKOUT_FOLDER
    description: The name of the checkout's folder
  outdirname:
    type: output
    description: Put the checkout's folder in this folder, and export that copy
  submodules:
    type: str
    env: MLC_GIT_SUBMODULES
    description: Fetch only these submodules, separated by `;`; by default all
  patches:
    type: list
    env: MLC_GIT_PATCH_FILEPATHS
    description: Patch files to apply to the checkout
  env_key:
    type: str
    env: MLC_GIT_ENV_KEY
    description: Also export the checkout's path as MLC_GIT_REPO_<KEY>_CHECKOUT_PATH
  path_env_name:
    type: str
    env: MLC_GIT_CHECKOUT_PATH_ENV_NAME
    description: Also export the checkout's path under this key
variations:
  repo.#: {group: repo, env: {MLC_GIT_URL: "#"}}
  branch.#: {group: checkout, env: {MLC_GIT_BRANCH: "#"}}
  tag.#: {group: checkout, env: {MLC_GIT_CHECKOUT_TAG: "#"}}
  sha.#: {group: post-checkout, env: {MLC_GIT_SHA: "#"}}
  short-history: {group: git-history, env: {MLC_GIT_DEPTH: "5"}}
  full-history: {group: git-history, env: {MLC_GIT_DEPTH: "0"}}
  submodules.#: {env: {MLC_GIT_SUBMODULES: "#"}}
  no-recurse-submodules: {}
  lfs: {}
  patch: {}
  patch.#: {env: {MLC_GIT_PATCH_FILEPATHS: "#"}}
new_env_keys:
  - MLC_GIT_CHECKOUT_PATH
  - MLC_GIT_REPO_*
  - <<<MLC_GIT_CHECKOUT_PATH_ENV_NAME>>>
