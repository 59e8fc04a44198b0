//! Runs a kernel one operation at a time over a row of points. It needs nothing from the processor.

use std::sync::Arc;

use fluxwall_kernels::trace::{Access, Id, Kernel, Op, Reduction};
use fluxwall_kernels::{Binary, Test, Unary};

use super::{Patch, ROW, Routine, row_axis};
use crate::backend::Launch;
use crate::backend::launch::Binding;
use crate::{Error, Result};

pub(super) struct Interpreter {
    kernel: Arc<Kernel>,
    bindings: Vec<Binding>,
    row_axis: usize,
    checked: bool,
    /// Per operation: the scratch row of its result, and the other end of its block or the row that it carries.
    rows: Vec<usize>,
    links: Vec<usize>,
    row_count: usize,
}

/// Calls `$body` with `$op` known at compile time, so that the loop inside it vectorises.
macro_rules! specialised {
    ($op:ident in $kind:ident::{$($variant:ident),*} => $body:expr) => {
        match $op { $($kind::$variant => { let $op = $kind::$variant; $body })* }
    };
}

impl Interpreter {
    pub fn new(launch: &Launch, checked: bool) -> Self {
        let ops = &launch.kernel.ops;
        let mut deaths = vec![Vec::new(); ops.len()];
        launch.kernel.last_uses().into_iter().enumerate().for_each(|(id, last)| deaths[last].push(id));
        let (mut rows, mut links) = (vec![0; ops.len()], vec![0; ops.len()]);
        let (mut free, mut open, mut row_count) = (Vec::new(), Vec::new(), 0);
        let mut fresh = || (row_count, row_count += 1).0;
        for (id, &op) in ops.iter().enumerate() {
            // Constants are filled once for a whole patch, so their rows are theirs alone.
            rows[id] = if matches!(op, Op::Const(_)) { fresh() } else { free.pop().unwrap_or_else(&mut fresh) };
            match op {
                Op::Previous(_) => links[id] = fresh(),
                Op::Begin(_) => open.push(id),
                Op::End(_) => {
                    let begin = open.pop().expect("blocks nest");
                    (links[id], links[begin]) = (begin, id);
                }
                _ => {}
            }
            free.extend(deaths[id].iter().filter(|&&dead| !matches!(ops[dead], Op::Const(_))).map(|&dead| rows[dead]));
        }
        let (kernel, bindings) = (launch.kernel.clone(), launch.bindings.clone());
        Self { kernel, bindings, row_axis: row_axis(launch), checked, rows, links, row_count }
    }

    /// A computed index as an offset, or `None` if it is outside the array.
    fn offset(&self, access: Access, index: f64) -> Result<Option<usize>> {
        let buffer = self.bindings[access.slot].buffer;
        let inside = (0.0..buffer.layout.index_limit() as f64).contains(&index);
        if self.checked && !inside && index != -1.0 {
            return Err(crate::backend::out_of_bounds(&self.kernel.name, buffer.name, index));
        }
        Ok::<_, Error>(inside.then_some(index as usize))
    }

    /// # Safety
    /// As for [`Routine::run`], with `row` below the patch's count.
    unsafe fn run_row(
        &self,
        patch: &Patch,
        row: usize,
        scratch: *mut f64,
        results: &mut [(Reduction, f64)],
    ) -> Result<()> {
        let length = patch.length;
        // SAFETY: rows lie inside the scratch. A result's row is never that of one of its operands.
        let row_at = |row: usize| unsafe { std::slice::from_raw_parts_mut(scratch.add(row * ROW), length) };
        // SAFETY: as above.
        let values = |id: Id| unsafe { std::slice::from_raw_parts(scratch.add(self.rows[id] * ROW), length) };
        let holds = |test: Test<Id>| {
            let test = test.map(values);
            move |i: usize| test.map(|side| side[i]).holds()
        };
        let address = |access: Access, i: usize| {
            let binding = &self.bindings[access.slot];
            let steps = row * binding.strides()[self.row_axis] + i * binding.strides()[0];
            patch.pointers[access.slot].wrapping_add(steps).wrapping_offset(binding.displacement(access) as isize)
        };
        let (mut id, mut results) = (0, results.iter_mut());
        while let Some(&op) = self.kernel.ops.get(id) {
            let result = row_at(self.rows[id]);
            match op {
                Op::Const(bits) if row == 0 => result.fill(f64::from_bits(bits)),
                Op::Const(_) | Op::Begin(None) | Op::End(None) => {}
                Op::Load(access) => {
                    let (first, step) = (address(access, 0), self.bindings[access.slot].strides()[0]);
                    // SAFETY: the launch's bounds were checked. A lead-in point may read what another tile is
                    // writing, but nothing that depends on such a value is written.
                    fill(result, |i| unsafe { first.add(i * step).read_volatile() });
                }
                Op::Gather(access, index) => {
                    for (result, &index) in result.iter_mut().zip(values(index)) {
                        // SAFETY: the offset is below the array's index limit.
                        *result = unsafe { *address(access, 0).add(self.offset(access, index)?.unwrap_or(0)) };
                    }
                }
                Op::Unary(op, a) => {
                    let a = values(a);
                    specialised!(op in Unary::{Neg, Abs, Sqrt, ToExponent, FromExponent} => fill(result, |i| op.apply(a[i])));
                }
                Op::Binary(op, a, b) => {
                    let (a, b) = (values(a), values(b));
                    specialised!(op in Binary::{Add, Sub, Mul, Div, Min, Max, And, Or, Xor} => fill(result, |i| op.apply(a[i], b[i])));
                }
                Op::MulAdd { a, b, c, negate_product, negate_addend } => {
                    let signed = |value: f64, negate: bool| if negate { -value } else { value };
                    let (a, b, c) = (values(a), values(b), values(c));
                    fill(result, |i| signed(a[i], negate_product).mul_add(b[i], signed(c[i], negate_addend)));
                }
                Op::Select(test, yes, no) => {
                    let (holds, yes, no) = (holds(test), values(yes), values(no));
                    fill(result, |i| if holds(i) { yes[i] } else { no[i] });
                }
                Op::Previous(a) if self.kernel.sweep_axis == Some(0) => fill(result, |i| values(a)[i.max(1) - 1]),
                Op::Previous(a) => {
                    result.copy_from_slice(row_at(self.links[id]));
                    row_at(self.links[id]).copy_from_slice(values(a));
                }
                Op::Store(access, a) => {
                    let (first, written) = (address(access, patch.writing.start), &values(a)[patch.writing.clone()]);
                    // SAFETY: the launch's bounds were checked, and these points are this thread's.
                    unsafe { first.copy_from_nonoverlapping(written.as_ptr(), written.len()) };
                }
                Op::Scatter { access, index, value } => {
                    for i in patch.writing.clone() {
                        if let Some(offset) = self.offset(access, values(index)[i])? {
                            // SAFETY: the offset is below the array's index limit.
                            unsafe { *address(access, 0).add(offset) = values(value)[i] };
                        }
                    }
                }
                Op::Reduce(kind, _, a) => {
                    let (_, so_far) = results.next().expect("one for each reduction");
                    *so_far = kind.fold(*so_far, &values(a)[patch.writing.clone()]);
                }
                Op::Declare(a) | Op::Get(a) => result.copy_from_slice(values(a)),
                Op::Set { variable, value } => row_at(self.rows[variable]).copy_from_slice(values(value)),
                Op::Begin(Some(test)) if !(0..length).any(holds(test)) => id = self.links[id],
                Op::End(Some(test)) if (0..length).any(holds(test)) => id = self.links[id],
                Op::Begin(_) | Op::End(_) => {}
                Op::Call(..) => unreachable!("only GPUs outline"),
            }
            id += 1;
        }
        Ok(())
    }
}

#[inline(always)]
fn fill(result: &mut [f64], value: impl Fn(usize) -> f64) {
    result.iter_mut().enumerate().for_each(|(i, result)| *result = value(i));
}

impl Routine for Interpreter {
    fn scratch_len(&self) -> usize {
        self.row_count * ROW
    }

    unsafe fn run(&self, patch: &Patch, scratch: &mut [f64], results: &mut [(Reduction, f64)]) -> Result<()> {
        assert!(patch.length <= ROW && scratch.len() >= self.scratch_len());
        // SAFETY: the caller's promise covers each row of the patch.
        (0..patch.rows).try_for_each(|row| unsafe { self.run_row(patch, row, scratch.as_mut_ptr(), results) })
    }
}
