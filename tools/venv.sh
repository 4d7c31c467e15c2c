# Shared by ./mlc and ./run-tests, which set $root.

# ensure_venv LOCK: have .venv hold this checkout and the packages of LOCK.
ensure_venv() {
    # A virtual environment holds its own path, so a moved checkout needs a new one.
    stamp="$(cat "$root/$1" "$root/pyproject.toml" | cksum) $root"
    if [ -x "$root/.venv/bin/python" ] && [ "$(cat "$root/.venv/$1.stamp" 2>/dev/null)" = "$stamp" ]; then
        return
    fi
    for python in ${PYTHON:-python3 python3.13 python3.12 python3.11 python3.10 python}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            "$python" "$root/tools/make_venv.py" "$1" "$stamp" >&2
            return
        fi
    done
    echo "error: mlcrun needs Python 3.10 or later, and none was found" >&2
    echo "hint: install one, or name it, as in PYTHON=/path/to/python3 $0" >&2
    exit 1
}
