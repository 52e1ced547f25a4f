#!/usr/bin/env bash
# Writes an authority, its list and three certificates beside itself. Needs OpenSSL 3.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\nserial=serial\nnew_certs_dir=.\ndefault_md=default\n' > ca.cnf
printf 'policy=any\n[any]\ncommonName=supplied\n' >> ca.cnf
touch index
echo 01 > serial
openssl req -x509 -newkey ed25519 -nodes -keyout key -subj /CN=CA -out "$here/ca.pem"
ca() { openssl ca -config ca.cnf -cert "$here/ca.pem" -keyfile key -batch "$@"; }

# issue NAME END
issue() {
  openssl req -new -key key -subj "/CN=$1" -out request
  ca -in request -notext -startdate 20240101000000Z -enddate "$2" -out "$here/$1.pem"
}

issue revoked 20240301235959Z
issue expired 20240301235959Z
issue expiring 20240302000000Z
sed -i '1s/^V\t\([0-9]*Z\)\t/R\t\1\t240301000000Z,superseded/' index
ca -gencrl -crl_lastupdate 20240302000000Z -crl_nextupdate 20240309000000Z -out "$here/list.crl"
