# Prints the first Python in the image that can hold mlcrun.
for name in python3 python3.13 python3.12 python3.11 python3.10 /opt/mlcrun/python/*/bin/python3; do
    if "$name" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
        command -v "$name"
        exit
    fi
done
echo "the image has no Python 3.10 or newer with venv" >&2
exit 1
