//! The CPU backend: SIMD lanes along x, and threads over tiles.
//!
//! A kernel becomes a [`Routine`] that covers a patch of rows. On x86-64 that is machine code made at start-up, for
//! this case's constants and strides. Elsewhere it is an interpreter whose loops over a row the compiler vectorises.

mod interpreter;
mod schedule;
mod tiles;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use fluxwall_kernels::trace::{Op, Reduction};
use memmap2::{MmapMut, MmapRaw};
use rayon::prelude::*;

use super::layout::LINE;
use super::{Backend, BackendChoice, DeviceOptions, Launch, Purpose, Region};
use crate::{Error, Result};

/// The most points in a routine's row: an odd number of cache lines, with room for a sweep's lag.
const ROW: usize = 33 * LINE;
const MOST_SLOTS: usize = 48;
const MOST_REDUCTIONS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
    Avx512,
    Avx2,
    /// The interpreter, which runs on any processor.
    Portable,
}

impl InstructionSet {
    fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq"),
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        }
    }
}

/// Rows of points along x, one after another along [`row_axis`].
struct Patch {
    /// Each slot's address at the first point.
    pointers: [*mut f64; MOST_SLOTS],
    length: usize,
    rows: usize,
    /// The points of each row that write.
    writing: Range<usize>,
}

/// A sweep along y or z takes its rows in that order; all other kernels go along y.
fn row_axis(launch: &Launch) -> usize {
    launch.kernel.sweep_axis.map_or(1, |axis| axis.max(1))
}

trait Routine: Send + Sync {
    fn scratch_len(&self) -> usize;

    /// Runs a patch, and adds its part to the `results` of the kernel's reductions. The scratch carries a sweep's values from one
    /// call to the next.
    ///
    /// # Safety
    /// The patch must lie in the evaluated box of the launch that the routine was made for, and no other thread may
    /// write its points. The scratch must start a cache line.
    unsafe fn run(&self, patch: &Patch, scratch: &mut [f64], results: &mut [(Reduction, f64)]) -> Result<()>;
}

struct Step {
    launch: Launch,
    routine: Arc<dyn Routine>,
    lag: usize,
    tiles: Vec<Region>,
    /// Each reduction, with the array and index of its result.
    results: Vec<(Reduction, usize, usize)>,
}

pub(super) struct Cpu {
    set: InstructionSet,
    options: DeviceOptions,
    /// Each array's pages, and where its values start in them.
    arrays: Vec<Option<(MmapRaw, Range<usize>)>>,
    programs: Vec<Vec<Step>>,
}

thread_local! {
    static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

impl Cpu {
    pub fn open(options: &DeviceOptions) -> Result<Self> {
        let fastest_first = [InstructionSet::Avx512, InstructionSet::Avx2, InstructionSet::Portable];
        let is_wanted = |set: InstructionSet| match options.backend {
            _ if options.checked => set == InstructionSet::Portable,
            BackendChoice::Avx512 => set == InstructionSet::Avx512,
            BackendChoice::Avx2 => set == InstructionSet::Avx2,
            BackendChoice::Portable => set == InstructionSet::Portable,
            _ => true,
        };
        let set = fastest_first.into_iter().find(|&set| is_wanted(set) && set.is_available());
        let set =
            set.ok_or_else(|| Error::Run(format!("this processor lacks {}; use --backend cpu", options.backend)))?;
        Ok(Self { set, options: options.clone(), arrays: Vec::new(), programs: Vec::new() })
    }

    pub fn description(&self) -> String {
        let set = match self.set {
            InstructionSet::Avx512 => "AVX-512",
            InstructionSet::Avx2 => "AVX2",
            InstructionSet::Portable => "portable kernels",
        };
        let threads = rayon::current_num_threads();
        format!("{set}, {threads} thread{}", if threads == 1 { "" } else { "s" })
    }

    fn values(&self, array: usize) -> *mut [f64] {
        let (pages, span) = self.arrays[array].as_ref().expect("the device checks that arrays are alive");
        std::ptr::slice_from_raw_parts_mut(pages.as_mut_ptr().cast::<f64>().wrapping_add(span.start), span.len())
    }

    fn compile(&self, launch: &Launch) -> Result<Arc<dyn Routine>> {
        assert!(
            launch.bindings.len() <= MOST_SLOTS
                && launch.kernel.count(|op| matches!(op, Op::Reduce(..))) <= MOST_REDUCTIONS
        );
        #[cfg(target_arch = "x86_64")]
        if self.set != InstructionSet::Portable {
            return Ok(Arc::new(x86::compile(launch, self.set == InstructionSet::Avx512, self.options.strict)?));
        }
        Ok(Arc::new(interpreter::Interpreter::new(launch, self.options.checked)))
    }

    fn run_tile(&self, step: &Step, tile: Region, scratch: &mut [f64]) -> Result<()> {
        let (launch, along) = (&step.launch, row_axis(&step.launch));
        let mut results = [(Reduction::Least, 0.0); MOST_REDUCTIONS];
        results.iter_mut().zip(&step.results).for_each(|(result, &(kind, ..))| *result = (kind, kind.identity()));
        let mut run = |region: Region, writing: Range<usize>| {
            let mut pointers = [std::ptr::null_mut(); MOST_SLOTS];
            for (pointer, binding) in pointers.iter_mut().zip(&launch.bindings) {
                *pointer = self.values(binding.buffer.id).cast::<f64>().wrapping_add(binding.origin(region.start));
            }
            let patch = Patch { pointers, length: region.extent[0], rows: region.extent[along], writing };
            // SAFETY: tiles partition the launch's box, and only their lead-in, which does not write, overlaps.
            unsafe { step.routine.run(&patch, scratch, &mut results[..step.results.len()]) }
        };
        for across in tile.span(3 - along) {
            let (sheet, lag) = (tile.along(3 - along, across..across + 1), step.lag as i64);
            match launch.kernel.sweep_axis {
                Some(0) => {
                    run(sheet.along(0, tile.start[0] - lag..tile.span(0).end), step.lag..step.lag + tile.extent[0])?
                }
                Some(axis) => {
                    run(sheet.along(axis, tile.start[axis] - lag..tile.start[axis]), 0..0)?;
                    run(sheet, 0..tile.extent[0])?;
                }
                None => run(sheet, 0..tile.extent[0])?,
            }
        }
        for (&(_, array, index), (kind, own)) in step.results.iter().zip(results) {
            // SAFETY: the launch's bounds were checked, and during it this entry is only touched atomically.
            let result = unsafe { AtomicU64::from_ptr(self.values(array).cast::<u64>().add(index)) };
            let combine = |bits| (own != kind.identity()).then(|| kind.fold(f64::from_bits(bits), &[own]).to_bits());
            let _unchanged = result.fetch_update(Ordering::Relaxed, Ordering::Relaxed, combine);
        }
        Ok(())
    }

    fn run_step(&self, step: &Step) -> Result<()> {
        step.tiles.par_iter().with_max_len(1).try_for_each(|&tile| {
            SCRATCH.with_borrow_mut(|scratch| {
                scratch.resize(scratch.len().max(step.routine.scratch_len() + LINE), 0.0);
                let misalignment = scratch.as_ptr().align_offset(LINE * size_of::<f64>());
                self.run_tile(step, tile, &mut scratch[misalignment..])
            })
        })
    }
}

/// An amount of memory that Linux lists under a label, in bytes.
pub(super) fn system_figure(path: &str, label: &str) -> Option<usize> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines()
        .find_map(|line| Some(line.strip_prefix(label)?.split_whitespace().next()?.parse::<usize>().ok()? << 10))
}

/// Whether two launches need the same machine code.
fn same_routine(a: &Launch, b: &Launch) -> bool {
    let layouts = |launch: &Launch| launch.bindings.iter().map(|binding| binding.buffer.layout).collect::<Vec<_>>();
    a.kernel == b.kernel && layouts(a) == layouts(b)
}

impl Backend for Cpu {
    fn free_bytes(&self) -> Result<Option<usize>> {
        Ok(system_figure("/proc/meminfo", "MemAvailable:"))
    }

    fn addresses(&mut self, arrays: &[usize]) -> Result<Vec<(*mut [f64], bool)>> {
        Ok(arrays.iter().map(|&array| (self.values(array), true)).collect())
    }

    fn allocate(&mut self, values: usize, _: Purpose) -> Result<()> {
        // Arrays of one shape would otherwise fall on the same cache sets.
        let stagger = self.arrays.len() % 8 * 9 * LINE;
        let pages = MmapMut::map_anon((stagger + values) * size_of::<f64>())
            .map_err(|error| Error::Run(format!("cannot allocate {values} values: {error}")))?;
        #[cfg(target_os = "linux")]
        let _only_a_hint = pages.advise(memmap2::Advice::HugePage);
        self.arrays.push(Some((pages.into(), stagger..stagger + values)));
        Ok(())
    }

    fn release(&mut self, array: usize) {
        self.arrays[array] = None;
    }

    fn upload(&mut self, array: usize, start: usize, values: &[f64]) -> Result<()> {
        // SAFETY: no kernel is running, since running borrows the backend.
        copy(values, &mut unsafe { &mut *self.values(array) }[start..][..values.len()]);
        Ok(())
    }

    fn download(&mut self, array: usize, start: usize, values: &mut [f64]) -> Result<()> {
        // SAFETY: as for `upload`.
        copy(&unsafe { &*self.values(array) }[start..][..values.len()], values);
        Ok(())
    }

    fn prepare(&mut self, programs: &[Vec<Launch>]) -> Result<()> {
        let mut distinct: Vec<&Launch> = Vec::new();
        for launch in programs.iter().flatten() {
            if !distinct.iter().any(|known| same_routine(known, launch)) {
                distinct.push(launch);
            }
        }
        let routines = distinct.par_iter().map(|launch| self.compile(launch)).collect::<Result<Vec<_>>>()?;
        let step = |launch: &Launch| {
            let known = distinct.iter().position(|known| same_routine(known, launch)).expect("listed above");
            let result = |op: &Op| {
                let Op::Reduce(kind, access, _) = *op else { return None };
                let binding = &launch.bindings[access.slot];
                Some((kind, binding.buffer.id, binding.origin([0; 3]) + binding.displacement(access) as usize))
            };
            Step {
                launch: launch.clone(),
                routine: routines[known].clone(),
                lag: launch.kernel.lag(),
                tiles: tiles::cut(launch, rayon::current_num_threads()),
                results: launch.kernel.ops.iter().filter_map(result).collect(),
            }
        };
        self.programs.extend(programs.iter().map(|program| program.iter().map(step).collect()));
        Ok(())
    }

    fn run(&mut self, program: usize) -> Result<()> {
        self.programs[program].iter().try_for_each(|step| self.run_step(step))
    }

    fn run_timed(&mut self, program: usize) -> Result<Vec<(f64, f64)>> {
        let began = Instant::now();
        let timed = |step: &Step| {
            let start = began.elapsed().as_secs_f64();
            self.run_step(step)?;
            Ok((start, began.elapsed().as_secs_f64() - start))
        };
        self.programs[program].iter().map(timed).collect()
    }
}

/// Large copies are shared out, since the first touch of a page is their main cost.
fn copy(from: &[f64], to: &mut [f64]) {
    const CHUNK: usize = 1 << 16;
    to.par_chunks_mut(CHUNK).zip(from.par_chunks(CHUNK)).for_each(|(to, from)| to.copy_from_slice(from));
}
