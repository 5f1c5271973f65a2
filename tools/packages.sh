# shellcheck shell=bash
# Sourced by the other scripts.

# Installs those of the given Debian packages that are missing, and says which.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not a Debian system, so these or their like are taken to be installed: $*" >&2
    return
  fi
  local missing=() package
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  echo "Installing: ${missing[*]}" >&2
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update >&2
  # Boost 1.81 conflicts with Debian's default Boost. Removing that is for the user to decide.
  "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}
