"""Open scripts: those in mlcflow's format, which see all of env."""
