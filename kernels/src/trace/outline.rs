//! Finds the elementary functions in a traced kernel, for backends whose code must be short.

use super::passes::keep;
use super::{Field, Id, Kernel, Op, Slot, trace};
use crate::Binary;
use crate::math::{exp, ln};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Exp,
    Ln,
}

impl Function {
    pub const ALL: [Self; 2] = [Self::Exp, Self::Ln];

    /// A kernel that loads the argument, and stores the result of its last operation.
    pub fn kernel(self) -> Kernel {
        trace(&format!("{self:?}"), None, || {
            let place = Field::declare(Slot { name: "argument", follows: [false; 3] });
            place.store(0, if self == Self::Exp { exp(place.load(0)) } else { ln(place.load(0)) });
        })
    }
}

impl Kernel {
    /// The same arithmetic, with an [`Op::Call`] wherever some operations are exactly those of a [`Function`].
    pub fn outlined(&self) -> Self {
        let mut kernel = self.clone();
        for function in Function::ALL {
            let pattern = function.kernel().ops;
            for (id, op) in kernel.ops.iter_mut().enumerate() {
                *op = argument(&pattern, &self.ops, id).map_or(*op, |argument| Op::Call(function, argument));
            }
        }
        keep(&mut kernel, &self.writes());
        kernel
    }
}

/// What a function's `pattern` was applied to, if it gives a result.
fn argument(pattern: &[Op], ops: &[Op], result: Id) -> Option<Id> {
    let (mut found, last) = (vec![None; pattern.len()], pattern.len() - 2);
    found[last] = Some(result);
    for own in (0..=last).rev().filter(|&own| pattern[own].reads().is_none()) {
        let (wanted, op) = (constant_last(pattern, own), constant_last(ops, found[own]?));
        let mut operands = wanted.operands().zip(op.operands());
        if wanted.map(|_| 0) != op.map(|_| 0) || operands.any(|(own, id)| *found[own].get_or_insert(id) != id) {
            return None;
        }
    }
    found[pattern.iter().position(|op| op.reads().is_some())?]
}

/// The tracer orders a sum's terms by age, and a constant may be of any age.
fn constant_last(ops: &[Op], id: Id) -> Op {
    match ops[id] {
        Op::Binary(Binary::Add, a, b) if matches!(ops[a], Op::Const(_)) => Op::Binary(Binary::Add, b, a),
        op => op,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_become_calls_unless_their_last_product_is_fused() {
        let kernel = trace("rates", None, || {
            let place = Field::declare(Slot { name: "values", follows: [true; 3] });
            let [x, y] = [0, 1].map(|component| place.load(component));
            place.store_all([exp(ln(x) * 0.3) * exp(y), exp(x) + y]);
        });
        let outlined = kernel.outlined();
        let calls = Function::ALL.map(|own| outlined.count(|op| matches!(op, Op::Call(called, _) if called == own)));
        assert_eq!(calls, [2, 1]);
        assert!(outlined.ops.len() < kernel.ops.len() / 2);
    }
}
