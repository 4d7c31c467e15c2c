"""What scripts and commands written for mlcflow and CM expect."""
