#!/bin/bash
# usage: bench/build.sh PART [ARGUMENT...]
# Installs or builds one thing that the driver needs. It leaves out the peers that need micromamba if there is none.
source scripts/common.sh
source scripts/command.sh

# from_conda NAME PACKAGE...: fails only if there is no micromamba.
from_conda() {
  [[ ! -f build/$1/installed ]] || return 0
  command -v micromamba >/dev/null || { say "without micromamba, the peers leave out ${*:2}" && return 1; }
  micromamba create -q -y -p "$PWD/build/$1" -c conda-forge "${@:2}" || die "could not install ${*:2}"
  touch "build/$1/installed"
}

compile() { ninja -C "build/$1" --quiet "${@:2}" | { grep -v 'no work to do' || true; }; }

case $1 in
  packages) need "${@:2}" ;;
  command) build_command ;;
  targets)
    need_toolchain
    mapfile -t packages < <(cat bench/packages.txt bench/*/packages.txt)
    need "${packages[@]}"
    configure bench -Dbenchmarks=true -Dtools=disabled
    compile bench "${@:2}"
    ;;
  peers)
    need librust-parking-lot-dev
    command -v cargo >/dev/null || need cargo
    paths=
    if from_conda conda-peers libabseil folly; then paths=$PWD/build/conda-peers/lib/pkgconfig; fi
    configure peers bench/peers "-Dpkg_config_path=$paths"
    compile peers
    ;;
  go)
    from_conda go 'go-nocgo>=1.25' || exit 0
    CGO_ENABLED=0 GOCACHE=$PWD/build/go/cache build/go/bin/go build -o build/go/shape bench/go/shape.go
    ;;
  java)
    need openjdk-17-jdk-headless
    [[ $(java -version 2>&1) == *'version "17'* ]] || die "this needs Java 17, the last with biased locking"
    javac -Xlint:all -Werror -d build/java bench/monitor/Synchronized.java
    ;;
  *) die "no such part: $1" ;;
esac
