#!/usr/bin/env bash
# Builds an archive that needs no HDF5, CUDA or ROCm to start, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked
target=${CARGO_TARGET_DIR:-target}
name=$("$target/release/fluxwall" --version | tr ' ' -)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
root=$(mktemp -d)
trap 'rm -r "$root"' EXIT

mkdir -p "$root/$name"/{bin,completions}
strip -o "$root/$name/bin/fluxwall" "$target/release/fluxwall"
cp -r README.md CHANGELOG.md LICENSE docs cases goldens "$root/$name"
"$target/release/fluxwall" schema >"$root/$name/case.schema.json"
for shell in bash zsh fish; do
  "$target/release/fluxwall" completions $shell >"$root/$name/completions/fluxwall.$shell"
done
tar -C "$root" -czf "$target/$name.tar.gz" "$name"
echo "$target/$name.tar.gz"
