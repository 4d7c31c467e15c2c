# Usage: packages.sh PROGRAM...
# Installs Python and each PROGRAM with the base image's package manager, unless they are there.
set -e
have() { command -v "$1" >/dev/null; }

missing=
for program in "$@"; do have "$program" || missing="$missing $program"; done
python=yes
sh /opt/mlcrun/build/python.sh >/dev/null 2>&1 && python=
[ -n "$missing$python" ] || exit 0

if have apt-get; then
    export DEBIAN_FRONTEND=noninteractive
    trust=${SSL_CERT_FILE:+-o Acquire::https::CaInfo=$SSL_CERT_FILE}
    apt-get $trust update
    apt-get $trust install -y --no-install-recommends ca-certificates $missing \
        ${python:+python3 python3-venv}
elif have dnf; then
    dnf install -y ca-certificates $missing ${python:+python3.11 python3.11-pip}
elif have zypper; then
    zypper --non-interactive install ca-certificates $missing ${python:+python311}
elif have pacman; then
    pacman -Sy --noconfirm ca-certificates $missing ${python:+python}
elif have apk; then
    apk add ca-certificates $missing ${python:+python3}
else
    echo "the base image has no package manager, so it stays without:$missing ${python:+python3}"
fi

# An image as old as Ubuntu 20.04 has no Python that mlcrun runs on, so uv fetches one for it.
if ! sh /opt/mlcrun/build/python.sh >/dev/null 2>&1 && python3 -m venv /tmp/uv 2>/dev/null; then
    PIP_CONSTRAINT=/dev/null /tmp/uv/bin/pip install --no-cache-dir --upgrade pip
    PIP_CONSTRAINT=/dev/null /tmp/uv/bin/pip install --no-cache-dir uv
    /tmp/uv/bin/uv python install --no-cache --no-bin --install-dir /opt/mlcrun/python 3.12
    rm -r /tmp/uv
fi
