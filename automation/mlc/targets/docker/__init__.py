"""Running a request in a container, on Docker or Podman."""
