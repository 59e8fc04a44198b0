//! Devices that hold arrays and run traced kernels on them. They know no physics, and all `unsafe` code is here.
#![allow(unsafe_code)]

mod cpu;
pub mod gpu;
mod launch;
mod layout;
mod lent;
mod phase;
mod profile;

use std::time::Instant;

pub use launch::{Binder, Buffer, Launch};
pub use layout::{Cell, Layout, Region};
pub use lent::Lent;
pub use phase::Phase;
pub use profile::Profile;
use rayon::prelude::*;

use crate::{Error, Result};

/// Values copied between host and device at a time; it bounds the host memory that a transfer needs.
const STAGING_VALUES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum BackendChoice {
    /// A GPU if there is one, otherwise the CPU.
    #[default]
    Auto,
    /// With the widest instructions that the processor has.
    Cpu,
    Cuda,
    Hip,
    /// The CPU, with AVX-512.
    Avx512,
    /// The CPU, with AVX2.
    Avx2,
    /// The CPU, through an interpreter that runs on any processor.
    Portable,
}

impl BackendChoice {
    /// Whether it asks for a GPU, or would find the driver of one.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip) || (self == Self::Auto && gpu::Vendor::installed().is_some())
    }
}

impl std::fmt::Display for BackendChoice {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    pub backend: BackendChoice,
    /// IEEE division, square root and subnormal numbers, so that every backend gives the same bits.
    pub strict: bool,
    /// Report a computed index that leaves its array, instead of replacing it by a safe one.
    pub checked: bool,
    /// Time every kernel.
    pub profile: bool,
    /// Which GPU to use, counted round the visible ones.
    pub ordinal: usize,
    /// Keep halo messages in GPU memory, if the MPI library takes them there.
    pub direct_exchange: bool,
}

/// What an array is for, which decides where a GPU keeps it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Work,
    /// Read by the host after every step, so kernels write it straight to the host's pinned memory.
    Report,
    /// For [`Device::lend`]: in pinned memory, or on the device if MPI takes it there.
    Message,
}

/// What a kind of hardware supplies. Arrays and programs are numbered in order of creation.
trait Backend: Send {
    fn free_bytes(&self) -> Result<Option<usize>>;
    /// A zeroed array.
    fn allocate(&mut self, values: usize, purpose: Purpose) -> Result<()>;
    /// Waits for all work that was started, and gives each array's address and whether the host can use it.
    fn addresses(&mut self, arrays: &[usize]) -> Result<Vec<(*mut [f64], bool)>>;
    fn release(&mut self, array: usize);
    fn upload(&mut self, array: usize, start: usize, values: &[f64]) -> Result<()>;
    /// Waits for all work that was started.
    fn download(&mut self, array: usize, start: usize, values: &mut [f64]) -> Result<()>;
    fn prepare(&mut self, programs: &[Vec<Launch>]) -> Result<()>;
    /// Starts a program, and may return before it ends.
    fn run(&mut self, program: usize) -> Result<()>;
    /// Runs a program to its end. Gives each launch's start after the first one's, and its duration, in seconds.
    fn run_timed(&mut self, program: usize) -> Result<Vec<(f64, f64)>>;
}

/// Launches that run one after another.
#[derive(Clone, Copy, Debug)]
pub struct Program(usize);

/// All components of one row of cells along x, halo included.
pub struct Row<'a> {
    /// The row's first cell.
    pub start: Cell,
    pub length: usize,
    values: &'a mut [f64],
    pitch: usize,
}

impl Row<'_> {
    pub fn set(&mut self, i: i64, values: impl IntoIterator<Item = f64>) {
        let column = self.values[(i - self.start[0]) as usize..].iter_mut().step_by(self.pitch);
        column.zip(values).for_each(|(slot, value)| *slot = value);
    }

    pub fn set_one(&mut self, i: i64, component: usize, value: f64) {
        self.values[(i - self.start[0]) as usize + component * self.pitch] = value;
    }
}

pub struct Device {
    backend: Box<dyn Backend>,
    name: &'static str,
    description: String,
    buffers: Vec<Option<Layout>>,
    programs: Vec<Vec<Launch>>,
    peak_bytes: usize,
    staging: Vec<f64>,
    profile: Option<Profile>,
}

impl Device {
    /// Opens the backend asked for. Only [`BackendChoice::Auto`] ever falls back, and its description says why.
    pub fn open(options: &DeviceOptions) -> Result<Self> {
        let on_gpu = |vendor: gpu::Vendor| {
            let gpu = gpu::Gpu::open(vendor, options)?;
            Ok(Self::new(vendor.name(), gpu.description(), Box::new(gpu), options))
        };
        let on_cpu = |note: String| {
            let cpu = cpu::Cpu::open(options)?;
            Ok(Self::new("cpu", cpu.description() + &note, Box::new(cpu), options))
        };
        match options.backend {
            BackendChoice::Cuda => on_gpu(gpu::Vendor::Cuda),
            BackendChoice::Hip => on_gpu(gpu::Vendor::Hip),
            BackendChoice::Auto => match gpu::Vendor::installed() {
                Some(vendor) => on_gpu(vendor).or_else(|error: Error| on_cpu(format!("; no GPU: {error}"))),
                None => on_cpu("; no GPU driver found".to_owned()),
            },
            _ => on_cpu(String::new()),
        }
    }

    fn new(name: &'static str, description: String, backend: Box<dyn Backend>, options: &DeviceOptions) -> Self {
        let (buffers, programs, staging) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            backend,
            name,
            description,
            buffers,
            programs,
            peak_bytes: 0,
            staging,
            profile: options.profile.then(Profile::new),
        }
    }

    /// A device that holds and runs nothing, for learning what a case would allocate and launch.
    pub fn dry() -> Self {
        Self::new("none", String::new(), Box::new(Dry), &DeviceOptions::default())
    }

    /// `cpu`, `cuda` or `hip`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    pub fn is_dry(&self) -> bool {
        self.name == "none"
    }

    /// The most that the arrays have taken at once.
    pub fn peak_bytes(&self) -> usize {
        self.peak_bytes
    }

    /// The most memory used so far. On the CPU that is the whole process's, where the system tells it.
    pub fn footprint(&self) -> usize {
        cpu::system_figure("/proc/self/status", "VmHWM:").filter(|_| self.name == "cpu").unwrap_or(self.peak_bytes)
    }

    /// The launches of one program.
    pub fn program(&self, Program(program): Program) -> &[Launch] {
        &self.programs[program]
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }

    /// Every launch prepared so far.
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.programs.iter().flatten()
    }

    pub fn free_bytes(&self) -> Option<usize> {
        self.backend.free_bytes().ok().flatten()
    }

    /// Fails if this much more would not fit.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        let gib = |bytes: usize| bytes as f64 / f64::from(1 << 30);
        match self.backend.free_bytes()? {
            Some(free) if bytes > free => Err(Error::Run(format!(
                "the case needs {:.1} GiB, but {} has {:.1} GiB free; use a coarser grid or more ranks",
                gib(bytes),
                self.description,
                gib(free)
            ))),
            _ => Ok(()),
        }
    }

    /// An array of zeros.
    pub fn allocate(&mut self, name: &'static str, layout: Layout) -> Result<Buffer> {
        self.allocate_for(Purpose::Work, name, layout)
    }

    pub fn allocate_for(&mut self, purpose: Purpose, name: &'static str, layout: Layout) -> Result<Buffer> {
        self.backend.allocate(layout.len(), purpose)?;
        self.buffers.push(Some(layout));
        self.peak_bytes = self.peak_bytes.max(self.buffers.iter().flatten().map(Layout::bytes).sum());
        Ok(Buffer { id: self.buffers.len() - 1, name, layout })
    }

    /// Frees an array. Programs that use it can no longer run.
    pub fn release(&mut self, buffer: Buffer) {
        self.assert_owned(buffer);
        self.buffers[buffer.id] = None;
        self.backend.release(buffer.id);
    }

    fn assert_owned(&self, buffer: Buffer) {
        assert!(
            self.buffers.get(buffer.id) == Some(&Some(buffer.layout)),
            "array {} is not on this device",
            buffer.name
        );
    }

    /// Calls `transfer` for consecutive groups of whole rows, with their first row and a host array to hold them.
    fn staged(
        &mut self,
        buffer: Buffer,
        mut transfer: impl FnMut(&mut dyn Backend, usize, &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        self.assert_owned(buffer);
        let (row_len, rows) = (buffer.layout.row_len(), buffer.layout.row_count());
        if self.is_dry() || row_len == 0 || buffer.layout.stored().count() == 0 {
            return Ok(());
        }
        let group = (STAGING_VALUES / row_len).clamp(1, rows);
        self.staging.resize(self.staging.len().max(group * row_len), 0.0);
        for first in (0..rows).step_by(group) {
            transfer(self.backend.as_mut(), first, &mut self.staging[..group.min(rows - first) * row_len])?;
        }
        Ok(())
    }

    /// Sets a whole array, halo included, row by row in parallel. What `fill` leaves out becomes zero.
    pub fn fill(&mut self, buffer: Buffer, fill: impl Fn(&mut Row) + Sync) -> Result<()> {
        let (layout, stored) = (buffer.layout, buffer.layout.stored());
        self.staged(buffer, |backend, first, values| {
            values.par_chunks_mut(layout.row_len()).enumerate().for_each(|(row, values)| {
                values.fill(0.0);
                let start = stored.cell_at((first + row) * stored.extent[0]);
                fill(&mut Row { start, length: stored.extent[0], values, pitch: layout.pitch() });
            });
            backend.upload(buffer.id, layout.lead() + first * layout.row_len(), values)
        })
    }

    /// A new array whose cells, halo included, hold the components that `values` gives.
    pub fn table<I: IntoIterator<Item = f64>>(
        &mut self,
        name: &'static str,
        layout: Layout,
        values: impl Fn(Cell) -> I + Sync,
    ) -> Result<Buffer> {
        let buffer = self.allocate(name, layout)?;
        self.refill(buffer, values).map(|()| buffer)
    }

    /// Does the same for an array that exists.
    pub fn refill<I: IntoIterator<Item = f64>>(
        &mut self,
        buffer: Buffer,
        values: impl Fn(Cell) -> I + Sync,
    ) -> Result<()> {
        self.fill(buffer, |row| {
            let [first, j, k] = row.start;
            (first..first + row.length as i64).for_each(|i| row.set(i, values([i, j, k])));
        })
    }

    /// A new list with these columns, which go to the device as they are.
    pub fn list(&mut self, name: &'static str, records: usize, columns: Vec<Vec<f64>>) -> Result<Buffer> {
        let (layout, is_dry) = (Layout::list(records, columns.len()), self.is_dry());
        let buffer = self.allocate(name, layout)?;
        for (component, column) in columns.into_iter().enumerate().filter(|_| !is_dry && records > 0) {
            self.backend.upload(buffer.id, layout.index([0; 3]) + component * layout.pitch(), &column[..records])?;
        }
        Ok(buffer)
    }

    /// Undoes [`Device::snapshot`] for consecutive components. The rest of the array becomes zero.
    pub fn restore(&mut self, buffer: Buffer, first_component: usize, fields: &[Vec<f64>]) -> Result<()> {
        let interior = buffer.layout.interior();
        self.fill(buffer, |row| {
            let first = [0, row.start[1], row.start[2]];
            for (component, field) in (first_component..).zip(fields).filter(|_| interior.contains(first)) {
                let values = field[interior.position(first)..].iter().zip(interior.span(0));
                values.for_each(|(&value, i)| row.set_one(i, component, value));
            }
        })
    }

    /// Sets an array of [`Layout::scalars`].
    pub fn write_scalars(&mut self, buffer: Buffer, values: &[f64]) -> Result<()> {
        self.assert_owned(buffer);
        assert_eq!(buffer.layout, Layout::scalars(values.len()));
        self.backend.upload(buffer.id, 0, values)
    }

    /// Copies an array of one row (scalars or a list) once the work started so far is done. Component `c` of
    /// record `r` is at `c·pitch + r`.
    pub fn read_row(&mut self, buffer: Buffer, values: &mut Vec<f64>) -> Result<()> {
        self.assert_owned(buffer);
        values.resize(buffer.layout.row_len(), 0.0);
        self.backend.download(buffer.id, buffer.layout.index([0; 3]), values)
    }

    /// Copies the interior of some components to the host, each with x fastest.
    pub fn snapshot(&mut self, buffer: Buffer, components: &[usize]) -> Result<Vec<Vec<f64>>> {
        let (layout, stored, interior) = (buffer.layout, buffer.layout.stored(), buffer.layout.interior());
        let mut copies: Vec<Vec<f64>> = components.iter().map(|_| Vec::with_capacity(interior.count())).collect();
        self.staged(buffer, |backend, first, values| {
            backend.download(buffer.id, layout.lead() + first * layout.row_len(), values)?;
            copies.par_iter_mut().zip(components).for_each(|(copy, component)| {
                for (row, values) in values.chunks(layout.row_len()).enumerate() {
                    let [i, j, k] = stored.cell_at((first + row) * stored.extent[0]);
                    if interior.contains([0, j, k]) {
                        copy.extend(&values[component * layout.pitch() + (-i) as usize..][..interior.extent[0]]);
                    }
                }
            });
            Ok(())
        })?;
        Ok(copies)
    }

    /// Compiles lists of launches; compiling several together shares the work. Launches with no work are dropped.
    pub fn prepare(&mut self, mut programs: Vec<Vec<Launch>>) -> Result<Vec<Program>> {
        programs
            .iter_mut()
            .for_each(|program| program.retain(|launch| launch.points() > 0 && !launch.kernel.ops.is_empty()));
        programs.iter().for_each(|program| self.assert_runnable(program));
        let _phase = Phase::begin(c"compile");
        self.backend.prepare(&programs)?;
        let first = self.programs.len();
        self.programs.extend(programs);
        Ok((first..self.programs.len()).map(Program).collect())
    }

    fn assert_runnable(&self, program: &[Launch]) {
        program.iter().flat_map(|launch| &launch.bindings).for_each(|binding| self.assert_owned(binding.buffer));
    }

    /// Hands distinct arrays to `borrow`, with a function that runs a program which uses none of them.
    pub fn lend(
        &mut self,
        buffers: &[Buffer],
        meanwhile: Program,
        borrow: impl FnOnce(Vec<Lent>, &mut dyn FnMut()),
    ) -> Result<()> {
        let used = self.programs[meanwhile.0].iter().flat_map(|launch| &launch.bindings).map(|binding| binding.buffer);
        let all = used.chain(buffers.iter().copied());
        buffers.iter().for_each(|&buffer| self.assert_owned(buffer));
        assert_eq!(all.filter(|buffer| buffers.contains(buffer)).count(), buffers.len(), "a lent array is in use");
        let ids: Vec<usize> = buffers.iter().map(|buffer| buffer.id).collect();
        assert!((1..ids.len()).all(|later| !ids[..later].contains(&ids[later])), "an array is lent twice");
        // SAFETY: the arrays are alive and distinct, earlier work has ended, and the one program that can run before
        // `borrow` returns is bound to none of them.
        let arrays = self
            .backend
            .addresses(&ids)?
            .into_iter()
            .map(|(at, is_on_host)| unsafe { Lent::new(at, is_on_host) })
            .collect();
        let mut outcome = Ok(());
        borrow(arrays, &mut || outcome = self.run(meanwhile));
        outcome
    }

    /// Starts a program. A later read waits for it.
    pub fn run(&mut self, Program(program): Program) -> Result<()> {
        self.assert_runnable(&self.programs[program]);
        let Some(profile) = &mut self.profile else { return self.backend.run(program) };
        let began = Instant::now();
        for (launch, (start, seconds)) in self.programs[program].iter().zip(self.backend.run_timed(program)?) {
            profile.record(launch, began, start, seconds);
        }
        Ok(())
    }
}

struct Dry;

impl Backend for Dry {
    fn free_bytes(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    fn allocate(&mut self, _: usize, _: Purpose) -> Result<()> {
        Ok(())
    }

    fn addresses(&mut self, _: &[usize]) -> Result<Vec<(*mut [f64], bool)>> {
        Ok(Vec::new())
    }

    fn release(&mut self, _: usize) {}

    fn upload(&mut self, _: usize, _: usize, _: &[f64]) -> Result<()> {
        Ok(())
    }

    fn download(&mut self, _: usize, _: usize, _: &mut [f64]) -> Result<()> {
        Ok(())
    }

    fn prepare(&mut self, _: &[Vec<Launch>]) -> Result<()> {
        Ok(())
    }

    fn run(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn run_timed(&mut self, _: usize) -> Result<Vec<(f64, f64)>> {
        Ok(Vec::new())
    }
}

fn out_of_bounds(kernel: &str, array: &str, index: f64) -> Error {
    Error::Run(format!("kernel {kernel} used index {index} of array {array}, which is out of bounds"))
}
