# shellcheck shell=bash
# Sourced by the other scripts.

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
apt_as_root() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"; }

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
  apt_as_root update >&2
  # Boost 1.81 conflicts with Debian's default Boost. Removing that is for the user to decide.
  apt_as_root install --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

# unpack_program PACKAGE PROGRAM puts one program of a Debian package in build/bin, unless it is on
# the PATH. This is for a package that would start a server if it were installed.
unpack_program() {
  local package=$1 program=$2
  if command -v "$program" >/dev/null || [[ -x build/bin/$program ]]; then return; fi
  command -v dpkg-deb >/dev/null || return 0

  echo "Unpacking $program from $package" >&2
  apt_as_root update >&2
  mkdir -p build/bin
  (cd build && apt-get -qq -o APT::Sandbox::User=root download "$package")
  dpkg-deb --fsys-tarfile build/"$package"_*.deb |
    tar -x -C build/bin --strip-components=3 "./usr/bin/$program"
  rm build/"$package"_*.deb
}

# The same for a program that needs the rest of its package, which goes in build/unpacked.
unpack_whole() {
  local package=$1
  if [[ -d build/unpacked/$package ]] || ! command -v dpkg-deb >/dev/null; then return; fi

  echo "Unpacking $package" >&2
  apt_as_root update >&2
  mkdir -p build/unpacked
  (cd build && apt-get -qq -o APT::Sandbox::User=root download "$package")
  dpkg-deb --extract build/"$package"_*.deb "build/unpacked/$package"
  rm build/"$package"_*.deb
}

unpack_monitoring_programs() {
  unpack_program prometheus prometheus
  unpack_program prometheus-alertmanager prometheus-alertmanager
  # Debian's Alertmanager does not start unless its templates are in this very place.
  local templates=/usr/share/prometheus/alertmanager
  if [[ ! -e $templates/default.tmpl && -x build/bin/prometheus-alertmanager ]]; then
    unpack_whole prometheus-alertmanager
    as_root install -D -m 644 -t "$templates" "build/unpacked/prometheus-alertmanager$templates"/*.tmpl
  fi
}

# install_python_packages REQUIREMENT... puts them in build/venv, unless they were put there before.
install_python_packages() {
  grep -qsxF "$*" build/venv/installed && return
  install_packages python3-dev python3-venv
  echo "Installing in build/venv: $*" >&2
  python3 -m venv build/venv &&
    build/venv/bin/pip install --quiet --disable-pip-version-check "$@" >&2 &&
    echo "$*" >>build/venv/installed
}

# What the Python tests and benchmark run beside Whilst.
install_python_peers() {
  install_python_packages duckdb==2.0.1 ipykernel==7.4.0 nbclient==0.11.0 \
    pandas==3.1.2 polars==2.2.0 pytest==9.2.0
}

# install_jars FOLDER GROUP:ARTIFACT:VERSION... puts them there with all that they need, unless the
# same were put there before.
install_jars() {
  local folder=$PWD/$1 jar group artifact version
  shift
  grep -qsxF "$*" "$folder/installed" && return
  command -v mvn >/dev/null || install_packages maven
  echo "Installing in $folder: $*" >&2
  rm -rf "$folder"
  mkdir -p "$folder"
  {
    echo '<project><modelVersion>4.0.0</modelVersion><groupId>whilst</groupId>'
    echo '<artifactId>jars</artifactId><version>1</version><dependencies>'
    for jar in "$@"; do
      IFS=: read -r group artifact version <<<"$jar"
      echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
      echo "<version>$version</version></dependency>"
    done
    echo '</dependencies></project>'
  } >"$folder/pom.xml"
  mvn --quiet --batch-mode --file "$folder/pom.xml" dependency:copy-dependencies \
    -DoutputDirectory="$folder" >&2
  echo "$*" >"$folder/installed"
}

# Apache's broker and its tools, which tests/kafka/broker.py starts, and the clients beside Whilst.
install_kafka() {
  install_jars build/kafka org.apache.kafka:{kafka_2.13,kafka-tools}:4.1.1 org.slf4j:slf4j-simple:1.7.36
  install_packages kcat openssl
  install_python_packages fastavro==1.15.0
}

# The folder of the JDK whose compiler is on the PATH.
jdk_folder() { dirname "$(dirname "$(readlink -f "$(command -v javac)")")"; }
