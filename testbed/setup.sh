# shellcheck shell=bash
# Installs what ./dev needs. Compilers and libraries come from apt. Servers and Python packages go
# into .dev/, so no service is installed or started.

kubernetes_version=1.34.3
helm_version=4.2.0
actionlint_version=1.7.12
node_version=22.22.3
rclone_version=1.73.3
local_root=$PWD/.dev
export PATH="${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$local_root/venv/bin:$local_root/bin:$local_root/debs/usr/bin:$PATH"

step() { printf '\n==> %s\n' "$*" >&2; }

fail() {
  printf './dev: %s\n' "$*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

is_macos() { [[ $OSTYPE == darwin* ]]; }

cores() { echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || sysctl -n hw.ncpu)}"; }

as_root() {
  if ((EUID == 0)); then "$@"; else has sudo && sudo "$@"; fi
}

refresh_apt() {
  [[ -z ${apt_is_fresh:-} ]] || return 0
  has apt-get || fail "this needs Debian 12 or later, or Ubuntu 24.04. Elsewhere, build with plain CMake: see docs/development.md"
  # One broken third-party source fails the update, and usually does not matter.
  as_root apt-get update -qq || echo "apt-get update failed; trying with the package lists as they are" >&2
  apt_is_fresh=yes
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

need_packages() {
  local missing=() package
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  step "Installing ${missing[*]}"
  refresh_apt
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}" ||
    fail "could not install packages. As root, run: apt-get install ${missing[*]}"
}

need_libraries() {
  local boost=libboost-dev
  if is_macos; then
    brew install --quiet cmake ninja boost cli11 fmt libyaml openssl@3 rapidjson spdlog
    return
  fi
  # Debian 12's default Boost is 1.74, which is too old.
  ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release || boost=libboost1.81-dev
  need_packages g++ cmake ninja-build "$boost" doctest-dev libcli11-dev libcurl4-openssl-dev libfmt-dev \
    libisal-dev libspdlog-dev libssl-dev libyaml-dev prometheus-cpp-dev rapidjson-dev zlib1g-dev
}

unpack_packages() {
  local downloads=$local_root/downloads archive
  step "Unpacking $* into .dev/"
  rm -rf "$downloads"
  mkdir -p "$downloads" "$local_root/debs"
  (cd "$downloads" && apt-get -o APT::Sandbox::User="$(id -un)" download "$@") ||
    fail "could not download $*. Check that apt can reach its sources (on Ubuntu, with universe enabled)"
  for archive in "$downloads"/*.deb; do dpkg-deb --extract "$archive" "$local_root/debs"; done
  rm -rf "$downloads"
}

# from_conda PACKAGE VERSION PROGRAM...: returns 1 if there is no conda, or it cannot supply the package.
from_conda() {
  local conda name prefix=$local_root/conda/$1
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  need_packages ca-certificates
  step "Installing $1 $2 from conda-forge into .dev/"
  "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$1=$2" || return 1
  mkdir -p "$local_root/bin"
  for name in "${@:3}"; do ln -sf "../conda/$1/bin/$name" "$local_root/bin/$name"; done
}

# download URL FILE [LIST]: leaves FILE only if it matches the checksum published beside it, or in that list.
download() {
  local expected
  need_packages ca-certificates curl
  step "Downloading $1"
  mkdir -p "$(dirname "$2")"
  expected=$(curl --fail --silent --show-error --location "${3:-$1.sha256}") || return 1
  [[ -z ${3:-} ]] || expected=$(grep -F " ${1##*/}" <<<"$expected") || return 1
  curl --fail --location --progress-bar --output "$2.part" "$1" || return 1
  if [[ $(sha256sum <"$2.part") != "${expected:0:64}  -" ]]; then
    rm "$2.part"
    fail "$1 does not match its published checksum"
  fi
  mv "$2.part" "$2"
}

# need_kubernetes_program PROGRAM CONDA_PACKAGE
need_kubernetes_program() {
  has "$1" || from_conda "$2" "$kubernetes_version" "$1" || {
    local releases=${KUBERNETES_RELEASES:-https://dl.k8s.io/release}
    download "$releases/v$kubernetes_version/bin/linux/$(dpkg --print-architecture)/$1" "$local_root/bin/$1" ||
      fail "could not get $1. Put it on PATH or into KUBEBUILDER_ASSETS, or install micromamba"
    chmod +x "$local_root/bin/$1"
  }
}

need_control_plane() {
  need_packages openssl
  [[ -x $local_root/debs/usr/bin/etcd ]] || { refresh_apt && unpack_packages etcd-server etcd-client; }
  need_kubernetes_program kube-apiserver kubernetes-server
}

need_monitoring() {
  local web_assets
  [[ ! -x $local_root/debs/usr/bin/vmalert ]] || return 0
  refresh_apt
  # Prometheus's graph page links to scripts and fonts in other packages.
  mapfile -t web_assets < <(apt-cache depends --recurse --important prometheus | grep -E '^(libjs|fonts|node)-' | sort -u)
  unpack_packages prometheus prometheus-alertmanager victoria-metrics "${web_assets[@]}"
}

need_kubernetes_clients() {
  need_kubernetes_program kubectl kubernetes-client
  has helm || from_conda kubernetes-helm "$helm_version" helm || {
    local platform archive=$local_root/bin/helm.tar.gz
    platform=linux-$(dpkg --print-architecture)
    download "${HELM_RELEASES:-https://get.helm.sh}/helm-v$helm_version-$platform.tar.gz" "$archive" ||
      fail "could not get helm. Put it on PATH, or install micromamba"
    tar -xzf "$archive" -C "$local_root/bin" --strip-components=1 "$platform/helm"
    rm "$archive"
  }
}

need_actionlint() {
  [[ -x $local_root/bin/actionlint ]] || from_conda actionlint "$actionlint_version" actionlint || {
    local archive=$local_root/bin/actionlint.tar.gz
    local release=${ACTIONLINT_RELEASES:-https://github.com/rhysd/actionlint/releases/download}/v$actionlint_version
    download "$release/actionlint_${actionlint_version}_linux_$(dpkg --print-architecture).tar.gz" "$archive" \
      "$release/actionlint_${actionlint_version}_checksums.txt" ||
      fail "could not get actionlint. Install micromamba, or set ACTIONLINT_RELEASES to a mirror"
    tar -xzf "$archive" -C "$local_root/bin" actionlint
    rm "$archive"
  }
}

# The export's uploader, and the S3 server of its test. Debian's rclone is too old to serve S3.
need_rclone() {
  [[ -x $local_root/bin/rclone ]] || from_conda rclone "$rclone_version" rclone || {
    local release=${RCLONE_RELEASES:-https://downloads.rclone.org}/v$rclone_version archive=$local_root/bin/rclone.deb
    download "$release/rclone-v$rclone_version-linux-$(dpkg --print-architecture).deb" "$archive" "$release/SHA256SUMS" ||
      fail "could not get rclone. Install micromamba, or set RCLONE_RELEASES to a mirror"
    dpkg-deb --extract "$archive" "$local_root/rclone"
    ln -sf ../rclone/usr/bin/rclone "$local_root/bin/"
    rm "$archive"
  }
}

need_browser() { need_packages chromium chromium-driver fonts-dejavu-core; }

need_node() {
  [[ -x $local_root/bin/node ]] || from_conda nodejs "$node_version" node npm || {
    local release=${NODE_RELEASES:-https://nodejs.org/dist}/v$node_version archive=$local_root/bin/node.tar.gz name
    name=node-v$node_version-linux-$(dpkg --print-architecture | sed s/amd64/x64/)
    download "$release/$name.tar.gz" "$archive" "$release/SHASUMS256.txt" ||
      fail "could not get Node.js. Install micromamba, or set NODE_RELEASES to a mirror"
    tar -xzf "$archive" -C "$local_root"
    ln -sf "../$name/bin/node" "../$name/bin/npm" "$local_root/bin/"
    rm "$archive"
  }
}

# Grafana's library for data, with which the dashboards are tested.
need_grafana() {
  local folder=$local_root/grafana
  need_node
  ! cmp -s testbed/grafana/package-lock.json "$folder/installed" || return 0
  step "Installing npm packages into .dev/"
  mkdir -p "$folder"
  cp testbed/grafana/package*.json "$folder/"
  npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-update-notifier ||
    fail "could not install testbed/grafana/package.json with npm. Check that its registry can be reached"
  cp testbed/grafana/package-lock.json "$folder/installed"
}

need_python() {
  local venv=$local_root/venv
  ! cmp -s testbed/requirements.txt "$venv/requirements.txt" || return 0
  need_packages ca-certificates python3-venv
  step "Installing Python packages into .dev/"
  /usr/bin/python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --disable-pip-version-check --requirement testbed/requirements.txt ||
    fail "could not install testbed/requirements.txt with pip. Check that PyPI can be reached"
  cp testbed/requirements.txt "$venv/"
}
