"""Pure functions: tags, variations, conditions, versions and inputs."""
