# Prints five answers: on a full disk two, once there is space again one, and on a read-only disk two.
set -eu
project=$1 small=$2
whotests() { "$node" "$cli" -C "$small" --json "$@" || true; }
node=$3 cli=$4

mount -t tmpfs -o size=4m tmpfs "$small"
cp -a "$project/." "$small"
cat /dev/zero >"$small/filler" 2>/dev/null || true
whotests run
whotests covering Cart.total
rm "$small/filler"
whotests run
mount -o remount,ro "$small"
whotests covering Cart.total
whotests run
