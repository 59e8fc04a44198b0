//! Recording numbers, and the arrays they are read from and written to.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use super::recorder::record;
use super::{Access, Id, Op, Reduction, Slot};
use crate::{Binary, Real, Test, Unary};

/// A number inside a kernel being traced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value(Kind);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Known(f64),
    /// A pending sign is folded into the operations that use the result.
    Traced {
        id: Id,
        negated: bool,
    },
}

use Kind::{Known, Traced};

impl Value {
    fn of(id: Id) -> Self {
        Self(Traced { id, negated: false })
    }

    fn shared(op: Op) -> Self {
        Self::of(record(|recorder| recorder.share(op)))
    }

    fn id(self) -> Id {
        match self.0 {
            Known(value) => record(|recorder| recorder.share(Op::Const(value.to_bits()))),
            Traced { id, negated: false } => id,
            Traced { id, negated: true } => record(|recorder| recorder.share(Op::Unary(Unary::Neg, id))),
        }
    }

    /// The value, if it is the same at every point.
    pub fn known(self) -> Option<f64> {
        if let Known(value) = self.0 { Some(value) } else { None }
    }

    /// The operand without its pending sign, and that sign.
    fn split(self) -> (Id, bool) {
        if let Traced { id, negated } = self.0 { (id, negated) } else { (self.id(), false) }
    }

    fn negated_if(self, negate: bool) -> Self {
        if negate { -self } else { self }
    }

    fn plus(self, other: Self) -> Self {
        let ((a, minus_a), (b, minus_b)) = (self.split(), other.split());
        match (minus_a, minus_b) {
            (false, true) => Self::shared(Op::Binary(Binary::Sub, a, b)),
            (true, false) => Self::shared(Op::Binary(Binary::Sub, b, a)),
            _ => Self::shared(Op::Binary(Binary::Add, Ord::min(a, b), Ord::max(a, b))).negated_if(minus_a),
        }
    }

    fn scaled(self, factor: f64) -> Self {
        match factor {
            0.0 => 0.0.into(),
            1.0 => self,
            -1.0 => -self,
            _ => {
                let (id, negated) = self.split();
                let factor = Self::from(factor).negated_if(negated);
                Self::shared(Op::Binary(Binary::Mul, id, factor.id()))
            }
        }
    }

    /// This value at the preceding point along the kernel's sweep axis.
    pub fn previous(self) -> Self {
        let Traced { id, negated } = self.0 else { return self };
        Self::shared(Op::Previous(id)).negated_if(negated)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self(Known(value))
    }
}

/// The outcome of a test between constants.
fn decided(test: Test<Value>) -> Option<bool> {
    Some(Test { low: test.low.known()?, high: test.high.known()?, or_equal: test.or_equal }.holds())
}

fn push(op: Op) -> Id {
    record(|recorder| recorder.push(op))
}

fn declare(values: &[Value]) -> Vec<Id> {
    values.iter().map(|value| push(Op::Declare(value.id()))).collect()
}

fn get(variables: &[Id]) -> Vec<Value> {
    variables.iter().map(|&variable| Value::of(push(Op::Get(variable)))).collect()
}

fn set(variables: &[Id], values: &[Value]) {
    assert_eq!(variables.len(), values.len(), "a block yields one value for each it was given");
    let values: Vec<Id> = values.iter().map(|value| value.id()).collect();
    for (&variable, value) in variables.iter().zip(values) {
        push(Op::Set { variable, value });
    }
}

impl Real for Value {
    fn unary(op: Unary, a: Self) -> Self {
        match (op, a.0) {
            (_, Known(value)) => op.apply(value).into(),
            (Unary::Neg, Traced { id, negated }) => Self(Traced { id, negated: !negated }),
            (Unary::Abs, Traced { id, .. }) => Self::shared(Op::Unary(op, id)),
            _ => Self::shared(Op::Unary(op, a.id())),
        }
    }

    fn binary(op: Binary, a: Self, b: Self) -> Self {
        match (op, a.0, b.0) {
            (_, Known(a), Known(b)) => op.apply(a, b).into(),
            (Binary::Add, Known(0.0), _) => b,
            (Binary::Add, _, Known(0.0)) | (Binary::Div, Known(0.0), _) => a,
            (Binary::Add, ..) if a == -b => 0.0.into(),
            (Binary::Add, ..) => a.plus(b),
            (Binary::Sub, ..) => a + -b,
            (Binary::Mul, Known(factor), _) => b.scaled(factor),
            (Binary::Mul, _, Known(factor)) => a.scaled(factor),
            (Binary::Div, _, Known(divisor)) => a.scaled(1.0 / divisor),
            (Binary::Mul | Binary::Div, ..) => {
                let ((a, minus_a), (b, minus_b)) = (a.split(), b.split());
                let (a, b) = if op == Binary::Mul && b < a { (b, a) } else { (a, b) };
                Self::shared(Op::Binary(op, a, b)).negated_if(minus_a != minus_b)
            }
            (Binary::Min | Binary::Max, ..) if a == b => a,
            _ => Self::shared(Op::Binary(op, a.id(), b.id())),
        }
    }

    fn mul_add(self, b: Self, c: Self) -> Self {
        if let (Some(a), Some(b), Some(c)) = (self.known(), b.known(), c.known()) {
            return f64::mul_add(a, b, c).into();
        }
        let ((a, minus_a), (b, minus_b), (c, negate_addend)) = (self.split(), b.split(), c.split());
        Self::shared(Op::MulAdd { a, b, c, negate_product: minus_a != minus_b, negate_addend })
    }

    fn select(test: Test<Self>, yes: Self, no: Self) -> Self {
        match decided(test) {
            Some(true) => yes,
            Some(false) => no,
            None if yes == no => yes,
            None => Self::shared(Op::Select(test.map(Self::id), yes.id(), no.id())),
        }
    }

    fn when(test: Test<Self>, otherwise: &[Self], body: impl FnOnce() -> Vec<Self>) -> Vec<Self> {
        if let Some(holds) = decided(test) {
            return if holds { body() } else { otherwise.to_vec() };
        }
        let variables = declare(otherwise);
        push(Op::Begin(Some(test.map(Self::id))));
        set(&variables, &test.select_each(&body(), otherwise));
        push(Op::End(None));
        get(&variables)
    }

    fn iterate(most: usize, state: &[Self], step: impl Fn(&[Self]) -> (Vec<Self>, Test<Self>)) -> Vec<Self> {
        let variables = declare(state);
        let counter = declare(&[(most as f64).into()]);
        push(Op::Begin(None));
        let (old, left) = (get(&variables), get(&counter)[0]);
        let (new, again) = step(&old);
        let running = left.above(0.0);
        let new = running.select_each(&new, &old);
        let left = again.select(left - 1.0, 0.0);
        let repeat = left.above(0.0).map(Self::id);
        set(&variables, &new);
        set(&counter, &[left]);
        push(Op::End(Some(repeat)));
        get(&variables)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $(, $assign:ident $assign_method:ident)?;)*) => {$(
        impl<T: Into<Value>> $operator<T> for Value {
            type Output = Value;
            fn $method(self, other: T) -> Value {
                Value::binary(Binary::$operator, self, other.into())
            }
        }
        $(impl $assign for Value {
            fn $assign_method(&mut self, other: Value) {
                *self = self.$method(other);
            }
        })?
    )*};
}

operators! { Add add, AddAssign add_assign; Sub sub, SubAssign sub_assign; Mul mul, MulAssign mul_assign; Div div; }

impl Neg for Value {
    type Output = Self;
    fn neg(self) -> Self {
        Self::unary(Unary::Neg, self)
    }
}

impl Sum for Value {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(0.0.into(), Add::add)
    }
}

/// A place in an array argument: at first the kernel's own point, then wherever it has been moved.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    slot: usize,
    offset: [i32; 3],
    index: Option<Value>,
}

impl Field {
    /// Adds an array argument to the kernel being traced.
    pub fn declare(slot: Slot) -> Self {
        record(|recorder| {
            recorder.slots.push(slot);
            Self { slot: recorder.slots.len() - 1, offset: [0; 3], index: None }
        })
    }

    /// The place `cells` further along an axis.
    pub fn shifted(mut self, axis: usize, cells: i32) -> Self {
        self.offset[axis] += cells;
        self
    }

    /// The place `index` values into an array that does not follow the point. Stores to a negative one are skipped.
    pub fn indexed(self, index: Value) -> Self {
        Self { index: Some(index), ..self }
    }

    fn access(self, component: usize) -> Access {
        Access { slot: self.slot, component, offset: self.offset }
    }

    pub fn load(self, component: usize) -> Value {
        let access = self.access(component);
        Value::shared(self.index.map_or(Op::Load(access), |index| Op::Gather(access, index.id())))
    }

    pub fn load_all(self, components: std::ops::Range<usize>) -> Vec<Value> {
        components.map(|component| self.load(component)).collect()
    }

    pub fn store(self, component: usize, value: Value) {
        let (access, value) = (self.access(component), value.id());
        push(self.index.map_or(Op::Store(access, value), |index| Op::Scatter { access, index: index.id(), value }));
    }

    /// Stores consecutive components, from the first.
    pub fn store_all(self, values: impl IntoIterator<Item = Value>) {
        values.into_iter().enumerate().for_each(|(component, value)| self.store(component, value));
    }

    /// Combines this entry with the `value` of every point.
    pub fn reduce(self, kind: Reduction, component: usize, value: Value) {
        push(Op::Reduce(kind, self.access(component), value.id()));
    }
}
