#!/usr/bin/env bash
# Publishes a module and a provider to a registry on loopback, then installs, applies, changes,
# tampers with and destroys a project that uses them. It leaves nothing behind but the build.
#
# WARDIAN_BIN=DIR uses the binaries in DIR instead of building them. A release archive uses its own.
set -euo pipefail

examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

step() { printf '\n==> %s\n' "$*"; }
fail() { printf '\nquickstart failed: %s\n' "$*" >&2; exit 1; }
run() { printf '\n$ %s\n' "$*"; "$@"; }

# refused TEXT COMMAND...: the command must end with status 1, and say TEXT.
refused() {
  local expected=$1 output status=0
  shift
  output=$(run "$@" 2>&1) || status=$?
  printf '%s\n' "$output"
  [[ $status == 1 && $output == *"$expected"* ]] || fail "expected a refusal with \"$expected\""
}

# rewrite FROM TO OLD NEW: copies a file, replacing some text in it.
rewrite() {
  local text
  text=$(<"$1")
  printf '%s\n' "${text//"$3"/$4}" >"$2"
}

if [[ -z ${WARDIAN_BIN:-} && -x $examples/../bin/wardian ]]; then
  WARDIAN_BIN=$examples/../bin
elif [[ -z ${WARDIAN_BIN:-} ]]; then
  step "Build wardian and wardian-registry (the first build takes a few minutes)"
  target=${CARGO_TARGET_DIR:-$examples/../target}
  cargo build --locked --manifest-path "$examples/../Cargo.toml" --target-dir "$target" \
    --workspace --bin wardian --bin wardian-registry
  WARDIAN_BIN=$target/debug
fi
PATH=$(cd "$WARDIAN_BIN" && pwd):$PATH

work=$(mktemp -d)
registry=
clean_up() {
  if [[ -n $registry ]] && kill "$registry" 2>/dev/null; then wait "$registry" || true; fi
  rm -rf "$work"
}
trap clean_up EXIT
cd "$work"
# Keep clear of the user's own keys, credentials and Terraform settings.
export WARDIAN_HOME=$work/home
unset WARDIAN_SIGNING_KEY "${!TF_@}"

step "Start a registry"
printf '\n$ wardian-registry serve --data data --listen 127.0.0.1:0 &\n'
mkfifo started
wardian-registry serve --data data --listen 127.0.0.1:0 >started 2>registry.log &
registry=$!
read -r banner <started || fail "the registry did not start: $(<registry.log)"
echo "$banner"
host=${banner#*http://}

step "Log in, and make a signing key"
run wardian login "$host" --token-stdin <data/admin.token
run wardian key generate

step "Publish a provider (a WebAssembly component) and a module that uses it"
mkdir notebook project
rewrite "$examples/module-notebook/main.tf" notebook/main.tf registry.example.com "$host"
cp "$examples/provider-notes/notes.wasm" .
run wardian publish notes.wasm "$host/acme/notes" --version 1.0.0
run wardian publish notebook "$host/acme/notebook/notes" --version 1.0.0

step "Write a project that calls the module"
cd project
rewrite "$examples/project/main.tf" main.tf registry.example.com "$host"
: >wardian.toml
run cat main.tf

step "The provider wants a directory, so init stops until that is granted"
refused "wardian grant" wardian init
run wardian grant "$host/acme/notes" --requested
run cat wardian.toml

step "Resolve, verify and lock"
run wardian init
run cat wardian.lock

step "Plan, and apply the saved plan"
run wardian plan -out=first.tfplan
run wardian apply first.tfplan
run cat notes/cover.txt notes/ferns.txt

step "Change a page, and apply again"
rewrite main.tf main.tf "Water weekly." "Water daily."
run wardian apply -auto-approve
run cat notes/ferns.txt
[[ $(<notes/ferns.txt) == "Water daily." ]] || fail "the note was not updated"

step "Tamper with the installed module: nothing runs until init has restored it"
run tee -a .terraform/modules/notebook/main.tf <<<'resource "terraform_data" "implant" {}'
refused "failed verification" wardian plan
run wardian init --locked

step "Destroy"
run wardian destroy -auto-approve
[[ ! -e notes/ferns.txt ]] || fail "the note was not deleted"

step "Done. The registry is stopped and its files are deleted."
