#!/usr/bin/env bash
# Profiles a short run of a case:  toolchain/profile.sh nsys|ncu|rocprofv3|sanitizer CASE [options of fluxwall run]
set -euo pipefail
tool=${1:?name a profiler}
shift
out=runs/profile-$tool
mkdir -p "$out"
run=("${FLUXWALL:-fluxwall}" run --overwrite --out "$out/run" "$@")
case $tool in
  nsys) nsys profile --trace cuda,nvtx --sample none --cpuctxsw none --stats true --force-overwrite true --output "$out/report" "${run[@]}" ;;
  ncu) ncu --nvtx --nvtx-include step/ --launch-count 12 --set full --force-overwrite --export "$out/report" "${run[@]}" ;;
  rocprofv3) rocprofv3 --kernel-trace --marker-trace --stats --output-directory "$out" -- "${run[@]}" ;;
  sanitizer) compute-sanitizer --error-exitcode 1 "${run[@]}" ;;
  *) echo "unknown profiler $tool; choose nsys, ncu, rocprofv3 or sanitizer" >&2; exit 2 ;;
esac
