//! NVIDIA's driver and run-time compiler, both loaded when first asked for.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DriverError, result as call, sys};
use cudarc::nvrtc;

use super::pattern::THREADS;
use super::{Call, Compiler, Driver, Handle, Node};
use crate::{Error, Result};

pub(super) fn driver_is_present() -> bool {
    // SAFETY: this loads NVIDIA's own library, whose initialisers are sound.
    unsafe { sys::is_culib_present() }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let text = error.error_string().map(CStr::to_string_lossy).unwrap_or_default();
        Self::Run(format!("CUDA failed: {text} ({:?})", error.0))
    }
}

pub(super) struct Cuda {
    context: Arc<CudaContext>,
    stream: Arc<CudaStream>,
    name: String,
    capability: (i32, i32),
    version: i32,
    allocations: Vec<u64>,
    pinned: Vec<u64>,
    modules: Vec<Handle>,
    graphs: Vec<Handle>,
    events: Vec<Handle>,
}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<Self> {
        if !driver_is_present() {
            return Err(Error::Run(
                "no NVIDIA driver was found (libcuda); install one, or use --backend cpu".to_owned(),
            ));
        }
        let context = CudaContext::new(ordinal % CudaContext::device_count()?.max(1) as usize)?;
        // The context stays to the end of the process: MPI may hold handles into it, and making it again is slow.
        std::mem::forget(context.clone());
        let mut version = 0;
        // SAFETY: the call writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
        Ok(Self {
            stream: context.new_stream()?,
            name: format!("{}, driver for CUDA {}.{}", context.name()?, version / 1000, version % 1000 / 10),
            capability: context.compute_capability()?,
            version,
            context,
            allocations: Vec::new(),
            pinned: Vec::new(),
            modules: Vec::new(),
            graphs: Vec::new(),
            events: Vec::new(),
        })
    }

    /// The stream, with its context made current on this thread.
    fn stream(&self) -> Result<sys::CUstream> {
        self.context.bind_to_thread()?;
        Ok(self.stream.cu_stream())
    }
}

/// # Safety
/// The graph must be alive and hold the earlier nodes, and the call's arguments must suit its function.
unsafe fn add_node(
    graph: sys::CUgraph,
    call: &Call,
    after: &[sys::CUgraphNode],
    is_urgent: bool,
) -> std::result::Result<sys::CUgraphNode, DriverError> {
    let (mut node, mut arguments) = (null_mut(), call.argument_pointers());
    // SAFETY: a node copies its arguments, and zero is the default of every other parameter.
    unsafe {
        let (mut kernel, mut value): (sys::CUDA_KERNEL_NODE_PARAMS, sys::CUlaunchAttributeValue) = std::mem::zeroed();
        (kernel.func, kernel.kernelParams) = (call.function as _, arguments.as_mut_ptr());
        [kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ] = call.grid;
        [kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ] = [THREADS as u32, 1, 1];
        sys::cuGraphAddKernelNode_v2(&mut node, graph, after.as_ptr(), after.len(), &kernel).result()?;
        // Lower numbers go first.
        value.priority = -i32::from(is_urgent);
        sys::cuGraphKernelNodeSetAttribute(node, sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PRIORITY, &value)
            .result()?;
    }
    Ok(node)
}

impl Driver for Cuda {
    fn description(&self) -> String {
        self.name.clone()
    }

    fn target(&self) -> String {
        format!("sm_{}{}", self.capability.0, self.capability.1)
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(self.context.mem_get_info()?.0)
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let stream = self.stream()?;
        // SAFETY: the memory is zeroed before any later work on the stream.
        unsafe {
            let address = call::malloc_sync(bytes)?;
            self.allocations.push(address);
            call::memset_d8_async(address, 0, bytes, stream)?;
            Ok(address)
        }
    }

    fn allocate_pinned(&mut self, bytes: usize) -> Result<u64> {
        self.stream()?;
        // SAFETY: the memory is zeroed at once. With unified addressing the device knows it by the same address.
        unsafe {
            let pointer = call::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?.cast::<u8>();
            pointer.write_bytes(0, bytes);
            self.pinned.push(pointer.expose_provenance() as u64);
            Ok(pointer.addr() as u64)
        }
    }

    fn synchronise(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn release(&mut self, address: u64) {
        let Some(place) = self.allocations.iter().position(|&live| live == address) else { return };
        self.allocations.remove(place);
        // A failure here is sticky, so the next call reports it.
        let _ = self.stream.synchronize();
        // SAFETY: the address came from `allocate`, and no queued work uses it.
        let _ = unsafe { call::free_sync(address) };
    }

    unsafe fn upload(&self, address: u64, values: &[f64]) -> Result<()> {
        // SAFETY: the caller vouches for the span. The driver stages pageable memory before it returns.
        Ok(unsafe { call::memcpy_htod_async(address, values, self.stream()?) }?)
    }

    unsafe fn download(&self, address: u64, values: &mut [f64]) -> Result<()> {
        // SAFETY: the caller vouches for the span, and the copy is waited for.
        unsafe { call::memcpy_dtoh_async(values, address, self.stream()?) }?;
        Ok(self.stream.synchronize()?)
    }

    fn load(&mut self, image: &[u8], name: &str) -> Result<Handle> {
        self.stream()?;
        // SAFETY: the image is a whole cubin, from NVRTC or from a cache entry whose checksum held.
        unsafe {
            let module = call::module::load_data(image.as_ptr().cast())?;
            self.modules.push(module as Handle);
            Ok(call::module::get_function(module, CString::new(name).expect("kernel names are plain"))? as Handle)
        }
    }

    unsafe fn launch(&self, launch: &Call) -> Result<()> {
        let (function, grid, arguments) = (launch.function as _, launch.grid.into(), &mut launch.argument_pointers());
        // SAFETY: the caller vouches for the arguments.
        Ok(unsafe { call::launch_kernel(function, grid, (THREADS as u32, 1, 1), 0, self.stream()?, arguments) }?)
    }

    unsafe fn graph(&mut self, calls: &[Call], nodes: &[Node]) -> Result<Handle> {
        const USE_NODE_PRIORITY: u64 = 8;
        self.stream()?;
        let (mut graph, mut executable, mut added) = (null_mut(), null_mut(), Vec::new());
        // SAFETY: the caller vouches for the arguments. An executable graph does not need the graph it was made from.
        unsafe {
            sys::cuGraphCreate(&mut graph, 0).result()?;
            let filled = nodes.iter().try_for_each(|node| {
                let after: Vec<sys::CUgraphNode> = node.after.iter().map(|&earlier| added[earlier]).collect();
                add_node(graph, &calls[node.launch], &after, node.is_urgent).map(|new| added.push(new))
            });
            let made = filled
                .and_then(|()| sys::cuGraphInstantiateWithFlags(&mut executable, graph, USE_NODE_PRIORITY).result());
            call::graph::destroy(graph).and(made)?;
        }
        self.graphs.push(executable as Handle);
        Ok(executable as Handle)
    }

    fn replay(&self, graph: Handle) -> Result<()> {
        // SAFETY: the handle came from `graph`, and the device checks that the graph's arrays are alive.
        Ok(unsafe { call::graph::launch(graph as _, self.stream()?) }?)
    }

    fn record(&mut self, nth: usize) -> Result<()> {
        let stream = self.stream()?;
        while self.events.len() <= nth {
            self.events.push(call::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)? as Handle);
        }
        // SAFETY: the event lives until this driver is dropped.
        Ok(unsafe { call::event::record(self.events[nth] as _, stream) }?)
    }

    fn elapsed(&self, earlier: usize, later: usize) -> Result<f64> {
        if self.version < 12_080 {
            return Err(Error::Run("--profile needs a driver for CUDA 12.8 or later; use nsys instead".to_owned()));
        }
        let mut milliseconds = 0.0;
        // SAFETY: both events have been recorded.
        unsafe {
            call::event::synchronize(self.events[later] as _)?;
            sys::cuEventElapsedTime_v2(&mut milliseconds, self.events[earlier] as _, self.events[later] as _)
                .result()?;
        }
        Ok(f64::from(milliseconds) * 1e-3)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // Errors are of no use here: after a fault every call fails, and the context takes everything with it.
        let _ = self.stream.synchronize();
        // SAFETY: each handle is this driver's own, and nothing is running.
        unsafe {
            self.graphs.iter().for_each(|&graph| _ = call::graph::exec_destroy(graph as _));
            self.events.iter().for_each(|&event| _ = call::event::destroy(event as _));
            self.modules.iter().for_each(|&module| _ = call::module::unload(module as _));
            self.allocations.iter().for_each(|&address| _ = call::free_sync(address));
            self.pinned.iter().for_each(|&address| _ = call::free_host(address as _));
        }
    }
}

pub(super) struct Nvrtc {
    version: (i32, i32),
}

/// Contraction is off: the tracer has already chosen which products to fuse.
const OPTIONS: [&str; 1] = ["--fmad=false"];

impl Nvrtc {
    pub fn open() -> Result<Self> {
        let mut version = (0, 0);
        // SAFETY: the first call loads NVIDIA's own library, and the second writes two integers.
        let found = unsafe {
            nvrtc::sys::is_culib_present() && nvrtc::sys::nvrtcVersion(&mut version.0, &mut version.1).result().is_ok()
        };
        let cure = "NVRTC (libnvrtc) was not found; add the CUDA toolkit's lib64 folder to LD_LIBRARY_PATH";
        if found { Ok(Self { version }) } else { Err(Error::Run(cure.to_owned())) }
    }
}

impl Compiler for Nvrtc {
    fn identity(&self) -> String {
        format!("NVRTC {}.{} {}", self.version.0, self.version.1, OPTIONS.join(" "))
    }

    fn compile(&self, source: &str, target: &str) -> Result<Vec<u8>> {
        let source = CString::new(source).expect("generated source has no NUL");
        let architecture = format!("--gpu-architecture={target}");
        let failed = |detail: String| Error::Run(format!("NVRTC could not compile a kernel for {target}: {detail}"));
        let program = nvrtc::result::create_program(&source, None).map_err(|error| failed(error.to_string()))?;
        // SAFETY: the program lives until the end of the block, and the image is given the size that NVRTC states.
        unsafe {
            let build = || {
                nvrtc::result::compile_program(program, &[&OPTIONS[..], &[architecture.as_str()]].concat())?;
                let mut size = 0;
                nvrtc::sys::nvrtcGetCUBINSize(program, &mut size).result()?;
                let mut image = vec![0u8; size];
                nvrtc::sys::nvrtcGetCUBIN(program, image.as_mut_ptr().cast()).result().map(|()| image)
            };
            let image = build().map_err(|error| {
                let log = nvrtc::result::get_program_log(program).unwrap_or_else(|_| vec![0]);
                failed(format!("{error} {}", CStr::from_ptr(log.as_ptr()).to_string_lossy()))
            });
            let _ = nvrtc::result::destroy_program(program);
            image
        }
    }
}
