//! Cuts a huge kernel into functions, since compilers take more than linear time over one.
//!
//! Values that pass from one piece to another go through a workspace, an array of each thread's own. Such a kernel
//! has far more values alive than registers, so they would be in memory anyway.

use std::fmt::Write;

use fluxwall_kernels::trace::{Id, Kernel, Op};

/// A kernel with more operations than this is cut, into pieces of at most the second number.
pub(super) const HUGE: usize = 18_000;
const PIECE: usize = 1500;

/// Blocks and barriers stay in the kernel itself, each a piece alone.
fn stands_alone(op: Op) -> bool {
    matches!(op, Op::Begin(_) | Op::End(_) | Op::Previous(_))
}

/// Each operation's piece, named by its first operation.
fn pieces(ops: &[Op]) -> Vec<Id> {
    let mut first = 0;
    let piece = |id: Id| {
        if id >= first + PIECE || stands_alone(ops[id]) || stands_alone(ops[first]) {
            first = id;
        }
        first
    };
    (0..ops.len()).map(piece).collect()
}

/// The place in the workspace of each value that needs one, and the workspace's length.
fn places(kernel: &Kernel, pieces: &[Id]) -> (Vec<Option<usize>>, usize) {
    let (mut places, mut freed) = (vec![None; pieces.len()], vec![Vec::new(); pieces.len()]);
    let (mut free, mut length) = (Vec::new(), 0);
    for (id, last) in kernel.last_uses().into_iter().enumerate() {
        let op = kernel.ops[id];
        if matches!(op, Op::Declare(_)) || (pieces[last] != pieces[id] && !matches!(op, Op::Const(_))) {
            places[id] = Some(free.pop().unwrap_or_else(|| (length, length += 1).0));
            freed[last].extend(places[id]);
        }
        free.append(&mut freed[id]);
    }
    (places, length)
}

/// The kernel's body, from each operation's own statement, in which value `n` is called `vn`.
pub(super) fn body(kernel: &Kernel, statements: impl Iterator<Item = Option<String>>) -> String {
    let (ops, pieces) = (&kernel.ops, pieces(&kernel.ops));
    let (places, length) = places(kernel, &pieces);
    let (mut text, mut named_in) = (format!("double work[{}];\n", length.max(1)), pieces.clone());
    for (id, statement) in statements.enumerate() {
        let (op, piece) = (ops[id], pieces[id]);
        if piece == id {
            text += if stands_alone(op) { "{\n" } else { "[=, &work]() __attribute__((noinline)) {\n" };
        }
        for (operand, place) in op.operands().filter_map(|operand| Some((operand, places[operand]?))) {
            if std::mem::replace(&mut named_in[operand], piece) != piece {
                let kind = if matches!(ops[operand], Op::Declare(_)) { "double&" } else { "const double" };
                _ = writeln!(text, "{kind} v{operand} = work[{place}];");
            }
        }
        let statement = statement.unwrap_or_default();
        _ = match (op, places[id]) {
            (Op::Declare(_), Some(place)) => writeln!(
                text,
                "{}",
                statement.replacen(&format!("double v{id}"), &format!("double& v{id} = work[{place}]"), 1)
            ),
            (_, Some(place)) => writeln!(text, "{statement} work[{place}] = v{id};"),
            (_, None) => writeln!(text, "{statement}"),
        };
        // The brace that a block's opening stands in is closed after the block.
        text += match op {
            Op::Begin(_) => "",
            Op::End(_) => "}}\n",
            Op::Previous(_) => "}\n",
            _ if pieces.get(id + 1) != Some(&piece) => "}();\n",
            _ => "",
        };
    }
    text
}
