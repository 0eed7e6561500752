# shellcheck shell=bash
# Installing Debian's packages, for the scripts in this folder.

as_root=()
if ((EUID != 0)); then as_root=(sudo); fi

install_packages() {
    if (($(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) == $#)); then return; fi
    "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}
