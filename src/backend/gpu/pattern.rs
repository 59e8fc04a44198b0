//! The loop patterns: how a launch's points are dealt to GPU threads, and how a sweep hands values on.

use fluxwall_kernels::trace::Op;

use crate::backend::Launch;

pub(super) const THREADS: usize = 128;
const WARP: usize = 32;
/// Threads of a [`Pattern::Shared`] block along the sweep, and across it.
const SHARED_ALONG: usize = 16;
const SHARED_ACROSS: usize = THREADS / SHARED_ALONG;
/// Threads that keep a large GPU busy. It is a constant, so that the code of a case is the same on every device.
const THREADS_TO_FILL: usize = 50_000;
/// A kernel with more arithmetic than this needs all the registers that a thread can have.
const HEAVY: usize = 1800;
pub(super) const MOST_PARTS: usize = 24;
/// Past this many carried values, marching would spill them.
const MOST_CARRIED: usize = 26;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pattern {
    /// A thread for each point and part. A small launch waits on latency, so its writes are shared among parts.
    Map { parts: usize },
    /// A sweep along x: a thread for each point, with values shuffled up a warp. Its first lanes only lead in.
    Lanes,
    /// A sweep along y or z: each thread walks a segment with its lanes along x, carrying values in registers.
    March { axis: usize, segment: usize },
    /// A sweep along y or z with a thread for each point and values passed through shared memory, for grids too
    /// small to fill the device by marching and for kernels that carry much.
    Shared { axis: usize },
}

/// One way to write a launch as a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    pub pattern: Pattern,
    /// Blocks that must fit on a multiprocessor: three cap a thread at 168 registers, and two allow all 255.
    pub resident_blocks: usize,
}

impl Form {
    /// The fastest first, then those that leave more room for values.
    pub fn candidates(launch: &Launch) -> Vec<Self> {
        let (pattern, kernel) = (Pattern::of(launch), &launch.kernel);
        let is_small_map = matches!(pattern, Pattern::Map { .. }) && is_small(launch);
        let most = if is_small_map || kernel.count(Op::is_arithmetic) > HEAVY { 2 } else { 3 };
        let unmarched = if let Pattern::March { axis, .. } = pattern { Some(Pattern::Shared { axis }) } else { None };
        let forms = (2..=most).rev().map(|resident_blocks| Self { pattern, resident_blocks });
        forms.chain(unmarched.map(|pattern| Self { pattern, resident_blocks: 2 })).collect()
    }
}

/// Whether a launch leaves much of a large GPU idle, so that its time is that of one thread.
pub(super) fn is_small(launch: &Launch) -> bool {
    launch.points() < THREADS_TO_FILL / 2
}

/// The most parts, up to a few, into which a kernel on few points splits without repeating much of its work.
fn useful_parts(launch: &Launch) -> usize {
    let kernel = &launch.kernel;
    let is_small = launch.points() < THREADS_TO_FILL / 8 && kernel.ops.len() < 4 * HEAVY;
    let parts = if is_small { kernel.parts(MOST_PARTS) } else { Vec::new() };
    if parts.iter().all(|part| 2 * part.ops.len() <= kernel.ops.len()) { parts.len().max(1) } else { 1 }
}

impl Pattern {
    fn of(launch: &Launch) -> Self {
        let axis = match launch.kernel.sweep_axis {
            None => return Self::Map { parts: useful_parts(launch) },
            Some(0) => return Self::Lanes,
            Some(axis) => axis,
        };
        let length = launch.region.extent[axis];
        // Long segments repeat little of their lead-in; short ones balance the last wave of blocks.
        let longest = (launch.points() / (6 * THREADS_TO_FILL)).min(32).max(length.div_ceil(65_535));
        if longest < 8 || launch.kernel.count(|op| matches!(op, Op::Previous(_))) > MOST_CARRIED {
            return Self::Shared { axis };
        }
        Self::March { axis, segment: length.div_ceil(length.div_ceil(longest)) }
    }

    /// The kernel argument `segment`.
    pub fn segment(self) -> usize {
        if let Self::March { segment, .. } = self { segment } else { 0 }
    }

    /// Blocks along the axes of the launch grid. The second counts planes or pieces of the sweep axis, the third parts.
    pub fn grid(self, launch: &Launch) -> [usize; 3] {
        let ([nx, ny, nz], lag) = (launch.region.extent, launch.kernel.lag());
        let across = |axis: usize| nx * launch.region.extent[3 - axis];
        match self {
            Self::Map { parts } => [(nx * ny).div_ceil(THREADS), nz, parts],
            Self::Lanes => [((nx + lag) * ny - lag).div_ceil((WARP - lag) * (THREADS / WARP)), nz, 1],
            Self::March { axis, segment } => {
                [across(axis).div_ceil(THREADS), launch.region.extent[axis].div_ceil(segment), 1]
            }
            Self::Shared { axis } => {
                [across(axis).div_ceil(SHARED_ACROSS), launch.region.extent[axis].div_ceil(SHARED_ALONG - lag), 1]
            }
        }
    }

    /// Source that finds a thread's first point `(i, j, k)`, counted from the first evaluated one, and `writes`.
    /// Threads past the end repeat the last point where their neighbours need them alive.
    pub fn locate(self, lag: usize) -> String {
        let names = |axis: usize| if axis == 1 { ("j", "ny", "k", "nz") } else { ("k", "nz", "j", "ny") };
        match self {
            Self::Map { .. } => format!(
                "const unsigned place = blockIdx.x * {THREADS}u + threadIdx.x;\n\
                 if (place >= nx * ny) return;\n\
                 const unsigned i = place % nx, j = place / nx, k = blockIdx.y;\n\
                 const bool writes = true;\n"
            ),
            Self::Lanes => format!(
                "const unsigned lane = threadIdx.x % {WARP}u, row = nx + {lag}u;\n\
                 const unsigned wanted = (blockIdx.x * {warps}u + threadIdx.x / {WARP}u) * {fresh}u + lane;\n\
                 const unsigned place = min(wanted, row * ny - 1u), i = place % row, j = place / row, k = blockIdx.y;\n\
                 const bool writes = lane >= {lag}u && i >= {lag}u && place == wanted;\n",
                warps = THREADS / WARP,
                fresh = WARP - lag
            ),
            Self::March { axis, .. } => {
                let (along, length, other, others) = names(axis);
                format!(
                    "const unsigned place = blockIdx.x * {THREADS}u + threadIdx.x;\n\
                     if (place >= nx * {others}) return;\n\
                     const unsigned i = place % nx, {other} = place / nx, {along} = blockIdx.y * segment;\n\
                     const unsigned steps = min(segment, {length} - {along}) + {lag}u;\n"
                )
            }
            Self::Shared { axis } => {
                let (along, length, other, others) = names(axis);
                format!(
                    "__shared__ double passed[2][{THREADS}];\n\
                     const unsigned lane = threadIdx.x / {SHARED_ACROSS}u, below = lane ? threadIdx.x - {SHARED_ACROSS}u : threadIdx.x;\n\
                     const unsigned wanted = blockIdx.x * {SHARED_ACROSS}u + threadIdx.x % {SHARED_ACROSS}u, step = blockIdx.y * {fresh}u + lane;\n\
                     const unsigned place = min(wanted, nx * {others} - 1u), i = place % nx, {other} = place / nx;\n\
                     const unsigned {along} = min(step, {length} + {lag}u - 1u);\n\
                     const bool writes = lane >= {lag}u && place == wanted && {along} == step;\n",
                    fresh = SHARED_ALONG - lag
                )
            }
        }
    }

    /// Source that sets `result` to the previous point's `value`, for the `nth` such value of a kernel.
    pub fn previous(self, nth: usize, result: &str, value: &str) -> String {
        match self {
            Self::Map { .. } => unreachable!("only sweeps hand values on"),
            Self::Lanes => format!("const double {result} = LANE_BELOW({value});"),
            Self::March { .. } => format!("const double {result} = carried{nth}; carried{nth} = {value};"),
            // With two buffers in turn, one barrier for each value is enough.
            Self::Shared { .. } => {
                let buffer = nth % 2;
                format!(
                    "passed[{buffer}][threadIdx.x] = {value}; __syncthreads(); const double {result} = passed[{buffer}][below];"
                )
            }
        }
    }
}
