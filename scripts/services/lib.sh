# Shared by the scripts in this folder. Sourcing it gives a scratch folder $work, made the current one, which is
# removed on exit together with every process that `background` started.
# shellcheck shell=bash
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${VERISET_TEST_TOOLS:-$root/target/tools}
VERISET=${VERISET:-$root/target/debug/veriset}
work=$(mktemp -d)
started=()
export VERISET VERISET_STATE_DIR=$work/state PATH="$(dirname "$VERISET"):$PATH"
# Without credentials an S3 client would turn to a cloud's metadata address.
export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_ENDPOINT_URL=http://127.0.0.1:9
mkdir -p "$tools"
cd "$work"

clean_up() {
  for pid in "${started[@]}"; do kill "$pid" 2>/dev/null || true; done
  for pid in "${started[@]}"; do
    timeout 5 tail --pid "$pid" -s 0.1 -f /dev/null || kill -9 "$pid" 2>/dev/null || true
  done
  rm -rf "$work"
}
trap clean_up EXIT

fail() { echo "FAILED: $*" >&2 && exit 1; }

# background COMMAND...: starts it; $! is its id.
background() {
  "$@" &
  started+=($!)
}

# exits CODE COMMAND...: fails unless the command exits with that code.
exits() {
  local code=0
  "${@:2}" || code=$?
  [ "$code" = "$1" ] || fail "exit $code, not $1: ${*:2}"
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# debian PACKAGE...: installs those that are missing.
debian() {
  [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -c '^installed')" = $# ] && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=120 install -qq -y --no-install-recommends "$@" >/dev/null
}

# conda NAME SPEC...: an environment from conda-forge in $tools/NAME.
conda() {
  [ -e "$tools/$1/.complete" ] && return
  command -v micromamba >/dev/null || fail "micromamba is needed to install ${*:2}"
  rm -rf "${tools:?}/$1"
  micromamba create -q -y -p "$tools/$1" -c conda-forge "${@:2}" >/dev/null
  touch "$tools/$1/.complete"
}

# venv NAME PACKAGE...: a Python environment in $tools/NAME.
venv() {
  [ -x "$tools/$1/bin/pip" ] || python3 -m venv "$tools/$1"
  "$tools/$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
}

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

# await_port PORT [SECONDS]
await_port() {
  for _ in $(seq $((10 * ${2:-30}))); do
    (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null && return
    sleep 0.1
  done
  fail "nothing listens on port $1"
}
