# shellcheck shell=bash
# For the commands of ./dev that run the lock2 command.

# Meson leaves the command out where it cannot be built, and says why only if it is made to insist.
build_command() {
  build_release
  [[ ! -x build/release/tools/lock2 ]] || return 0
  local log
  rm -rf build/release
  log=$(meson setup build/release -Dtools=enabled 2>&1) ||
    die "the lock2 command cannot be built here: $(sed -n 's/.*ERROR: //p' <<<"$log")"
  ninja -C build/release --quiet >&2
}
