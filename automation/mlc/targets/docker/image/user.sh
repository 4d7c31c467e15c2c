# Usage: user.sh NAME UID GID [sudo]
# Gives the host user's numbers a name, unless the image has one for them.
set -e
has_number() {
    while IFS=: read -r _ _ number _; do [ "$number" = "$2" ] && return; done <"$1"
    return 1
}
has_number /etc/group "$3" || echo "$1:x:$3:" >>/etc/group
if ! has_number /etc/passwd "$2"; then
    name=$1
    ! id "$name" >/dev/null 2>&1 || name=$name$2
    echo "$name:x:$2:$3::/tmp:/bin/sh" >>/etc/passwd
    [ ! -f /etc/shadow ] || echo "$name:*:::::::" >>/etc/shadow
fi
if [ "${4-}" = sudo ] && [ -f /etc/sudoers ]; then
    echo "#$2 ALL=(ALL) NOPASSWD: ALL" >>/etc/sudoers
fi
