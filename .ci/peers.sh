# shellcheck shell=bash
# Source this file. It puts tofu and terraform on PATH, with the stock providers in a local mirror.

wardian_tools="${XDG_CACHE_HOME:-$HOME/.cache}/wardian/tools"

# conda_tools NAME PACKAGE...: installs conda-forge packages once, and puts their programs on PATH.
conda_tools() {
  local prefix="$wardian_tools/$1"
  shift
  if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2 || return
    echo "$*" >"$prefix/.packages"
  fi
  export PATH="$PATH:$prefix/bin"
}

# npm_tools NAME PACKAGE...: the same for npm packages. Their install scripts are not run.
npm_tools() {
  local prefix="$wardian_tools/$1"
  shift
  # Ahead of the system's own Node, which may be too old.
  conda_tools node nodejs=24 && export PATH="$wardian_tools/node/bin:$PATH" || return
  if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
    rm -rf "$prefix"
    npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$prefix" "$@" >&2 || return
    echo "$*" >"$prefix/.packages"
  fi
  export PATH="$PATH:$prefix/node_modules/.bin" NODE_PATH="$prefix/node_modules${NODE_PATH:+:$NODE_PATH}"
}

# pip_tools NAME REQUIREMENTS: installs Python packages once, and puts their programs on PATH.
pip_tools() {
  local prefix="$wardian_tools/$1"
  if ! cmp -s "$2" "$prefix/.packages"; then
    python3 -m venv --clear "$prefix" && "$prefix/bin/pip" install --quiet -r "$2" >&2 || return
    cp "$2" "$prefix/.packages"
  fi
  export PATH="$PATH:$prefix/bin"
}

# apt_tool PROGRAM [PACKAGE]: installs the Debian package, unless the program is on PATH.
apt_tool() {
  command -v "$1" >/dev/null && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update >&2 && "${apt[@]}" install --no-install-recommends "${2:-$1}" >&2
}

conda_tools peers opentofu=1.11.5 terraform=1.15.5 \
  terraform-provider-random=3.9.0 terraform-provider-null=3.3.0 terraform-provider-local=2.9.0 \
  terraform-provider-time=0.14.0 terraform-provider-tls=4.3.0 terraform-provider-http=3.6.0 || return

wardian_mirror="$wardian_tools/peers/plugins"
if [ ! -d "$wardian_mirror/registry.opentofu.org" ]; then
  cp -al "$wardian_mirror/registry.terraform.io" "$wardian_mirror/registry.opentofu.org" || return
fi
printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$wardian_mirror" \
  >"$wardian_tools/peers/cli.tfrc"
export TF_CLI_CONFIG_FILE="$wardian_tools/peers/cli.tfrc" CHECKPOINT_DISABLE=1 AWS_EC2_METADATA_DISABLED=true
