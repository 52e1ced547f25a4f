#!/usr/bin/env bash
# Writes signatures.pem beside itself. Needs OpenSSL 3.
set -euo pipefail
exec > "$(dirname "$0")/signatures.pem"
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\n' > ca.cnf
touch index

new_key() { openssl genpkey -quiet -algorithm "$1" -pkeyopt "$2" -out key; }

# sign NAME HASH...
sign() {
  local name=$1 hash padding=()
  [[ $name != pss ]] || padding=(-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest)
  for hash in "${@:2}"; do
    echo "# $name $hash"
    openssl req -x509 -key key -subj /CN=CA "-$hash" "${padding[@]}" | tee ca.pem
    openssl ca -config ca.cnf -cert ca.pem -keyfile key -gencrl -crldays 7 -md "$hash" "${padding[@]}"
  done
}

new_key RSA rsa_keygen_bits:2048
sign rsa sha1 sha256 sha384 sha512
sign pss sha224 sha256 sha384 sha512
new_key RSA rsa_keygen_bits:2040
sign rsa2040 sha256
new_key EC ec_paramgen_curve:P-256
sign P-256 sha1 sha256 sha384 sha512
for curve in P-384 P-521; do
  new_key EC ec_paramgen_curve:$curve
  sign $curve sha256 sha384 sha512
done
new_key EC ec_paramgen_curve:secp256k1
sign secp256k1 sha256
