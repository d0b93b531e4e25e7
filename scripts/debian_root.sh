# shellcheck shell=bash
# Clean Debian systems in build/roots, and commands run inside them. Needs root, and Debian's apt on the host.
source scripts/common.sh

((EUID == 0)) || die "run this as root: debootstrap and chroot need it"

remove_root() { rm -rf --one-file-system "build/roots/$1"; }

# make_root NAME SUITE: bootstraps build/roots/NAME, or brings its packages up to date.
make_root() {
  local root=build/roots/$1 mirror
  need debootstrap rsync
  if [[ -f $root/bootstrapped ]]; then
    in_root "$1" DEBIAN_FRONTEND=noninteractive sh -c 'apt-get update -qq && apt-get dist-upgrade -y -qq >/dev/null'
    return
  fi
  mirror=$(debian_mirror)
  [[ -n $mirror ]] || die "apt lists no Debian archive; is this Debian, and has 'apt-get update' run?"
  say "bootstrapping $2 in $root"
  remove_root "$1"
  mkdir -p "$root"
  unshare --mount debootstrap --variant=minbase "$2" "$root" "$mirror" >"$root.log" 2>&1 ||
    die "debootstrap failed; see $root.log"
  apt-config dump Acquire >"$root/etc/apt/apt.conf.d/50host"
  touch "$root/bootstrapped"
}

# in_root NAME COMMAND...: runs it in a copy of the checkout, whose build directory is kept from one call to the next.
# The mounts are in a namespace of their own, and end with the command.
in_root() {
  local root=build/roots/$1
  rsync -a --delete --exclude=/build --exclude=/.git ./ "$root/lock2"
  cp -L /etc/hosts /etc/resolv.conf "$root/etc"
  # shellcheck disable=SC2016 # The inner shell expands these.
  unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; exec chroot "$0" "$@"' "$root" \
    env -i -C /lock2 HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin "${@:2}"
}
