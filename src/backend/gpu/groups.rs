//! Gathers like operations that each take a branch or a call, so that several share one.
//!
//! NVIDIA's compiler moves nothing across either, and its IEEE division branches on extreme operands. A thread would
//! wait out each such operation, and each load after it.

use std::mem::{discriminant, take};

use fluxwall_kernels::trace::{Id, Op};

/// The most operations that wait for a group's results, since their other operands stay alive meanwhile.
const MOST_WAITING: usize = 40;

/// The operations in a new order, as runs. A run holds up to `most` of one kind that do not need each other.
pub(super) fn runs(ops: &[Op], most: &dyn Fn(Op) -> usize) -> Vec<Vec<Id>> {
    let mut grouping = Grouping { ops, most, runs: Vec::new(), open: Vec::new(), waiting: Vec::new() };
    (0..ops.len()).for_each(|id| grouping.add(id));
    grouping.close_all();
    grouping.runs
}

struct Grouping<'a> {
    ops: &'a [Op],
    most: &'a dyn Fn(Op) -> usize,
    runs: Vec<Vec<Id>>,
    /// The group that is being filled, and the operations that need its results.
    open: Vec<Id>,
    waiting: Vec<Id>,
}

impl Grouping<'_> {
    fn add(&mut self, id: Id) {
        let (op, most) = (self.ops[id], (self.most)(self.ops[id]));
        let is_pure = op.is_arithmetic() || op.reads().is_some();
        let is_unlike = |&other: &Id| most > 1 && discriminant(&self.ops[other]) != discriminant(&op);
        if !is_pure || self.open.iter().any(is_unlike) {
            self.close_all();
        }
        if op.operands().any(|operand| self.open.contains(&operand) || self.waiting.contains(&operand)) {
            self.waiting.push(id);
        } else if most > 1 {
            self.open.push(id);
        } else {
            return self.runs.push(vec![id]);
        }
        if (most > 1 && self.open.len() == most) || self.waiting.len() > MOST_WAITING {
            self.close();
        }
    }

    fn close(&mut self) {
        self.runs.push(take(&mut self.open));
        take(&mut self.waiting).into_iter().for_each(|id| self.add(id));
    }

    fn close_all(&mut self) {
        while !self.open.is_empty() {
            self.close();
        }
    }
}

#[cfg(test)]
mod tests {
    use fluxwall_kernels::Binary;
    use fluxwall_kernels::trace::Value;

    use super::*;
    use crate::backend::{Device, Launch, Layout};

    #[test]
    fn only_independent_divisions_share_a_run() {
        let array = Device::dry().allocate("array", Layout::list(4, 9)).unwrap();
        let launch = Launch::map("divide", array.layout().interior(), |binder| {
            let values = binder.at(array).load_all(0..9);
            let total: Value = values[1..].iter().map(|&value| value / values[0]).sum();
            binder.at(array).store(0, values[0] / total);
        });
        let (ops, divides) = (&launch.kernel.ops, |op| matches!(op, Op::Binary(Binary::Div, ..)));
        let runs = runs(ops, &|op| if divides(op) { 6 } else { 1 });
        let divisions = runs.iter().filter(|run| divides(ops[run[0]]));
        assert_eq!(Vec::from_iter(divisions.map(Vec::len)), [6, 2, 1]);
        assert_eq!(runs.concat().len(), ops.len());
    }
}
