# Source this from the repository's root. It puts NVRTC and hipRTC under .tools/ and on the paths that fluxwall
# searches, so that `fluxwall kernels` and the audit tests work with no GPU. It needs micromamba for hipRTC.
[ -e .tools/rocm/lib/libhiprtc.so ] || micromamba create --yes --quiet --prefix "$PWD/.tools/rocm" --channel conda-forge hip-runtime-amd=6.3.3
nvrtc=$(python3 toolchain/wheels.py nvidia-cuda-nvrtc 13.0.88)
# A process has one C++ library. NVRTC would load the system's, which may be too old for this hipRTC.
mkdir -p .tools/cxx && ln -sf ../rocm/lib/libstdc++.so.6 .tools/cxx/
export ROCM_PATH=$PWD/.tools/rocm LD_LIBRARY_PATH=$nvrtc/nvidia/cu13/lib:$PWD/.tools/cxx${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
