#!/usr/bin/env bash
# Installs the last commit in each way that docs/install.md gives, and runs a burning cylinder with each binary.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

# The builds share their dependencies. Away from the checkout, CMake is a prerequisite.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target} CMAKE=$checkout/toolchain/cmake.py
mkdir "$root/archive"
tar -C "$root/archive" --strip-components 1 -xzf "$(toolchain/release.sh)"
if ldd "$root/archive/bin/fluxwall" | grep -E 'hdf5|cuda|hip|lzma|mpi'; then exit 1; fi

cargo package --workspace --no-verify
cd "$root"
for package in "$CARGO_TARGET_DIR"/package/*.crate; do tar -xzf "$package"; done
cargo install --root packaged --path fluxwall-[0-9]* --config "patch.crates-io.fluxwall-kernels.path=\"$(echo fluxwall-kernels-*)\""
cargo install --root cloned --locked --git "file://$checkout" fluxwall

for way in archive packaged cloned; do
  $way/bin/fluxwall new burning_cylinder --out $way/case
  $way/bin/fluxwall run $way/case/case.json --set t_stop=1e-6 --out $way/run
  $way/bin/fluxwall plot $way/run
done
