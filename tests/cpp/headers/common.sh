# shellcheck shell=bash disable=SC2034 # The scripts use the variables.
# Shared by the scripts here. Each is given the checkout and liblock2.a, and runs in an empty directory.
set -euxo pipefail

include=$(realpath "$1/include")
library=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "$*" >&2
  exit 1
}
