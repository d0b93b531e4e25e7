#!/bin/bash
# life_cycle.sh PROGRAM: the example prints each state in turn.
set -euo pipefail

"$1" | sed -E 's/0x[0-9a-f]+/T/g; s/: +/: /' | diff -u - <(
  cat <<'END'
fresh: biasable owner=0 depth=0 entering=0 waiting=0 biased_to=0
held by a helper: biased owner=T depth=1 entering=0 waiting=0 biased_to=T
taken after waiting: fat owner=T depth=1 entering=0 waiting=0 biased_to=0
released: fat owner=0 depth=0 entering=0 waiting=0 biased_to=0
deflated: unlocked owner=0 depth=0 entering=0 waiting=0 biased_to=0
END
)
