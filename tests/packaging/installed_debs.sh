#!/bin/bash
# usage: installed_debs.sh DIRECTORY
# Installs the packages in DIRECTORY on this system, which should be a throw-away one, and uses each of them.
LOCK2=$PWD
# shellcheck source=tests/packaging/common.sh
source tests/packaging/common.sh

cd "$1"
install() { DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null; }

# The command comes first, so that it runs on its own dependencies alone.
install ./lock2_*.deb
lock2 run -- grep liblock2_preload /proc/self/maps
lock2 compare -- sort --parallel=2 /var/lib/dpkg/status -o /dev/null

install ./liblock2-*.deb gcc libc6-dev pkgconf
[[ $(lock2 --version) == "lock2 $(version_in /usr/include)" ]] || fail "the command has another version"
pkg-config --cflags --libs lock2 | xargs cc "$here/consumer.c" -o consumer
./consumer
