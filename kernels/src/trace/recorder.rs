//! The tape that values write to while a kernel is traced.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{Id, Kernel, Op, Slot, passes};

#[derive(Default)]
pub(super) struct Recorder {
    pub ops: Vec<Op>,
    pub slots: Vec<Slot>,
    /// Pure operations whose results are in scope, for sharing.
    known: FxHashMap<Op, Id>,
    /// Where each open block began.
    open: Vec<Id>,
}

impl Recorder {
    /// Records a pure operation, unless an equal one is in scope.
    pub fn share(&mut self, op: Op) -> Id {
        *self.known.entry(op).or_insert_with(|| {
            self.ops.push(op);
            self.ops.len() - 1
        })
    }

    /// Records an operation that has an effect, or sees one.
    pub fn push(&mut self, op: Op) -> Id {
        let id = self.ops.len();
        match op {
            Op::Begin(_) => self.open.push(id),
            Op::End(_) => {
                let begin = self.open.pop().expect("blocks nest");
                self.known.retain(|op, id| *id < begin || matches!(op, Op::Const(_)));
            }
            _ => assert!(
                self.open.is_empty() || (op.writes().is_none() && !matches!(op, Op::Previous(_))),
                "writes and `previous` must stand outside blocks"
            ),
        }
        self.ops.push(op);
        id
    }
}

thread_local! {
    static RECORDER: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

pub(super) fn record<T>(action: impl FnOnce(&mut Recorder) -> T) -> T {
    RECORDER.with_borrow_mut(|recorder| action(recorder.as_mut().expect("values exist only inside `trace`")))
}

/// Records what `body` does to [`super::Field`]s as a kernel. A `sweep_axis` allows [`super::Value::previous`].
pub fn trace(name: &str, sweep_axis: Option<usize>, body: impl FnOnce()) -> Kernel {
    RECORDER.set(Some(Recorder::default()));
    body();
    let Recorder { ops, slots, .. } = RECORDER.take().expect("traces do not nest");
    let mut kernel = Kernel { name: name.to_owned(), slots, ops, sweep_axis };
    passes::optimise(&mut kernel);
    assert!(sweep_axis.is_some() || kernel.lag() == 0, "`previous` needs a sweep axis");
    kernel.sweep_axis = sweep_axis.filter(|_| kernel.lag() > 0);
    kernel
}
