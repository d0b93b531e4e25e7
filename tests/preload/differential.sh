#!/bin/bash
# Random sequences of pthread calls give the same results on glibc and under the preload.
# usage: [SEEDS=COUNT] differential.sh RANDOM_CALLS PRELOAD
set -euo pipefail

for ((seed = 1; seed <= ${SEEDS:-8}; seed++)); do
  expected=$("$1" "$seed")
  actual=$(LD_PRELOAD=$2 "$1" "$seed")
  if [[ $actual != "$expected" ]]; then
    echo "seed $seed: glibc (<) and the preload (>) differ"
    diff <(echo "$expected") <(echo "$actual") | sed -n 1,8p
    exit 1
  fi
done
