//! The HIP host path, against a stand-in for AMD's libraries.

use std::ffi::OsStr;
use std::process::Command;

use cubecl_hip_sys::hipDeviceProp_tR0600;
use fluxwall::backend::BackendChoice;

use crate::support::*;

pub struct StandIn(tempfile::TempDir);

impl StandIn {
    pub fn build() -> Self {
        let root = tempfile::tempdir().unwrap();
        let runtime = root.path().join("libamdhip64.so");
        let offset = format!("-DARCHITECTURE_OFFSET={}", std::mem::offset_of!(hipDeviceProp_tR0600, gcnArchName));
        let flags =
            ["-shared", "-fPIC", "-Wall", "-Werror", &offset, "tests/data/hip_stand_in.c", "-ldl", "-lpthread", "-o"];
        Command::new("cc").args(flags).arg(&runtime).ends(0);
        std::os::unix::fs::symlink(runtime, root.path().join("libhiprtc.so")).unwrap();
        Self(root)
    }

    pub fn command(&self, line: &str, paths: &[&dyn AsRef<OsStr>]) -> Command {
        let mut command = fluxwall(line, paths);
        command.env("ROCM_PATH", self.0.path()).env("FLUXWALL_CACHE", self.0.path().join("cache"));
        command
    }

    fn run(&self, case: &str) -> Command {
        self.command(&format!("run goldens/{case} --backend hip --overwrite --out {{}}"), &[&self.0.path().join("out")])
    }
}

#[test]
fn calls_come_in_order_with_the_right_sizes_and_free_everything() {
    let stand_in = StandIn::build();
    for case in ["flux_burning/case.json", "two_fluids_3d/case.json --profile", "forces/case.json --checked"] {
        assert_says(
            &stand_in.run(case).ends(0),
            &["backend: hip (Stand-in, gfx90a:xnack-, HIP 6.3)", "stand-in: all freed"],
        );
    }
}

#[test]
fn each_failing_call_ends_the_run_with_one_message() {
    let stand_in = StandIn::build();
    let calls = "hipSetDevice:1 hipSetDevice:40 hipGetDevicePropertiesR0600:1 hipStreamCreateWithFlags:1 hipMemGetInfo:1 \
                 hipMalloc:3 hipHostMalloc:1 hipMemsetAsync:2 hipMemcpyWithStream:1 hipMemcpyWithStream:20 hipModuleLoadData:2 \
                 hipModuleGetFunction:1 hipModuleLaunchKernel:1 hipModuleLaunchKernel:50 hipStreamBeginCapture:1 \
                 hipStreamEndCapture:1 hipGraphInstantiateWithFlags:1 hipGraphLaunch:2 hipStreamSynchronize:1";
    let compiler = [("hiprtcCreateProgram:1", "hipRTC could not start"), ("hiprtcCompileProgram:1", "injected log")];
    let others = [("hipGetDeviceCount:1", "no AMD GPU")];
    for (call, message) in
        compiler.into_iter().chain(others).chain(calls.split_whitespace().map(|call| (call, "HIP failed: injected")))
    {
        _ = std::fs::remove_dir_all(stand_in.0.path().join("cache"));
        let text = stand_in.run("flux_heated/case.json").env("STAND_IN_FAIL", call).ends(1);
        assert_eq!(text.matches("error: ").count(), 1, "{call}: {text}");
        assert_says(&text, &[message, "stand-in: all freed"]);
    }
}

#[test]
fn forwarded_to_cuda_the_hip_path_passes_the_goldens() {
    if !available(&[BackendChoice::Cuda]).is_empty() {
        let stand_in = StandIn::build();
        stand_in.command("test --backend cpu,hip --strict --ranks 2", &[]).env("STAND_IN_FORWARD", "1").ends(0);
    }
}
