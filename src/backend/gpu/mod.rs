//! The GPU backend. Everything but the [`Driver`] and [`Compiler`] calls and a short prelude serves every vendor.

mod audit;
mod build;
mod cache;
mod cuda;
mod groups;
mod hip;
mod order;
mod pattern;
mod pieces;
mod source;

use std::collections::HashMap;
use std::ffi::c_void;

pub use audit::{Audit, Resources, audit, resources};
use rayon::prelude::*;
use source::SourceOptions;

use self::order::Node;
use self::pattern::Form;
use super::{Backend, DeviceOptions, Launch, Purpose};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Cuda,
    Hip,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        if self == Self::Cuda { "cuda" } else { "hip" }
    }

    /// The vendor whose driver library is on this machine, if any.
    pub fn installed() -> Option<Self> {
        cuda::driver_is_present().then_some(Self::Cuda).or_else(|| hip::driver_is_present().then_some(Self::Hip))
    }

    fn prelude(self) -> &'static str {
        if self == Self::Cuda { include_str!("prelude_cuda.h") } else { include_str!("prelude_hip.h") }
    }

    fn driver(self, ordinal: usize) -> Result<Box<dyn Driver>> {
        match self {
            Self::Cuda => Ok(Box::new(cuda::Cuda::open(ordinal)?)),
            Self::Hip => Ok(Box::new(hip::Hip::open(ordinal)?)),
        }
    }

    /// The run-time compiler, which needs no GPU.
    fn compiler(self) -> Result<Box<dyn Compiler>> {
        match self {
            Self::Cuda => Ok(Box::new(cuda::Nvrtc::open()?)),
            Self::Hip => Ok(Box::new(hip::HipRtc::open()?)),
        }
    }
}

trait Compiler: Send + Sync {
    /// The name, version and options; images are cached by it.
    fn identity(&self) -> String;
    /// The loadable image for an architecture such as `sm_90` or `gfx90a`.
    fn compile(&self, source: &str, target: &str) -> Result<Vec<u8>>;
}

impl dyn Compiler + '_ {
    /// As [`Compiler::compile`], through the disk cache.
    fn image(&self, source: &str, target: &str) -> Result<Vec<u8>> {
        let key = format!("{}\n{target}\n{source}", self.identity());
        cache::cached(cache::folder().as_deref(), &key, || self.compile(source, target))
    }
}

/// A driver's handle of a function, graph or event.
type Handle = usize;

/// One device and one stream. All work is queued on that stream, in order. Dropping it frees what it made.
trait Driver: Send {
    fn description(&self) -> String;
    fn target(&self) -> String;
    fn free_bytes(&self) -> Result<usize>;
    /// The address of new, zeroed memory.
    fn allocate(&mut self, bytes: usize) -> Result<u64>;
    /// New, zeroed, pinned memory of the host, which has one address there and on the device.
    fn allocate_pinned(&mut self, bytes: usize) -> Result<u64>;
    fn release(&mut self, address: u64);
    fn synchronise(&self) -> Result<()>;
    /// # Safety
    /// The values must fit in the allocation at the address.
    unsafe fn upload(&self, address: u64, values: &[f64]) -> Result<()>;
    /// Waits for the stream.
    ///
    /// # Safety
    /// As for [`Driver::upload`].
    unsafe fn download(&self, address: u64, values: &mut [f64]) -> Result<()>;
    fn load(&mut self, image: &[u8], name: &str) -> Result<Handle>;
    /// # Safety
    /// The arguments must be those that the function takes, and keep it inside its allocations.
    unsafe fn launch(&self, call: &Call) -> Result<()>;
    /// Records calls without running them. They may overlap, except that each waits as its node says.
    ///
    /// # Safety
    /// As for [`Driver::launch`], whenever the graph is replayed.
    unsafe fn graph(&mut self, calls: &[Call], nodes: &[Node]) -> Result<Handle>;
    fn replay(&self, graph: Handle) -> Result<()>;
    /// Queues the `nth` of a reusable set of events.
    fn record(&mut self, nth: usize) -> Result<()>;
    /// Waits for the later event, and gives the seconds between the two.
    fn elapsed(&self, earlier: usize, later: usize) -> Result<f64>;
}

struct Call {
    launch: Launch,
    function: Handle,
    grid: [u32; 3],
    arguments: Vec<u64>,
}

impl Call {
    /// The form in which drivers take arguments. They only read through these pointers.
    fn argument_pointers(&self) -> Vec<*mut c_void> {
        self.arguments.iter().map(|value| std::ptr::from_ref(value).cast_mut().cast()).collect()
    }
}

struct Queue {
    calls: Vec<Call>,
    /// Recorded when the calls are run a second time.
    graph: Option<Handle>,
    has_run: bool,
}

#[derive(Clone, Copy, Default)]
struct Array {
    address: u64,
    length: usize,
    is_pinned: bool,
}

pub(super) struct Gpu {
    driver: Box<dyn Driver>,
    compiler: Box<dyn Compiler>,
    options: SourceOptions,
    arrays: Vec<Array>,
    /// Two values through which checked kernels report the slot and index of a bad access.
    fault: u64,
    uses_graphs: bool,
    /// Whether halo messages stay in device memory.
    is_direct: bool,
    /// By [`build::identity`], each function and the place of its form among the candidates.
    functions: HashMap<String, (Handle, usize)>,
    programs: Vec<Queue>,
}

impl Gpu {
    pub fn open(vendor: Vendor, options: &DeviceOptions) -> Result<Self> {
        let mut driver = vendor.driver(options.ordinal)?;
        Ok(Self {
            compiler: vendor.compiler()?,
            options: SourceOptions { vendor, strict: options.strict, checked: options.checked },
            arrays: Vec::new(),
            fault: driver.allocate(2 * size_of::<f64>())?,
            is_direct: options.direct_exchange && super::lent::mpi_takes_device_memory(vendor),
            uses_graphs: !options.checked && !super::phase::is_watched(),
            functions: HashMap::new(),
            programs: Vec::new(),
            driver,
        })
    }

    pub fn description(&self) -> String {
        self.driver.description() + if self.is_direct { ", GPU-aware MPI" } else { "" }
    }

    fn address(&self, array: usize, start: usize, count: usize) -> u64 {
        let Array { address, length, .. } = self.arrays[array];
        assert!(start + count <= length, "a copy leaves its array");
        address + (start * size_of::<f64>()) as u64
    }

    fn call(&self, launch: &Launch, (function, choice): (Handle, usize)) -> Result<Call> {
        let (first, [nx, ny, nz]) = (launch.evaluated().start, launch.evaluated().extent);
        let pattern = Form::candidates(launch)[choice].pattern;
        let grid = pattern.grid(launch);
        if nx * ny.max(nz) >= 1 << 31 || grid[1] > 65_535 {
            return Err(Error::Input(format!(
                "a block of {nx}×{ny}×{nz} cells is past what one GPU takes (2³¹ cells in a plane, 65535 planes); use more ranks"
            )));
        }
        let mut arguments = vec![self.fault];
        arguments.extend(launch.bindings.iter().map(|binding| {
            self.arrays[binding.buffer.id].address.wrapping_add(binding.origin(first).wrapping_mul(8) as u64)
        }));
        arguments.extend(source::sizes(launch, pattern));
        Ok(Call { launch: launch.clone(), function, grid: grid.map(|blocks| blocks as u32), arguments })
    }

    fn start(&self, call: &Call) -> Result<()> {
        // SAFETY: source and arguments come from one launch, whose bounds were checked.
        unsafe { self.driver.launch(call) }?;
        if !self.options.checked {
            return Ok(());
        }
        let mut fault = [0.0; 2];
        // SAFETY: the allocation holds two values.
        unsafe { self.driver.download(self.fault, &mut fault) }?;
        let Some(slot) = (fault[0] as usize).checked_sub(1) else { return Ok(()) };
        Err(super::out_of_bounds(&call.launch.kernel.name, call.launch.bindings[slot].buffer.name, fault[1]))
    }

    fn start_all(&self, program: usize) -> Result<()> {
        self.programs[program].calls.iter().try_for_each(|call| self.start(call))
    }
}

impl Backend for Gpu {
    fn free_bytes(&self) -> Result<Option<usize>> {
        self.driver.free_bytes().map(Some)
    }

    fn allocate(&mut self, length: usize, purpose: Purpose) -> Result<()> {
        let is_pinned = purpose == Purpose::Report || (purpose == Purpose::Message && !self.is_direct);
        let bytes = length * size_of::<f64>();
        let address = if is_pinned { self.driver.allocate_pinned(bytes) } else { self.driver.allocate(bytes) }?;
        self.arrays.push(Array { address, length, is_pinned });
        Ok(())
    }

    fn addresses(&mut self, arrays: &[usize]) -> Result<Vec<(*mut [f64], bool)>> {
        self.driver.synchronise()?;
        let locate = |&array: &usize| {
            let Array { address, length, is_pinned } = self.arrays[array];
            (
                std::ptr::slice_from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(address as usize), length),
                is_pinned,
            )
        };
        Ok(arrays.iter().map(locate).collect())
    }

    fn release(&mut self, array: usize) {
        self.driver.release(std::mem::take(&mut self.arrays[array]).address);
    }

    fn upload(&mut self, array: usize, start: usize, values: &[f64]) -> Result<()> {
        // SAFETY: `address` checks the span.
        unsafe { self.driver.upload(self.address(array, start, values.len()), values) }
    }

    fn download(&mut self, array: usize, start: usize, values: &mut [f64]) -> Result<()> {
        if self.arrays[array].is_pinned {
            // SAFETY: no kernel is running any more.
            values.copy_from_slice(&unsafe { &*self.addresses(&[array])?[0].0 }[start..][..values.len()]);
            return Ok(());
        }
        // SAFETY: `address` checks the span.
        unsafe { self.driver.download(self.address(array, start, values.len()), values) }
    }

    fn prepare(&mut self, programs: &[Vec<Launch>]) -> Result<()> {
        let (launches, options): (Vec<&Launch>, _) = (programs.iter().flatten().collect(), self.options);
        let sources: Vec<String> = launches.par_iter().map(|launch| build::identity(launch, options)).collect();
        let is_new = |source: &&String| !self.functions.contains_key(*source);
        let new: HashMap<&String, &Launch> =
            sources.iter().zip(launches).filter(|(source, _)| is_new(source)).collect();
        let (compiler, target, new) = (self.compiler.as_ref(), self.driver.target(), Vec::from_iter(new));
        let built = new.par_iter().with_max_len(1).map(|(_, launch)| build::build(launch, compiler, &target, options));
        for (built, (source, launch)) in built.collect::<Result<Vec<_>>>()?.into_iter().zip(new) {
            self.functions.insert(source.clone(), (self.driver.load(&built.image, &launch.kernel.name)?, built.choice));
        }
        let mut functions = sources.iter().map(|source| self.functions[source]);
        for program in programs {
            let calls = program.iter().zip(&mut functions).map(|(launch, function)| self.call(launch, function));
            self.programs.push(Queue { calls: calls.collect::<Result<_>>()?, graph: None, has_run: false });
        }
        Ok(())
    }

    fn run(&mut self, program: usize) -> Result<()> {
        let queue = &mut self.programs[program];
        if !std::mem::replace(&mut queue.has_run, true) || queue.calls.len() < 2 || !self.uses_graphs {
            return self.start_all(program);
        }
        let graph = match queue.graph {
            Some(graph) => graph,
            None => {
                let nodes = order::graph(&Vec::from_iter(queue.calls.iter().map(|call| &call.launch)));
                // SAFETY: as in `start`; the device checks that a program's arrays are alive before it runs.
                *queue.graph.insert(unsafe { self.driver.graph(&queue.calls, &nodes) }?)
            }
        };
        self.driver.replay(graph)
    }

    fn run_timed(&mut self, program: usize) -> Result<Vec<(f64, f64)>> {
        let count = self.programs[program].calls.len();
        self.driver.record(0)?;
        for nth in 0..count {
            self.start(&self.programs[program].calls[nth])?;
            self.driver.record(nth + 1)?;
        }
        (0..count).map(|nth| Ok((self.driver.elapsed(0, nth)?, self.driver.elapsed(nth, nth + 1)?))).collect()
    }
}
