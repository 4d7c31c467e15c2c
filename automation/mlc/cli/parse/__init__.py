"""From typed words to a command and its flags, with hints for mistakes."""
