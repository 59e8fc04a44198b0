//! Orders a kernel's operations for an out-of-order core.
//!
//! Traced code finishes one long chain (a variable's reconstruction, an exponential) before it starts the next, and
//! the core cannot look far enough ahead to overlap them. List scheduling within a window interleaves a few chains;
//! the window bounds how many values are alive at once.

use fluxwall_kernels::trace::{Id, Kernel, Op};
use fluxwall_kernels::{Binary, Unary};

const WINDOW: usize = 80;

/// In issue slots, of which a cycle has two.
fn latency(op: Op) -> usize {
    match op {
        Op::Unary(Unary::Sqrt, _) | Op::Gather(..) => 40,
        Op::Binary(Binary::Div, ..) => 30,
        Op::Unary(..) | Op::Binary(Binary::And | Binary::Or | Binary::Xor, ..) => 2,
        Op::Const(_) | Op::Load(_) => 0,
        _ => 8,
    }
}

pub(super) fn interleave(kernel: &mut Kernel) {
    let (ops, read) = (&kernel.ops, kernel.slots_where(Op::reads));
    let stays = |op: Op| match op {
        Op::Begin(_) | Op::End(_) | Op::Set { .. } | Op::Reduce(..) => true,
        _ => op.writes().is_some_and(|access| read[access.slot]),
    };
    let mut order = Vec::with_capacity(ops.len());
    // When each scheduled result is ready.
    let mut ready: Vec<Option<usize>> = vec![None; ops.len()];
    let (mut waiting, mut next, mut now): (Vec<Id>, Id, usize) = (Vec::new(), 0, 0);
    while order.len() < ops.len() {
        while next < ops.len()
            && waiting.first().is_none_or(|&oldest| next < oldest + WINDOW && !stays(ops[oldest]) && !stays(ops[next]))
        {
            waiting.push(next);
            next += 1;
        }
        let start = |id: Id| ops[id].operands().try_fold(now, |start, operand| Some(start.max(ready[operand]?)));
        let mut best = (usize::MAX, 0);
        for (place, &id) in waiting.iter().enumerate() {
            best = best.min((start(id).unwrap_or(usize::MAX), place));
            if best.0 == now {
                break;
            }
        }
        let id = waiting.remove(best.1);
        ready[id] = Some(best.0 + latency(ops[id]));
        now = best.0 + usize::from(latency(ops[id]) > 0);
        order.push(id);
    }
    kernel.reorder(order);
}
