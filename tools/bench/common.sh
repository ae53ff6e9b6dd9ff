# What the benchmarks share. It builds the programs, and stops what was started when the script ends.

# A script that needs only one program names it in `only`, since each takes minutes to link.
# One that needs only the server builds nothing if SERVER_PROGRAM names one.
[[ ${only:-} == zonecast && ${SERVER_PROGRAM:-} ]] ||
  cargo build --quiet --release -p zonecast -p zonecast-bench ${only:+--bin "$only"}
bin=${CARGO_TARGET_DIR:-target}/release
scratch=$(mktemp -d)
running=()

stop_all() {
  if ((${#running[@]})); then kill "${running[@]}" 2>/dev/null || true; fi
  wait
  running=()
  rm -rf "${scratch:?}"/*
}
trap 'stop_all; rmdir "$scratch"' EXIT

# Starts `zonecast ARGS...` on a free port, and sets `address` to where it listens.
start() {
  local log=$scratch/$1.log
  rm -f "$log"
  ZONECAST_LOG=${LOG:-error} "${SERVER_PROGRAM:-$bin/zonecast}" "$@" --listen 127.0.0.1:0 >"$log" &
  running+=($!)
  until address=$(grep -sv '^Saving\|UDP' "$log" | grep -oE '127\.0\.0\.1:[0-9]+/?$' | tr -d /); do
    kill -0 $!
    sleep 0.02
  done
}

# The side of the smallest square in which N players have at most 50 others in view, on average.
field_side() {
  awk -v n="$1" 'BEGIN {
    for (side = 50; ; side++) {
      t = 50 / side
      if ((n - 1) * (atan2(0, -1) * t^2 - 8 * t^3 / 3 + t^4 / 2) <= 50) { print side; exit }
    }
  }'
}
