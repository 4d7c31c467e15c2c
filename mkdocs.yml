# The manual as a site, which tools/build-docs builds with Zensical.
site_name: mlcrun
site_description: Run MLC automation scripts and MLPerf Inference
site_dir: build/site
use_directory_urls: false  # so that links also work in pages opened from disk

validation:
  invalid_links: true
  invalid_link_anchors: true

# The site loads nothing from another host. Web fonts, `repo_url` and the `offline` plugin would.
theme:
  font: false
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight

plugins:
  - search

markdown_extensions:
  - git_host_markdown  # in tools/
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on a git host.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/server.md
      - guides/hardware.md
      - guides/submission.md
      - guides/compare.md
      - guides/mlcflow.md
      - guides/scripts.md
      - guides/docker-and-clusters.md
  - Concepts:
      - concepts/mlperf.md
      - concepts/plugins.md
      - concepts/harness.md
      - concepts/scripts.md
      - concepts/cache.md
      - concepts/architecture.md
  - Reference:
      - The command line:
          - reference/commands.md
          - reference/built-in-scripts.md
          - reference/output.md
          - reference/troubleshooting.md
      - MLPerf Inference:
          - reference/mlperf.md
          - reference/benchmarks.md
          - reference/servers.md
          - reference/engines.md
          - reference/gpus.md
          - reference/nvidia.md
          - reference/compare.md
          - reference/submission.md
          - reference/plugins.md
          - reference/harness.md
          - reference/llm-tools.md
      - Running scripts:
          - reference/basic-scripts.md
          - reference/docker.md
          - reference/clusters.md
          - reference/experiments.md
          - reference/reproducing.md
          - reference/home.md
          - reference/cache.md
          - reference/secrets.md
      - Writing scripts:
          - reference/meta-yaml.md
          - reference/step-api.md
          - reference/services.md
          - reference/offers.md
      - mlcflow:
          - reference/mlcflow-differences.md
          - reference/open-scripts.md
          - reference/hooks.md
  - About:
      - performance.md
      - tested.md
      - reference/upgrading.md
      - contributing.md
