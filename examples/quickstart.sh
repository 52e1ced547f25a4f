#!/usr/bin/env bash
# Builds Veriset, publishes two versions of a small table and checks answers against them, all in a scratch folder.
# Set VERISET to a built program to skip the build.
set -euo pipefail
examples=$(cd "$(dirname "$0")" && pwd)

if [ -z "${VERISET:-}" ]; then
  cargo build --release --locked --package veriset-cli --manifest-path "$examples/../Cargo.toml"
  VERISET=$(cd "$examples/.." && cd "${CARGO_TARGET_DIR:-target}" && pwd)/release/veriset
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$examples"/ports-*.csv "$scratch"
cd "$scratch"
export VERISET_STATE_DIR=$scratch/state

# expect CODE ARGUMENT...: shows a command, runs it, and stops unless it exits with CODE.
expect() {
  local code=0
  echo "\$ veriset ${*:2}" >&2
  "$VERISET" "${@:2}" || code=$?
  [ "$code" = 0 ] || echo "(exit $code)" >&2
  [ "$code" = "$1" ] || { echo "quickstart: expected exit $1" >&2 && exit 1; }
}

printf '\n# The author starts a dictionary and hands out its trust line.\n'
expect 0 init store --name example.org/ports --secret author.key | tee trust.txt

printf '\n# The author publishes two versions. The folder "store" can now be copied to any web host.\n'
expect 0 publish store ports-2025.csv --key service --secret author.key
expect 0 publish store ports-2026.csv --key service --secret author.key

printf '\n# A client trusts only the line. It verifies a value, an absence, an old value and a history.\n'
expect 0 get store web --trust trust.txt --proof web.proof
expect 1 get store telnet --trust trust.txt
expect 0 get store web --at 1 --trust trust.txt
expect 0 history store telnet --trust trust.txt

printf '\n# A proof file verifies offline, until someone changes port 443 to 444 in it.\n'
expect 0 verify web.proof web --trust trust.txt
python3 -c 'import sys; sys.stdout.buffer.write(open("web.proof", "rb").read().replace(b"\"443\"", b"\"444\""))' >forged.proof
expect 3 verify forged.proof web --trust trust.txt

printf '\nAll as expected. The program is %s\n' "$VERISET"
