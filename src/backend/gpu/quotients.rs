//! Groups a kernel's IEEE divisions, so that several share one test for extreme operands.
//!
//! NVIDIA's own division branches on them, and its compiler moves nothing across a branch. A thread would then wait out
//! each division and each load after it.

use std::mem::take;

use fluxwall_kernels::Binary;
use fluxwall_kernels::trace::{Id, Kernel, Op};

/// Operands stay alive until their group's test, and so do those of what waits for the quotients.
const MOST_QUOTIENTS: usize = 6;
const MOST_WAITING: usize = 40;

/// The operations of a kernel in a new order, as runs. One of several holds only divisions that do not need each other.
pub(super) fn grouped(kernel: &Kernel) -> Vec<Vec<Id>> {
    let mut grouping = Grouping { ops: &kernel.ops, runs: Vec::new(), quotients: Vec::new(), waiting: Vec::new() };
    (0..kernel.ops.len()).for_each(|id| grouping.add(id));
    grouping.close_all();
    grouping.runs
}

struct Grouping<'a> {
    ops: &'a [Op],
    runs: Vec<Vec<Id>>,
    /// The open group, and the operations that need its results.
    quotients: Vec<Id>,
    waiting: Vec<Id>,
}

impl Grouping<'_> {
    fn add(&mut self, id: Id) {
        let op = self.ops[id];
        if !op.is_arithmetic() && op.reads().is_none() {
            self.close_all();
        }
        if op.operands().any(|operand| self.quotients.contains(&operand) || self.waiting.contains(&operand)) {
            self.waiting.push(id);
        } else if matches!(op, Op::Binary(Binary::Div, ..)) {
            self.quotients.push(id);
        } else {
            self.runs.push(vec![id]);
        }
        if self.quotients.len() == MOST_QUOTIENTS || self.waiting.len() > MOST_WAITING {
            self.close();
        }
    }

    fn close(&mut self) {
        self.runs.push(take(&mut self.quotients));
        take(&mut self.waiting).into_iter().for_each(|id| self.add(id));
    }

    fn close_all(&mut self) {
        while !self.quotients.is_empty() {
            self.close();
        }
    }
}

#[cfg(test)]
mod tests {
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
        let (runs, ops) = (grouped(&launch.kernel), &launch.kernel.ops);
        let divisions = runs.iter().filter(|run| matches!(ops[run[0]], Op::Binary(Binary::Div, ..)));
        assert_eq!(Vec::from_iter(divisions.map(Vec::len)), [6, 2, 1]);
        assert_eq!(runs.concat().len(), ops.len());
    }
}
