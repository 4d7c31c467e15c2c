# Runs one step of the build with the user's pip, proxy and certificate settings.
#
# Those can hold passwords, and an ARG or ENV would stay in the image's history. Docker keeps only
# its predefined proxy arguments out of the history and the cache key, so they all arrive in one
# of those, as shell assignments.
settings=${FTP_PROXY-}
unset FTP_PROXY
eval "$settings"
if command -v bash >/dev/null; then exec bash -ec "$1"; fi
exec sh -ec "$1"
