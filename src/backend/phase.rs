//! Names the phases of a run for NVIDIA's and AMD's profilers. Without a profiler it costs next to nothing.

use std::ffi::{CStr, c_char, c_int};
use std::sync::LazyLock;

use libloading::Library;

struct Roctx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: unsafe extern "C" fn() -> c_int,
    _library: Library,
}

static ROCTX: LazyLock<Option<Roctx>> = LazyLock::new(|| {
    let folder = std::env::var_os("ROCM_PATH").map(|root| std::path::Path::new(&root).join("lib"));
    let names = ["librocprofiler-sdk-roctx.so", "libroctx64.so"];
    let mut paths = names.into_iter().flat_map(|name| folder.iter().map(move |f| f.join(name)).chain([name.into()]));
    // SAFETY: these are AMD's own libraries, and the types are those of `roctx.h`.
    unsafe {
        let library = paths.find_map(|path| Library::new(path).ok())?;
        Some(Roctx {
            push: *library.get("roctxRangePushA").ok()?,
            pop: *library.get("roctxRangePop").ok()?,
            _library: library,
        })
    }
});

/// An NVTX and ROCTx range, which ends when it is dropped.
pub struct Phase(std::marker::PhantomData<*const ()>);

impl Phase {
    pub fn begin(name: &'static CStr) -> Self {
        nvtx::range_push!("{}", name.to_string_lossy());
        // SAFETY: the call reads a string.
        ROCTX.iter().for_each(|roctx| _ = unsafe { (roctx.push)(name.as_ptr()) });
        Self(std::marker::PhantomData)
    }
}

impl Drop for Phase {
    fn drop(&mut self) {
        nvtx::range_pop!();
        // SAFETY: it ends the range that `begin` opened on this thread.
        ROCTX.iter().for_each(|roctx| _ = unsafe { (roctx.pop)() });
    }
}

/// Whether nsys, ncu or rocprofv3 has put itself into this process. They name kernels best outside graphs.
pub(super) fn is_watched() -> bool {
    ["NVTX_INJECTION64_PATH", "CUDA_INJECTION64_PATH", "ROCP_TOOL_LIBRARIES"]
        .iter()
        .any(|name| std::env::var_os(name).is_some())
}
