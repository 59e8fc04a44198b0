//! A traced kernel bound to arrays and a box of points.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use fluxwall_kernels::trace::{Access, Field, Kernel, Op, Slot, trace};

use super::{Cell, Layout, Region};

/// An array on a device. The host reaches its values only through [`super::Device`], as copies.
///
/// ```compile_fail
/// fn peek(buffer: fluxwall::backend::Buffer) -> f64 { buffer[0] }
/// ```
/// ```compile_fail
/// fn forge(mut buffer: fluxwall::backend::Buffer) { buffer.id += 1 }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(super) id: usize,
    pub(super) name: &'static str,
    pub(super) layout: Layout,
}

impl Buffer {
    pub fn layout(&self) -> Layout {
        self.layout
    }
}

/// What a kernel's slot refers to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    pub buffer: Buffer,
    shift: Cell,
    first_component: usize,
    indexed: bool,
    /// It stays in the column `shift[0]` as the point moves along x.
    one_column: bool,
}

impl Binding {
    /// How far the slot's address moves with the point.
    pub fn strides(&self) -> [usize; 3] {
        let [x, y, z] = self.offset_strides();
        [if self.one_column { 0 } else { x }, y, z]
    }

    /// How far a fixed offset moves an access.
    pub fn offset_strides(&self) -> [usize; 3] {
        if self.indexed { [0; 3] } else { self.buffer.layout.strides() }
    }

    /// Where the slot points for a point, in values from the array's start.
    pub fn origin(&self, [i, j, k]: Cell) -> usize {
        let point = [if self.one_column { 0 } else { i }, j, k];
        let layout = &self.buffer.layout;
        let cell =
            if self.indexed { 0 } else { layout.index(std::array::from_fn(|axis| point[axis] + self.shift[axis])) };
        cell + self.first_component * layout.pitch()
    }

    /// The array and the component of it that an access touches.
    pub fn component(&self, access: Access) -> (usize, usize) {
        (self.buffer.id, self.first_component + access.component)
    }

    /// An access's distance from [`Binding::origin`], in values.
    pub fn displacement(&self, access: Access) -> i64 {
        let steps =
            access.offset.iter().zip(self.offset_strides()).map(|(&offset, stride)| i64::from(offset) * stride as i64);
        (access.component * self.buffer.layout.pitch()) as i64 + steps.sum::<i64>()
    }
}

/// Turns buffers into the array arguments of the kernel being traced.
///
/// Sizes, shifts and first components stay outside the kernel, so one compiled GPU kernel serves every grid and stage.
#[derive(Default)]
pub struct Binder(Vec<Binding>);

impl Binder {
    fn bind(&mut self, binding: Binding) -> Field {
        self.0.push(binding);
        Field::declare(Slot { name: binding.buffer.name, follows: binding.strides().map(|stride| stride != 0) })
    }

    /// The buffer at the kernel's point.
    pub fn at(&mut self, buffer: Buffer) -> Field {
        self.starting_at(buffer, 0)
    }

    /// As [`Binder::at`], with components counted from `first_component`.
    pub fn starting_at(&mut self, buffer: Buffer, first_component: usize) -> Field {
        self.bind(Binding { buffer, shift: [0; 3], first_component, indexed: false, one_column: false })
    }

    /// The buffer `cells` further along an axis.
    pub fn shifted(&mut self, buffer: Buffer, axis: usize, cells: i64) -> Field {
        let shift = std::array::from_fn(|a| if a == axis { cells } else { 0 });
        self.bind(Binding { buffer, shift, first_component: 0, indexed: false, one_column: false })
    }

    /// The buffer in the point's row, but at one index along x.
    pub fn in_column(&mut self, buffer: Buffer, i: i64) -> Field {
        self.bind(Binding { buffer, shift: [i, 0, 0], first_component: 0, indexed: false, one_column: true })
    }

    /// The buffer for [`Field::indexed`], with indices from [`Layout::index`].
    pub fn indexed(&mut self, buffer: Buffer, first_component: usize) -> Field {
        self.bind(Binding { buffer, shift: [0; 3], first_component, indexed: true, one_column: false })
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub(super) kernel: Arc<Kernel>,
    pub(super) bindings: Vec<Binding>,
    pub(super) region: Region,
}

impl Launch {
    /// Traces a kernel that runs at each point of a box, or at each record of a list.
    pub fn map(name: &str, region: Region, body: impl FnOnce(&mut Binder)) -> Self {
        Self::new(name, None, region, body)
    }

    /// Traces a kernel whose points hand values on to their neighbours along an axis.
    pub fn sweep(name: &str, axis: usize, region: Region, body: impl FnOnce(&mut Binder)) -> Self {
        Self::new(name, Some(axis), region, body)
    }

    fn new(name: &str, axis: Option<usize>, region: Region, body: impl FnOnce(&mut Binder)) -> Self {
        let mut binder = Binder::default();
        let kernel = Arc::new(trace(name, axis, || body(&mut binder)));
        let launch = Self { kernel, bindings: binder.0, region };
        launch.check_bounds();
        launch
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    pub fn points(&self) -> usize {
        self.region.count()
    }

    fn over(&self, region: Region) -> Self {
        Self { region, ..self.clone() }
    }

    /// Of the rows that a point touches, those that the points before it along an axis have not.
    pub(super) fn leading_accesses(&self, axis: usize) -> Vec<Access> {
        let mut furthest = BTreeMap::new();
        for access in self.kernel.ops.iter().filter_map(|op| op.reads().or(op.writes())) {
            let strides = self.bindings[access.slot].strides();
            if strides[0] != 0 && strides[axis] != 0 {
                let reach =
                    furthest.entry((access.slot, access.component, access.offset[3 - axis])).or_insert(i32::MIN);
                *reach = access.offset[axis].max(*reach);
            }
        }
        let access = |((slot, component, across), reach): ((usize, usize, i32), i32)| {
            let mut offset = [0, across, across];
            offset[axis] = reach;
            Access { slot, component, offset }
        };
        furthest.into_iter().map(access).collect()
    }

    /// For each column of a list that a point touches, the place some records further on.
    pub(super) fn along_lists(&self, lead: i32) -> Vec<Access> {
        let is_list = |access: &Access| {
            self.region.count() == self.region.extent[0] && self.bindings[access.slot].strides() == [1, 0, 0]
        };
        let touched = self.kernel.ops.iter().filter_map(|op| op.reads().or(op.writes())).filter(is_list);
        let columns: BTreeSet<(usize, usize)> = touched.map(|access| (access.slot, access.component)).collect();
        columns.into_iter().rev().map(|(slot, component)| Access { slot, component, offset: [lead, 0, 0] }).collect()
    }

    /// Cuts the box into a core that reads none of a buffer's halo on some axes, and the boxes around it.
    pub fn split_at_halo(&self, buffer: Buffer, axes: Range<usize>) -> (Self, Vec<Self>) {
        let reads =
            || self.kernel.ops.iter().filter_map(|op| op.reads()).filter(|a| self.bindings[a.slot].buffer == buffer);
        let (mut core, mut shell) = (self.region, Vec::new());
        for axis in axes.rev() {
            let offsets = || reads().map(|access| i64::from(access.offset[axis]));
            let lag = self.region.start[axis] - self.evaluated().start[axis];
            let Range { start, end } = core.span(axis);
            let first = (lag - offsets().min().unwrap_or(0)).clamp(start, end);
            let last = (buffer.layout.interior().span(axis).end - offsets().max().unwrap_or(0)).clamp(first, end);
            shell.extend([start..first, last..end].map(|span| self.over(core.along(axis, span))));
            core = core.along(axis, first..last);
        }
        (self.over(core), shell)
    }

    /// Cuts the box into equal parts along its last axis of more than one point. A sweep's own axis is spared, since
    /// each part would repeat the lead-in.
    pub fn slabs(&self, count: usize) -> Vec<Self> {
        let is_free = |axis: usize| self.region.extent[axis] > 1 && self.kernel.sweep_axis != Some(axis);
        let axis = (0..3).rfind(|&axis| is_free(axis)).unwrap_or(0);
        let edge = |slab: usize| self.region.start[axis] + (self.region.extent[axis] * slab / count) as i64;
        (0..count).map(|slab| self.over(self.region.along(axis, edge(slab)..edge(slab + 1)))).collect()
    }

    /// The box with the points before it that a sweep evaluates to get started.
    pub(super) fn evaluated(&self) -> Region {
        let Some(axis) = self.kernel.sweep_axis else { return self.region };
        let span = self.region.span(axis);
        self.region.along(axis, span.start - self.kernel.lag() as i64..span.end)
    }

    /// Proves that every access of every point lies inside its array. The backends' `unsafe` rests on this, and on
    /// their own checks of computed indices.
    fn check_bounds(&self) {
        let evaluated = self.evaluated();
        for &op in &self.kernel.ops {
            let Some(access) = op.reads().or(op.writes()) else { continue };
            let binding = &self.bindings[access.slot];
            let (layout, stored) = (binding.buffer.layout, binding.buffer.layout.stored());
            let inside = |axis: usize| {
                let span = if axis == 0 && binding.one_column { 0..1 } else { evaluated.span(axis) };
                let shift = binding.shift[axis] + i64::from(access.offset[axis]);
                binding.offset_strides()[axis] == 0
                    || (span.start + shift >= stored.start[axis] && span.end + shift <= stored.span(axis).end)
            };
            let fits_kind = match op {
                Op::Gather(..) | Op::Scatter { .. } => binding.indexed,
                Op::Store(..) => (0..3).all(|axis| binding.strides()[axis] != 0 || self.region.extent[axis] <= 1),
                Op::Reduce(..) => binding.strides() == [0; 3],
                _ => !binding.indexed,
            };
            assert!(
                fits_kind && (0..3).all(inside) && binding.first_component + access.component < layout.components,
                "kernel {} leaves array {} at {access:?}",
                self.kernel.name,
                binding.buffer.name
            );
        }
    }
}
