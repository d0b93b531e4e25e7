#!/bin/bash
# sdl_under_preload.sh PRELOAD PROGRAM: runs an SDL2 program on lock2, with no display or sound card, and checks with
# the dynamic linker that SDL's own lock calls went there.
set -euo pipefail

log=$(mktemp -d)
trap 'rm -r "$log"' EXIT
SDL_VIDEODRIVER=dummy SDL_AUDIODRIVER=dummy LD_DEBUG=bindings LD_DEBUG_OUTPUT=$log/bindings LD_PRELOAD=$1 "$2"
for function in pthread_mutex_lock pthread_cond_timedwait; do
  grep -q "libSDL2.* to .*liblock2_preload.*\`$function'" "$log"/bindings.* || {
    echo "SDL's $function did not go to lock2" >&2
    exit 1
  }
done
