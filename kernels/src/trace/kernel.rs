//! The recorded form of a kernel, which backends compile.

use super::Function;
use crate::{Binary, Test, Unary};

/// Position of an operation in [`Kernel::ops`]; it also names the operation's result.
pub type Id = usize;

/// One array argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub name: &'static str,
    /// Whether the address follows the kernel's point along each axis. If not, all points see the same value.
    pub follows: [bool; 3],
}

/// A component of a slot, at a fixed distance in cells from the kernel's point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub slot: usize,
    pub component: usize,
    pub offset: [i32; 3],
}

/// The reductions whose results do not depend on the order of their operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Operands must not be negative, and NaN is ignored.
    Least,
    /// A sum of whole numbers, which is exact up to 2⁵³.
    Count,
}

impl Reduction {
    /// It takes the operand first, and the result so far second.
    pub fn operation(self) -> Binary {
        if self == Self::Least { Binary::Min } else { Binary::Add }
    }

    pub fn identity(self) -> f64 {
        if self == Self::Least { f64::INFINITY } else { 0.0 }
    }

    pub fn fold(self, so_far: f64, operands: &[f64]) -> f64 {
        operands.iter().fold(so_far, |so_far, &operand| self.operation().apply(operand, so_far))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a double.
    Const(u64),
    Load(Access),
    /// A load displaced by a computed count of values, which is clamped to the array.
    Gather(Access, Id),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    /// `±a·b ± c`, rounded once.
    MulAdd {
        a: Id,
        b: Id,
        c: Id,
        negate_product: bool,
        negate_addend: bool,
    },
    Select(Test<Id>, Id, Id),
    /// Only [`Kernel::outlined`] makes these.
    Call(Function, Id),
    /// The operand's value at the preceding point along the sweep axis.
    Previous(Id),
    Store(Access, Id),
    /// A displaced store, skipped where `index` is negative.
    Scatter {
        access: Access,
        index: Id,
        value: Id,
    },
    /// Combines one array entry with the operands of all points.
    Reduce(Reduction, Access, Id),
    /// A variable with its first value. Only variables carry results out of a block.
    Declare(Id),
    Get(Id),
    Set {
        variable: Id,
        value: Id,
    },
    /// Opens a block that may be skipped if the test holds in no lane. Without a test it always runs.
    Begin(Option<Test<Id>>),
    /// Closes a block, which repeats while the test holds in any lane.
    End(Option<Test<Id>>),
}

impl Op {
    /// The same operation on other operands.
    pub fn map(self, mut f: impl FnMut(Id) -> Id) -> Self {
        match self {
            Self::Const(_) | Self::Load(_) => self,
            Self::Gather(access, index) => Self::Gather(access, f(index)),
            Self::Unary(op, a) => Self::Unary(op, f(a)),
            Self::Binary(op, a, b) => Self::Binary(op, f(a), f(b)),
            Self::MulAdd { a, b, c, negate_product, negate_addend } => {
                Self::MulAdd { a: f(a), b: f(b), c: f(c), negate_product, negate_addend }
            }
            Self::Select(test, yes, no) => Self::Select(test.map(&mut f), f(yes), f(no)),
            Self::Call(function, a) => Self::Call(function, f(a)),
            Self::Previous(a) => Self::Previous(f(a)),
            Self::Store(access, a) => Self::Store(access, f(a)),
            Self::Scatter { access, index, value } => Self::Scatter { access, index: f(index), value: f(value) },
            Self::Reduce(kind, access, a) => Self::Reduce(kind, access, f(a)),
            Self::Declare(a) => Self::Declare(f(a)),
            Self::Get(variable) => Self::Get(f(variable)),
            Self::Set { variable, value } => Self::Set { variable: f(variable), value: f(value) },
            Self::Begin(test) => Self::Begin(test.map(|test| test.map(f))),
            Self::End(test) => Self::End(test.map(|test| test.map(f))),
        }
    }

    pub fn operands(self) -> impl Iterator<Item = Id> {
        let (mut found, mut count) = ([0; 4], 0);
        self.map(|id| {
            found[count] = id;
            count += 1;
            id
        });
        found.into_iter().take(count)
    }

    pub fn reads(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Gather(access, _) => Some(access),
            _ => None,
        }
    }

    pub fn writes(self) -> Option<Access> {
        match self {
            Self::Store(access, _) | Self::Scatter { access, .. } | Self::Reduce(_, access, _) => Some(access),
            _ => None,
        }
    }

    /// Whether this is a floating-point operation, as opposed to data movement or control.
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Unary(..) | Self::Binary(..) | Self::MulAdd { .. } | Self::Select(..) | Self::Call(..))
    }
}

/// The work of one point, in single-assignment form. Constants come first; writes stand outside all blocks.
///
/// Points run in any order. So a location that is written may be read only by the point that writes it, through the
/// same slot; that read sees the value from before the launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub name: String,
    pub slots: Vec<Slot>,
    pub ops: Vec<Op>,
    /// The axis along which [`Op::Previous`] looks.
    pub sweep_axis: Option<usize>,
}

impl Kernel {
    /// How many points before a run of points must be evaluated, without writing, to feed [`Op::Previous`].
    pub fn lag(&self) -> usize {
        let mut depth = vec![0; self.ops.len()];
        for (id, &op) in self.ops.iter().enumerate() {
            let deepest = op.operands().map(|operand| depth[operand]).max().unwrap_or(0);
            depth[id] = deepest + usize::from(matches!(op, Op::Previous(_)));
            if let Op::Set { variable, .. } = op {
                depth[variable] = depth[id];
            }
        }
        depth.into_iter().max().unwrap_or(0)
    }

    pub fn count(&self, wanted: impl Fn(Op) -> bool) -> usize {
        self.ops.iter().filter(|&&op| wanted(op)).count()
    }

    /// The arithmetic that every point does: none from blocks that may be skipped, and a loop's body once.
    pub fn least_arithmetic(&self) -> usize {
        let mut open: Vec<bool> = Vec::new();
        let is_sure = |op: &&Op| {
            match op {
                Op::Begin(test) => open.push(test.is_some()),
                Op::End(_) => _ = open.pop(),
                _ => {}
            }
            op.is_arithmetic() && !open.contains(&true)
        };
        self.ops.iter().filter(is_sure).count()
    }

    /// For each slot, whether `access` finds it in any operation.
    pub fn slots_where(&self, access: impl Fn(Op) -> Option<Access>) -> Vec<bool> {
        let mut found = vec![false; self.slots.len()];
        self.ops.iter().filter_map(|&op| access(op)).for_each(|access| found[access.slot] = true);
        found
    }

    /// Keeps the operations listed in `order`, which must name operands before their uses.
    pub fn reorder(&mut self, order: impl IntoIterator<Item = Id>) {
        let mut renamed = vec![Id::MAX; self.ops.len()];
        let moved = order.into_iter().enumerate().map(|(new, old)| {
            renamed[old] = new;
            self.ops[old].map(|operand| renamed[operand])
        });
        self.ops = moved.collect();
    }

    /// The position after which each result is dead. One that a loop reads lives to that loop's end.
    pub fn last_uses(&self) -> Vec<Id> {
        let mut last: Vec<Id> = (0..self.ops.len()).collect();
        let mut open = Vec::new();
        for (id, &op) in self.ops.iter().enumerate() {
            op.operands().for_each(|operand| last[operand] = id);
            match op {
                Op::Begin(_) => open.push(id),
                Op::End(repeat) => {
                    let begin = open.pop().expect("blocks nest");
                    if repeat.is_some() {
                        last[..begin].iter_mut().filter(|last| **last > begin).for_each(|last| *last = id);
                    }
                }
                _ => {}
            }
        }
        last
    }
}
