//! Gathers and scatters, lane by lane. The instructions for them are microcoded or slowed on many processors.

use fluxwall_kernels::Binary;
use fluxwall_kernels::trace::{Access, Id};
use iced_x86::code_asm as asm;
use iced_x86::{Code, Instruction, MemoryOperand, Register};

use super::encode::{Forms, Place, fits};
use super::forms::binary_forms;
use super::frame;
use super::lower::{Lowering, SIGN};
use crate::backend::layout::LINE;

const LOAD_LOW: Forms = (Code::VEX_Vmovsd_xmm_m64, Code::EVEX_Vmovsd_xmm_k1z_m64);
const LOAD_HIGH: Forms = (Code::VEX_Vmovhpd_xmm_xmm_m64, Code::EVEX_Vmovhpd_xmm_xmm_m64);
const STORE_LOW: Forms = (Code::VEX_Vmovsd_m64_xmm, Code::EVEX_Vmovsd_m64_k1_xmm);
const INSERT_PAIR: Forms =
    (Code::VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, Code::EVEX_Vinsertf64x2_zmm_k1z_zmm_xmmm128_imm8);
/// Added to a whole number below it, this leaves that number in the low bits.
const INTEGER_SHIFT: f64 = (1u64 << 52) as f64;

/// A vector of indices, the limit of its array, and whether it is for writing.
type Key = (Id, usize, bool);

/// Which vectors of indices the frame holds as integers. Most serve several components.
#[derive(Default)]
pub(super) struct Indices {
    kept: [Option<Key>; frame::KEPT_INDICES],
    oldest: usize,
}

impl Indices {
    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

fn number(value: f64) -> Place {
    Place::Constant(value.to_bits())
}

fn pair(register: usize) -> Register {
    Register::XMM0 + register as u32
}

impl Lowering<'_> {
    /// Applies operations in turn to a register, into another.
    fn chain(&mut self, result: usize, first: usize, steps: &[(Binary, Place)]) {
        for (step, &(op, operand)) in steps.iter().enumerate() {
            let (code, from) = (self.encoder.form(binary_forms(op)), if step == 0 { first } else { result });
            self.encoder.binary(code, self.encoder.vector(result), from, operand, None);
        }
    }

    /// The word of the frame from which the indices lie, clamped to the array. For writing, a lane that was outside it
    /// or that does not write is negative.
    fn integers(&mut self, access: Access, index: Id, writes: bool) -> usize {
        let limit = self.encoder.bindings[access.slot].buffer.layout.index_limit();
        let (key, word) = (Some((index, limit, writes)), |place: usize| frame::INDICES + place * LINE);
        if let Some(place) = self.indices.kept.iter().position(|kept| *kept == key) {
            return word(place);
        }
        let place = self.indices.oldest;
        (self.indices.kept[place], self.indices.oldest) = (key, (place + 1) % frame::KEPT_INDICES);
        let (index, whole) = (self.register(index), self.registers.temporary(&mut self.encoder));
        let clamp = [(Binary::Max, number(0.0)), (Binary::Min, number(limit as f64 - 1.0))];
        self.chain(whole, index, &[clamp, [Binary::Add, Binary::Xor].map(|op| (op, number(INTEGER_SHIFT)))].concat());
        if writes {
            let (skips, sign) = (self.registers.temporary(&mut self.encoder), Place::Constant(SIGN));
            let is_inside = [(Binary::Sub, number(limit as f64)), (Binary::And, Place::FrameRow(frame::WRITING))];
            self.chain(
                skips,
                index,
                &[is_inside, [(Binary::Xor, sign), (Binary::Or, Place::Register(index))]].concat(),
            );
            self.chain(skips, skips, &[(Binary::And, sign)]);
            self.chain(whole, whole, &[(Binary::Or, Place::Register(skips))]);
        }
        self.encoder.store(Place::Frame(word(place)), whole, Register::None);
        word(place)
    }

    /// The address of the entry whose index is in `rdx`. It may load `rax`.
    fn entry(&mut self, access: Access) -> MemoryOperand {
        let (base, displacement) =
            self.encoder.reach(access.slot, self.encoder.bindings[access.slot].displacement(access));
        MemoryOperand::new(base.into(), Register::RDX, 8, displacement, 1, false, Register::None)
    }

    fn load_index(&mut self, word: usize) {
        let word = self.encoder.word(word);
        fits(self.code().mov(asm::rdx, word));
    }

    pub(super) fn gather(&mut self, access: Access, index: Id) {
        let indices = self.integers(access, index, false);
        let [result, next] = [(); 2].map(|()| self.registers.temporary(&mut self.encoder));
        let entry = self.entry(access);
        for place in 0..self.encoder.lanes() / 2 {
            let into = pair(if place == 0 { result } else { next });
            self.load_index(indices + 2 * place);
            self.encoder.push(Instruction::with2(self.encoder.form(LOAD_LOW), into, entry));
            self.load_index(indices + 2 * place + 1);
            self.encoder.push(Instruction::with3(self.encoder.form(LOAD_HIGH), into, into, entry));
            if place > 0 {
                let whole = self.encoder.vector(result);
                self.encoder.push(Instruction::with4(self.encoder.form(INSERT_PAIR), whole, whole, into, place as u32));
            }
        }
        self.registers.define(result);
    }

    pub(super) fn scatter(&mut self, access: Access, index: Id, value: Id) {
        // All registers are settled before the first jump, so that every path agrees on them.
        let indices = self.integers(access, index, true);
        self.put(Place::Frame(frame::LANES), value);
        let (spare, done) = (self.registers.temporary(&mut self.encoder), self.code().create_label());
        self.encoder.load(spare, Place::Frame(indices));
        self.lane_bits(self.encoder.vector(spare));
        let all = (1 << self.encoder.lanes()) - 1;
        fits(self.code().cmp(asm::eax, all));
        fits(self.code().je(done));
        let entry = self.entry(access);
        for lane in 0..self.encoder.lanes() {
            let (skip, value) = (self.code().create_label(), self.encoder.address(Place::Frame(frame::LANES + lane)));
            self.load_index(indices + lane);
            fits(self.code().test(asm::rdx, asm::rdx));
            fits(self.code().js(skip));
            self.encoder.push(Instruction::with2(self.encoder.form(LOAD_LOW), pair(spare), value));
            self.encoder.push(Instruction::with2(self.encoder.form(STORE_LOW), entry, pair(spare)));
            self.mark(skip);
        }
        self.mark(done);
    }
}
