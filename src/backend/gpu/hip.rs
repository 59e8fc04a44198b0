//! AMD's runtime and run-time compiler, both loaded when first asked for, from `ROCM_PATH` or the library path.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::OnceLock;

use cubecl_hip_sys as sys;

use super::pattern::THREADS;
use super::{Call, Compiler, Driver, Handle, Node};
use crate::{Error, Result};

/// The node through which ROCm reaches its devices.
pub(super) fn driver_is_present() -> bool {
    std::path::Path::new("/dev/kfd").exists() && require_libraries().is_ok()
}

/// Every binding panics unless the libraries are there.
fn require_libraries() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    OUTCOME.get_or_init(load_libraries).clone()
}

fn load_libraries() -> Result<()> {
    // The bindings do not say why a library would not load, so those under `ROCM_PATH` are opened here first.
    let open = |root: &std::ffi::OsStr, name: &str| {
        // SAFETY: these are AMD's own libraries, which the bindings load too.
        unsafe { libloading::Library::new(std::path::Path::new(root).join("lib").join(name)) }
    };
    let opened = std::env::var_os("ROCM_PATH")
        .map(|root| ["libamdhip64.so", "libhiprtc.so"].into_iter().map(|name| open(&root, name)).collect());
    let reason = match &opened {
        _ if sys::is_available() => return Ok(()),
        Some(std::result::Result::<Vec<_>, _>::Err(error)) => {
            std::error::Error::source(error).unwrap_or(error).to_string()
        }
        _ => "libamdhip64.so and libhiprtc.so".to_owned(),
    };
    Err(Error::Run(format!("ROCm was not found ({reason}); set ROCM_PATH, or use --backend cpu")))
}

fn check(status: sys::hipError_t) -> Result<()> {
    if status == sys::HIP_SUCCESS {
        return Ok(());
    }
    // SAFETY: the call gives a static string for any code.
    let text = unsafe { CStr::from_ptr(sys::hipGetErrorString(status)) }.to_string_lossy();
    Err(Error::Run(format!("HIP failed: {text} (code {status})")))
}

/// The value that a call writes through its pointer.
fn output<T>(initial: T, call: impl FnOnce(*mut T) -> sys::hipError_t) -> Result<T> {
    let mut value = initial;
    check(call(&raw mut value)).map(|()| value)
}

#[derive(Default)]
pub(super) struct Hip {
    device: i32,
    stream: Handle,
    name: String,
    target: String,
    allocations: Vec<u64>,
    pinned: Vec<u64>,
    modules: Vec<Handle>,
    graphs: Vec<Handle>,
    events: Vec<Handle>,
}

impl Hip {
    pub fn open(ordinal: usize) -> Result<Self> {
        require_libraries()?;
        // SAFETY: each call writes one value of the type given. All zeros is a valid property list, and its strings
        // end in NUL.
        unsafe {
            let count = output(0, |count| sys::hipGetDeviceCount(count)).ok().filter(|&count| count > 0);
            let count = count.ok_or_else(|| Error::Run("ROCm finds no AMD GPU; use --backend cpu".to_owned()))?;
            let mut hip = Self::default();
            hip.device = (ordinal % count as usize) as i32;
            check(sys::hipSetDevice(hip.device))?;
            let properties = output(std::mem::zeroed(), |list| sys::hipGetDevicePropertiesR0600(list, hip.device))?;
            let version = output(0, |version| sys::hipDriverGetVersion(version))?;
            let [name, target] = [&properties.name, &properties.gcnArchName].map(|text| CStr::from_ptr(text.as_ptr()));
            hip.target = target.to_string_lossy().into_owned();
            let (major, minor) = (version / 10_000_000, version / 100_000 % 100);
            hip.name = format!("{}, {}, HIP {major}.{minor}", name.to_string_lossy(), hip.target);
            hip.stream = output(null_mut(), |new| sys::hipStreamCreateWithFlags(new, sys::hipStreamNonBlocking))? as _;
            Ok(hip)
        }
    }

    /// The stream, with its device made current on this thread.
    fn stream(&self) -> Result<sys::hipStream_t> {
        // SAFETY: the call takes a plain number.
        check(unsafe { sys::hipSetDevice(self.device) }).map(|()| self.stream as _)
    }
}

impl Driver for Hip {
    fn description(&self) -> String {
        self.name.clone()
    }

    fn target(&self) -> String {
        self.target.clone()
    }

    fn free_bytes(&self) -> Result<usize> {
        self.stream()?;
        // SAFETY: the call writes two sizes.
        output(0, |free| unsafe { sys::hipMemGetInfo(free, &mut 0) })
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let stream = self.stream()?;
        // SAFETY: the memory is zeroed before any later work on the stream.
        unsafe {
            let pointer = output(null_mut(), |pointer| sys::hipMalloc(pointer, bytes))?;
            self.allocations.push(pointer as u64);
            check(sys::hipMemsetAsync(pointer, 0, bytes, stream)).map(|()| pointer as u64)
        }
    }

    fn allocate_pinned(&mut self, bytes: usize) -> Result<u64> {
        self.stream()?;
        // SAFETY: the memory is zeroed at once. The device knows it by the same address.
        unsafe {
            let pointer = output(null_mut(), |pointer| sys::hipHostMalloc(pointer, bytes, sys::hipHostMallocDefault))?;
            pointer.cast::<u8>().write_bytes(0, bytes);
            self.pinned.push(pointer as u64);
            Ok(pointer as u64)
        }
    }

    fn release(&mut self, address: u64) {
        let Some(place) = self.allocations.iter().position(|&live| live == address) else { return };
        // A failure here is sticky, so the next call reports it.
        let _ = self.synchronise();
        // SAFETY: the address came from `allocate`, and no queued work uses it.
        unsafe { sys::hipFree(self.allocations.remove(place) as _) };
    }

    fn synchronise(&self) -> Result<()> {
        // SAFETY: the stream lives until this driver is dropped.
        check(unsafe { sys::hipStreamSynchronize(self.stream()?) })
    }

    unsafe fn upload(&self, address: u64, values: &[f64]) -> Result<()> {
        let (from, kind) = (values.as_ptr().cast(), sys::hipMemcpyKind_hipMemcpyHostToDevice);
        // SAFETY: the caller vouches for the span, and the call returns when the copy is done.
        check(unsafe { sys::hipMemcpyWithStream(address as _, from, size_of_val(values), kind, self.stream()?) })
    }

    unsafe fn download(&self, address: u64, values: &mut [f64]) -> Result<()> {
        let (to, kind) = (values.as_mut_ptr().cast(), sys::hipMemcpyKind_hipMemcpyDeviceToHost);
        // SAFETY: as for `upload`.
        check(unsafe { sys::hipMemcpyWithStream(to, address as _, size_of_val(values), kind, self.stream()?) })
    }

    fn load(&mut self, image: &[u8], name: &str) -> Result<Handle> {
        self.stream()?;
        let name = CString::new(name).expect("kernel names are plain");
        // SAFETY: the image is a whole code object, from hipRTC or from a cache entry whose checksum held.
        unsafe {
            let module = output(null_mut(), |module| sys::hipModuleLoadData(module, image.as_ptr().cast()))?;
            self.modules.push(module as Handle);
            Ok(output(null_mut(), |function| sys::hipModuleGetFunction(function, module, name.as_ptr()))? as Handle)
        }
    }

    unsafe fn launch(&self, call: &Call) -> Result<()> {
        let (function, [x, y, z], threads, stream) = (call.function as _, call.grid, THREADS as u32, self.stream()?);
        let mut pointers = call.argument_pointers();
        let arguments = pointers.as_mut_ptr();
        // SAFETY: the caller vouches for the arguments.
        check(unsafe { sys::hipModuleLaunchKernel(function, x, y, z, threads, 1, 1, 0, stream, arguments, null_mut()) })
    }

    /// HIP documents module functions in graphs only by way of capture, so the calls keep their order.
    unsafe fn graph(&mut self, calls: &[Call], _: &[Node]) -> Result<Handle> {
        let stream = self.stream()?;
        // SAFETY: the caller vouches for the arguments, and an executable graph does not need the one it was made from.
        unsafe {
            check(sys::hipStreamBeginCapture(stream, sys::hipStreamCaptureMode_hipStreamCaptureModeThreadLocal))?;
            let launched = calls.iter().try_for_each(|call| self.launch(call));
            let graph = output(null_mut(), |graph| sys::hipStreamEndCapture(stream, graph))?;
            let executable =
                launched.and_then(|()| output(null_mut(), |new| sys::hipGraphInstantiateWithFlags(new, graph, 0)));
            self.graphs.extend(executable.iter().map(|&executable| executable as Handle));
            check(sys::hipGraphDestroy(graph)).and(executable).map(|executable| executable as Handle)
        }
    }

    fn replay(&self, graph: Handle) -> Result<()> {
        // SAFETY: the handle came from `graph`, and the device checks that the graph's arrays are alive.
        check(unsafe { sys::hipGraphLaunch(graph as _, self.stream()?) })
    }

    fn record(&mut self, nth: usize) -> Result<()> {
        let stream = self.stream()?;
        // SAFETY: events live until this driver is dropped.
        unsafe {
            while self.events.len() <= nth {
                self.events.push(output(null_mut(), |event| sys::hipEventCreate(event))? as Handle);
            }
            check(sys::hipEventRecord(self.events[nth] as _, stream))
        }
    }

    fn elapsed(&self, earlier: usize, later: usize) -> Result<f64> {
        let [earlier, later] = [earlier, later].map(|nth| self.events[nth] as sys::hipEvent_t);
        // SAFETY: both events have been recorded.
        unsafe {
            check(sys::hipEventSynchronize(later))?;
            Ok(f64::from(output(0.0, |milliseconds| sys::hipEventElapsedTime(milliseconds, earlier, later))?) * 1e-3)
        }
    }
}

impl Drop for Hip {
    fn drop(&mut self) {
        if self.stream == 0 {
            return;
        }
        // Errors are of no use here: after a fault every call fails.
        let _ = self.synchronise();
        // SAFETY: each handle is this driver's own, and nothing is running.
        unsafe {
            self.graphs.iter().for_each(|&graph| _ = sys::hipGraphExecDestroy(graph as _));
            self.events.iter().for_each(|&event| _ = sys::hipEventDestroy(event as _));
            self.modules.iter().for_each(|&module| _ = sys::hipModuleUnload(module as _));
            self.allocations.iter().for_each(|&address| _ = sys::hipFree(address as _));
            self.pinned.iter().for_each(|&address| _ = sys::hipHostFree(address as _));
            sys::hipStreamDestroy(self.stream as _);
        }
    }
}

pub(super) struct HipRtc {
    version: i32,
}

/// Contraction is off: the tracer has already chosen which products to fuse.
const OPTIONS: [&str; 2] = ["-O3", "-ffp-contract=off"];

impl HipRtc {
    pub fn open() -> Result<Self> {
        require_libraries()?;
        // hipRTC's own version number has stood still across releases, so the runtime's names the compiler.
        // SAFETY: the call writes one integer, and needs no device.
        Ok(Self { version: output(0, |version| unsafe { sys::hipRuntimeGetVersion(version) }).unwrap_or(0) })
    }
}

impl Compiler for HipRtc {
    fn identity(&self) -> String {
        format!("hipRTC {} {}", self.version, OPTIONS.join(" "))
    }

    fn compile(&self, source: &str, target: &str) -> Result<Vec<u8>> {
        let plain = |text: &str| CString::new(text).expect("generated text has no NUL");
        let (source, architecture) = (plain(source), format!("--offload-arch={target}"));
        let options: Vec<CString> = OPTIONS.into_iter().chain([architecture.as_str()]).map(plain).collect();
        let mut pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, succeeded) = (null_mut(), |status| status == sys::hiprtcResult_HIPRTC_SUCCESS);
        // SAFETY: the program lives until the end of the block, and each buffer has the size that hipRTC states.
        unsafe {
            let made =
                sys::hiprtcCreateProgram(&mut program, source.as_ptr(), c"kernel".as_ptr(), 0, null_mut(), null_mut());
            if !succeeded(made) {
                return Err(Error::Run(format!("hipRTC could not start on a kernel (code {made})")));
            }
            let status = sys::hiprtcCompileProgram(program, pointers.len() as i32, pointers.as_mut_ptr());
            let (size_of, copy): (unsafe extern "C" fn(_, _) -> _, unsafe extern "C" fn(_, _) -> _) =
                match succeeded(status) {
                    true => (sys::hiprtcGetCodeSize, sys::hiprtcGetCode),
                    false => (sys::hiprtcGetProgramLogSize, sys::hiprtcGetProgramLog),
                };
            let mut size = 0;
            let mut bytes = vec![0u8; if succeeded(size_of(program, &raw mut size)) { size } else { 0 }];
            let is_copied = !bytes.is_empty() && succeeded(copy(program, bytes.as_mut_ptr().cast()));
            sys::hiprtcDestroyProgram(&mut program);
            if succeeded(status) && is_copied {
                return Ok(bytes);
            }
            let log = String::from_utf8_lossy(&bytes);
            Err(Error::Run(format!("hipRTC could not compile a kernel for {target} (code {status}): {log}")))
        }
    }
}
