# shellcheck shell=bash
# What the tests share. Sourcing it moves to the repository's root and makes $scratch.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
scratch=$(mktemp -d)
trap 'finish $?' EXIT

# A test that starts something defines its own `clean_up`, which gets the exit status.
clean_up() { :; }

finish() {
  set +e
  clean_up "$1"
  rm -rf "$scratch"
  exit "$1"
}

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

pass() { echo "ok: $*"; }

need() {
  local tool
  for tool; do type -P "$tool" > /dev/null || fail "this test needs $tool on PATH"; done
}

# expect WHAT WANTED GOT
expect() { [[ $3 == "$2" ]] || fail "$1: expected '$2', got '$3'"; }

# within SECONDS COMMAND...: repeats the command until it succeeds.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" > "$scratch/attempt" 2>&1; do
    ((SECONDS < deadline)) || fail "not within $1 s: ${*:2}: $(tail -n 5 "$scratch/attempt")"
    sleep 0.5
  done
}

# holds CONDITION: whether arithmetic on fractions is true.
holds() { jq -en "$1" > /dev/null; }

# credentials FOLDER NAME...: a certificate for those hosts, and a token with its token file, all readable by a container.
credentials() {
  local folder=$1 names token key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1)
  names=$(printf ',DNS:%s' "${@:2}")
  mkdir -p "$folder"
  openssl req -x509 "${key[@]}" -subj /CN=authority -keyout "$scratch/ca.key" -out "$folder/ca.crt" 2> /dev/null
  openssl req -x509 "${key[@]}" -subj /CN=fbs -keyout "$folder/tls.key" -out "$folder/tls.crt" \
    -CA "$folder/ca.crt" -CAkey "$scratch/ca.key" \
    -addext "subjectAltName=${names#,}" -addext basicConstraints=CA:FALSE 2> /dev/null
  token=$(openssl rand -hex 32)
  echo "$token" > "$folder/token"
  echo "sha256:$(printf %s "$token" | sha256sum | cut -c -64) test" > "$folder/tokens"
  chmod -R a+rX "$folder"
}
