//! Vector register allocation in one pass: when none is free, the value needed last gives way (Belady's rule).

use fluxwall_kernels::trace::{Id, Kernel, Op};
use iced_x86::Register;

use super::encode::{Encoder, Place};

/// Which value each register held, and which values had a copy in memory, on entering a block that may be skipped.
pub(super) struct Checkpoint {
    held: Vec<Option<Id>>,
    unsaved: Vec<Id>,
}

pub(super) struct Registers {
    held: Vec<Option<Id>>,
    /// Registers that the present operation uses, as a bit set.
    pinned: u32,
    /// Where each value can be read from memory, if anywhere.
    pub homes: Vec<Option<Place>>,
    /// Each value's coming uses, the next one last.
    uses: Vec<Vec<Id>>,
    last_uses: Vec<Id>,
    deaths: Vec<Vec<Id>>,
    position: Id,
}

impl Registers {
    pub fn new(kernel: &Kernel, count: usize) -> Self {
        let (ops, last_uses) = (&kernel.ops, kernel.last_uses());
        let (mut uses, mut deaths) = (vec![Vec::new(); ops.len()], vec![Vec::new(); ops.len()]);
        for id in (0..ops.len()).rev() {
            ops[id].operands().for_each(|operand| uses[operand].push(id));
            deaths[last_uses[id]].push(id);
        }
        Self { held: vec![None; count], pinned: 0, homes: vec![None; ops.len()], uses, last_uses, deaths, position: 0 }
    }

    /// Starts on the next operation.
    pub fn begin(&mut self, op: Op) {
        for operand in op.operands() {
            self.uses[operand].pop();
            self.pinned |= self.holding(operand).map_or(0, |register| 1 << register);
        }
    }

    /// Ends the present operation, and frees what it was the last to need.
    pub fn end(&mut self, encoder: &mut Encoder) {
        for dead in std::mem::take(&mut self.deaths[self.position]) {
            self.forget_home(dead, encoder);
            if let Some(register) = self.holding(dead) {
                self.held[register] = None;
            }
        }
        (self.pinned, self.position) = (0, self.position + 1);
    }

    fn forget_home(&mut self, id: Id, encoder: &mut Encoder) {
        if let Some(Place::Frame(word)) = self.homes[id].take() {
            encoder.frame.release(word);
        }
    }

    pub fn holding(&self, id: Id) -> Option<usize> {
        self.held.iter().position(|&held| held == Some(id))
    }

    /// Whether the present operation is the last to need the value.
    pub fn dies(&self, id: Id) -> bool {
        self.last_uses[id] == self.position
    }

    fn wait(&self, id: Id) -> usize {
        self.uses[id].last().map_or(usize::MAX / 4, |next| next - self.position)
    }

    fn save(&mut self, register: usize, encoder: &mut Encoder) {
        if let Some(id) = self.held[register].take().filter(|&id| self.homes[id].is_none()) {
            let home = Place::Frame(encoder.frame.claim());
            encoder.store(home, register, Register::None);
            self.homes[id] = Some(home);
        }
    }

    /// A register for the rest of the present operation.
    pub fn temporary(&mut self, encoder: &mut Encoder) -> usize {
        // A value that is already in memory costs only a load to bring back.
        let expendable = |register: usize| {
            self.held[register].map_or(usize::MAX, |id| self.wait(id) << usize::from(self.homes[id].is_some()))
        };
        let candidates = (0..self.held.len()).rev().filter(|register| self.pinned & (1 << register) == 0);
        let register =
            candidates.max_by_key(|&register| expendable(register)).expect("an operation pins few registers");
        self.save(register, encoder);
        self.pinned |= 1 << register;
        register
    }

    pub fn in_register(&mut self, id: Id, encoder: &mut Encoder) -> usize {
        self.holding(id).unwrap_or_else(|| {
            let register = self.temporary(encoder);
            encoder.load(register, self.place(id));
            self.held[register] = Some(id);
            register
        })
    }

    pub fn place(&self, id: Id) -> Place {
        self.holding(id).map(Place::Register).or(self.homes[id]).expect("a live value is somewhere")
    }

    /// The value as an instruction's last operand: straight from memory, unless it is needed again soon.
    pub fn operand(&mut self, id: Id, encoder: &mut Encoder) -> Place {
        let place = self.place(id);
        if encoder.is_operand(place) && self.wait(id) > self.held.len() / 2 {
            return place;
        }
        Place::Register(self.in_register(id, encoder))
    }

    /// A register for the present operation's result, which may be that of an operand it is the last to need.
    pub fn result(&mut self, encoder: &mut Encoder) -> usize {
        let reusable = (0..self.held.len()).find(|&register| self.held[register].is_some_and(|id| self.dies(id)));
        let register = reusable.unwrap_or_else(|| self.temporary(encoder));
        self.define(register);
        register
    }

    /// Notes that a register now holds the present operation's result.
    pub fn define(&mut self, register: usize) {
        self.held[register] = Some(self.position);
    }

    /// Moves all values to memory, as a loop's head and tail must agree on where they are.
    pub fn flush(&mut self, encoder: &mut Encoder) {
        (0..self.held.len()).for_each(|register| self.save(register, encoder));
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let unsaved = self.held.iter().flatten().copied().filter(|&id| self.homes[id].is_none());
        Checkpoint { held: self.held.clone(), unsaved: unsaved.collect() }
    }

    /// Puts everything back as it was, so that the path that skips a block pays nothing for it.
    pub fn restore(&mut self, checkpoint: Checkpoint, encoder: &mut Encoder) {
        for (register, wanted) in checkpoint.held.into_iter().enumerate() {
            let wanted = wanted.filter(|&id| self.last_uses[id] > self.position);
            if let Some(id) = wanted.filter(|_| self.held[register] != wanted) {
                encoder.load(register, self.homes[id].expect("a value that left its register was saved"));
            }
            self.held[register] = wanted;
        }
        checkpoint.unsaved.into_iter().for_each(|id| self.forget_home(id, encoder));
    }
}
