# shellcheck shell=bash
# Shared by the commands of ./dev, which run from the top of the checkout.
set -euo pipefail

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# need PACKAGE...: installs the Debian packages that are missing. Elsewhere it can only name them.
need() {
  if ! command -v apt-get >/dev/null; then
    say "not a Debian system; this needs your equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "install these packages as root, then try again: ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
}

# The archive that apt gets this system's own release from.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands the field.
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

need_toolchain() { need g++ meson ninja-build pkgconf; }

# choose COMMAND KIND "NAME..." [ARGUMENT...]: sets `quick`, and `chosen` to the names among the arguments, or to all.
# shellcheck disable=SC2034 # The caller reads them.
choose() {
  local argument
  quick=false
  chosen=()
  for argument in "${@:4}"; do
    if [[ $argument == --quick ]]; then
      quick=true
    elif [[ " $3 " == *" $argument "* && $argument != *" "* ]]; then
      chosen+=("$argument")
    else
      die "no such $2: '$argument'; usage: $1 [--quick] [$3]"
    fi
  done
  ((${#chosen[@]})) || read -ra chosen <<<"$3"
}

# copy_checkout DIRECTORY: the working tree, with its uncommitted changes.
copy_checkout() {
  mkdir -p "$1"
  tar -c --exclude=./build --exclude=./.git . | tar -x --no-same-owner -C "$1"
}

# configure NAME [MESON OPTION...]: sets up build/NAME, afresh if its options have changed.
configure() {
  local dir=build/$1
  shift
  [[ -f $dir/build.ninja && $(cat "$dir/dev-options" 2>/dev/null) == "${CC:-} ${CXX:-} $*" ]] && return
  rm -rf "$dir"
  mkdir -p "$dir"
  meson setup "$dir" "$@" >"$dir/setup.log" 2>&1 || {
    cat "$dir/setup.log" >&2
    die "could not set up $dir"
  }
  echo "${CC:-} ${CXX:-} $*" >"$dir/dev-options"
}

# build NAME [MESON OPTION...]: configures build/NAME and compiles it.
build() {
  configure "$@"
  say "building build/$1"
  ninja -C "build/$1" --quiet >&2
}

need_release_packages() {
  need_toolchain
  need libcli11-dev nlohmann-json3-dev libdw-dev libprotozero-dev libiberty-dev zlib1g-dev
}

# The optimised libraries, preload and command, as users get them, in build/release.
build_release() {
  need_release_packages
  build release
}

# build_tests [TARGET...]: those, or everything, with the tests and the assertions, in build/test.
# shellcheck disable=SC2120 # Most callers want everything.
build_tests() {
  local packages
  need_toolchain
  mapfile -t packages < <(cat tests/*/packages.txt)
  need libcmocka-dev "${packages[@]}"
  configure test -Dtests=true -Db_ndebug=false -Ddebug=true -Dwerror=true
  say "building build/test"
  ninja -C build/test --quiet "$@" >&2
}
