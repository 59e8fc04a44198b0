//! Rewrites that every kernel gets before any backend sees it.

use rustc_hash::FxHashSet;

use super::{Access, Id, Kernel, Op};
use crate::Binary;

pub(super) fn optimise(kernel: &mut Kernel) {
    keep(kernel, &kernel.writes());
    fuse_multiplies(kernel);
    keep(kernel, &kernel.writes());
    arrange(kernel);
}

impl Kernel {
    pub(super) fn writes(&self) -> Vec<Id> {
        (0..self.ops.len()).filter(|&id| self.ops[id].writes().is_some()).collect()
    }

    /// At most `most` kernels that share out the writes and may run side by side, each with all that its writes need.
    /// If one would read what another writes, the kernel stays whole.
    pub fn parts(&self, most: usize) -> Vec<Self> {
        let part = |writes: &[Id]| {
            let mut part = self.clone();
            keep(&mut part, writes);
            part
        };
        let writes = self.writes();
        let parts: Vec<Self> = writes.chunks(writes.len().div_ceil(most).max(1)).map(part).collect();
        let touched = |part: &Self, access: fn(Op) -> Option<Access>| -> FxHashSet<(usize, usize)> {
            part.ops.iter().filter_map(|&op| access(op)).map(|access| (access.slot, access.component)).collect()
        };
        let written = touched(self, Op::writes);
        let is_independent = |part: &Self| (&touched(part, Op::reads) & &written).is_subset(&touched(part, Op::writes));
        if parts.iter().all(is_independent) { parts } else { vec![self.clone()] }
    }
}

/// Keeps what some writes need. A variable that is read keeps its assignments, and they keep their blocks.
pub(super) fn keep(kernel: &mut Kernel, writes: &[Id]) {
    let ops = &kernel.ops;
    let mut also_needs = vec![Vec::new(); ops.len()];
    let mut open: Vec<Id> = Vec::new();
    for (id, &op) in ops.iter().enumerate() {
        match op {
            Op::Begin(_) => open.push(id),
            Op::End(_) => also_needs[open.pop().expect("blocks nest")].push(id),
            Op::Set { variable, .. } => {
                also_needs[variable].push(id);
                also_needs[id].extend(open.last());
            }
            _ => {}
        }
    }
    let mut needed = vec![false; ops.len()];
    let mut pending: Vec<Id> = writes.to_vec();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut needed[id], true) {
            pending.extend(ops[id].operands().chain(also_needs[id].iter().copied()));
        }
    }
    kernel.reorder((0..needed.len()).filter(|&id| needed[id]));
}

/// Turns `a·b ± c` into one operation wherever the rounded product is needed for nothing else.
///
/// So a flux that is handed to the next cell is rounded before either cell uses it, which conservation needs.
/// A difference of two products is left alone, so that equal products cancel exactly.
fn fuse_multiplies(kernel: &mut Kernel) {
    let ops = &mut kernel.ops;
    let is_product = |op: Op| matches!(op, Op::Binary(Binary::Mul, ..));
    let mut fusable: Vec<bool> = ops.iter().map(|&op| is_product(op)).collect();
    for &op in ops.iter() {
        match op {
            Op::Binary(Binary::Sub, a, b) if !(is_product(ops[a]) && is_product(ops[b])) => {}
            Op::Binary(Binary::Add, ..) => {}
            _ => op.operands().for_each(|operand| fusable[operand] = false),
        }
    }
    for id in 0..ops.len() {
        let Op::Binary(kind @ (Binary::Add | Binary::Sub), left, right) = ops[id] else { continue };
        let subtracts = kind == Binary::Sub;
        let (product, c) = if fusable[right] { (right, left) } else { (left, right) };
        if let (true, Op::Binary(_, a, b)) = (fusable[product], ops[product]) {
            let negate_product = subtracts && product == right;
            ops[id] = Op::MulAdd { a, b, c, negate_product, negate_addend: subtracts && !negate_product };
        }
    }
}

/// Puts constants first, and writes to slots that are also read last, so that no read follows a write.
fn arrange(kernel: &mut Kernel) {
    let read = kernel.slots_where(Op::reads);
    let mut order: Vec<Id> = (0..kernel.ops.len()).collect();
    order.sort_by_key(|&id| match kernel.ops[id] {
        Op::Const(_) => 0,
        op => 1 + u8::from(op.writes().is_some_and(|access| read[access.slot])),
    });
    kernel.reorder(order);
}
