//! Turns each operation into instructions, inside loops over a patch's rows and their vectors.

use fluxwall_kernels::trace::{Access, Id, Kernel, Op};
use fluxwall_kernels::{Binary, Test, Unary};
use iced_x86::code_asm::{self as asm, CodeAssembler, CodeLabel};
use iced_x86::{BlockEncoderOptions, Code, Instruction, OpKind, Register};

use super::encode::{Encoder, Forms, POINTER_REGISTERS, Place, fits, set_immediate};
use super::forms::{COMPARE, binary_forms, fused_forms};
use super::frame::{self, Frame};
use super::indexed::Indices;
use super::registers::{Checkpoint, Registers};
use crate::backend::Launch;
use crate::backend::cpu::{ROW, row_axis};
use crate::backend::layout::LINE;

/// The AVX-512 mask of the lanes that write. With AVX2 `r11` holds their bits.
const WRITING: Register = Register::K7;
/// How many records ahead a list is fetched.
const LIST_LEAD: i32 = 32;
/// How many AVX-512 masks, from `k1` on, keep recent tests.
const TEST_MASKS: usize = 6;
/// The floating-point control word: round to nearest, no traps; and the bits that flush subnormal numbers to zero.
const DEFAULT_MODE: i32 = 0x1f80;
const FLUSH_SUBNORMALS: i32 = 0x8040;
pub(super) const SIGN: u64 = 1 << 63;

pub(super) struct Lowering<'a> {
    kernel: &'a Kernel,
    pub encoder: Encoder<'a>,
    pub registers: Registers,
    pub indices: Indices,
    written: Vec<bool>,
    /// The tests whose masks are still in registers, oldest first.
    masks: Vec<(Test<Id>, Register)>,
    /// Per open block: its head if it is a loop, otherwise its end and the state to return to.
    blocks: Vec<(CodeLabel, Option<Checkpoint>)>,
    carries: usize,
    reductions: usize,
}

/// The machine code of `extern "sysv64" fn(frame, constants)`, its constants and its finished frame.
pub(super) fn lower(
    kernel: &Kernel,
    launch: &Launch,
    frame: Frame,
    wide: bool,
    strict: bool,
) -> (Vec<u8>, Vec<u64>, Frame) {
    let mut busiest: Vec<usize> = (0..kernel.slots.len()).collect();
    let accesses =
        |slot: usize| kernel.count(|op| op.reads().or(op.writes()).is_some_and(|access| access.slot == slot));
    busiest.sort_by_cached_key(|&slot| std::cmp::Reverse(accesses(slot)));
    let mut pointers = vec![None; kernel.slots.len()];
    busiest.into_iter().zip(POINTER_REGISTERS).for_each(|(slot, register)| pointers[slot] = Some(register));
    let (code, bindings) = (fits(CodeAssembler::new(64)), &launch.bindings[..]);
    let mut lowering = Lowering {
        kernel,
        encoder: Encoder {
            code,
            wide,
            frame,
            bindings,
            pointers,
            constants: Vec::new(),
            constant_places: Default::default(),
        },
        registers: Registers::new(kernel, if wide { 32 } else { 16 }),
        written: kernel.slots_where(Op::writes),
        indices: Indices::default(),
        masks: Vec::new(),
        blocks: Vec::new(),
        carries: 0,
        reductions: 0,
    };
    lowering.enter(if strict { DEFAULT_MODE } else { DEFAULT_MODE | FLUSH_SUBNORMALS });
    let (axis, mut ahead) = (row_axis(launch), launch.leading_accesses(row_axis(launch)));
    ahead.iter_mut().for_each(|access| access.offset[axis] += 1);
    lowering.rows(axis, [ahead, launch.along_lists(LIST_LEAD)].concat());
    lowering.leave();
    let Encoder { mut code, constants, frame, .. } = lowering.encoder;
    (fits(code.assemble_options(0, BlockEncoderOptions::NONE)).inner.code_buffer, constants, frame)
}

impl Lowering<'_> {
    pub fn code(&mut self) -> &mut CodeAssembler {
        &mut self.encoder.code
    }

    /// Puts a label at the present place.
    pub fn mark(&mut self, mut label: CodeLabel) -> CodeLabel {
        fits(self.code().set_label(&mut label));
        fits(self.code().zero_bytes());
        label
    }

    fn here(&mut self) -> CodeLabel {
        let label = self.code().create_label();
        self.mark(label)
    }

    fn enter(&mut self, mode: i32) {
        POINTER_REGISTERS.into_iter().for_each(|register| fits(self.code().push(register)));
        let [callers, own] = [frame::CALLERS_MODE, frame::OWN_MODE].map(|word| asm::dword_ptr(self.encoder.word(word)));
        fits(self.code().vstmxcsr(callers));
        fits(self.code().mov(own, mode));
        fits(self.code().vldmxcsr(own));
        for (slot, register) in self.encoder.pointers.clone().into_iter().enumerate() {
            let pointer = self.encoder.word(frame::POINTERS + slot);
            register.into_iter().for_each(|register| fits(self.code().mov(register, pointer)));
        }
    }

    fn leave(&mut self) {
        let callers = asm::dword_ptr(self.encoder.word(frame::CALLERS_MODE));
        fits(self.code().vldmxcsr(callers));
        fits(self.code().vzeroupper());
        POINTER_REGISTERS.into_iter().rev().for_each(|register| fits(self.code().pop(register)));
        fits(self.code().ret());
    }

    fn rows(&mut self, axis: usize, ahead: Vec<Access>) {
        let row = self.here();
        fits(self.code().xor(asm::ecx, asm::ecx));
        let vector = self.here();
        self.body(ahead);
        let (step, row_bytes) = (self.encoder.lanes() as i32 * 8, self.encoder.word(frame::ROW_BYTES));
        fits(self.code().add(asm::rcx, step));
        fits(self.code().cmp(asm::rcx, row_bytes));
        fits(self.code().jb(vector));
        for (slot, binding) in
            self.encoder.bindings.iter().enumerate().filter(|(_, binding)| binding.strides()[axis] != 0)
        {
            let (register, in_frame) = (self.encoder.pointers[slot], self.encoder.word(frame::POINTERS + slot));
            let code = self.code();
            fits(code.mov(asm::rax, binding.strides()[axis] as u64 * 8));
            fits(if let Some(register) = register {
                code.add(register, asm::rax)
            } else {
                code.add(in_frame, asm::rax)
            });
        }
        let rows_left = self.encoder.word(frame::ROWS_LEFT);
        fits(self.code().dec(rows_left));
        fits(self.code().jnz(row));
    }

    /// Rows are too short, and lists too many, for the hardware to fetch them in time, so the code fetches `ahead`.
    fn body(&mut self, mut ahead: Vec<Access>) {
        self.encoder.load(0, Place::FrameRow(frame::WRITING));
        if self.encoder.wide {
            self.encoder.push(Instruction::with2(Code::EVEX_Vpmovq2m_kr_zmm, WRITING, Register::ZMM0));
        } else {
            fits(self.code().vmovmskpd(asm::r11d, asm::ymm0));
        }
        let spacing = (self.kernel.ops.len() / ahead.len().max(1)).max(1);
        for (id, &op) in self.kernel.ops.iter().enumerate() {
            if let Some(access) = ahead.pop_if(|_| id % spacing == 0) {
                let address = self.encoder.address(Place::Array(access));
                self.encoder.push(Instruction::with1(Code::Prefetcht1_m8, address));
            }
            self.registers.begin(op);
            self.operation(id, op);
            self.registers.end(&mut self.encoder);
        }
    }

    fn operation(&mut self, id: Id, op: Op) {
        match op {
            Op::Const(bits) => self.registers.homes[id] = Some(Place::Constant(bits)),
            Op::Load(access) if !self.written[access.slot] => self.registers.homes[id] = Some(Place::Array(access)),
            Op::Load(access) => self.fetch(Place::Array(access)),
            Op::Gather(access, index) => self.gather(access, index),
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::MulAdd { a, b, c, negate_product, negate_addend } => {
                self.fused([a, b, c], fused_forms(negate_product, negate_addend))
            }
            Op::Select(test, yes, no) => self.select(test, yes, no),
            Op::Call(..) => unreachable!("only GPUs outline"),
            Op::Previous(a) => self.previous(a),
            Op::Store(access, a) => self.store(access, a),
            Op::Scatter { access, index, value } => self.scatter(access, index, value),
            Op::Reduce(kind, _, a) => self.reduce(kind.operation(), a),
            Op::Declare(value) => {
                self.registers.homes[id] = Some(Place::Frame(self.encoder.frame.claim()));
                self.put(self.registers.place(id), value);
            }
            Op::Get(variable) => self.fetch(self.registers.place(variable)),
            Op::Set { variable, value } => self.put(self.registers.place(variable), value),
            Op::Begin(test) => self.begin(test),
            Op::End(test) => self.end(test),
        }
    }

    pub fn register(&mut self, id: Id) -> usize {
        self.registers.in_register(id, &mut self.encoder)
    }

    fn fetch(&mut self, from: Place) {
        let result = self.registers.result(&mut self.encoder);
        self.encoder.load(result, from);
    }

    pub fn put(&mut self, to: Place, value: Id) {
        let register = self.register(value);
        self.encoder.store(to, register, Register::None);
    }

    /// Computes the present operation's result from a register and a place.
    fn compute(&mut self, forms: Forms, a: usize, b: Place, immediate: Option<u8>) {
        let result = self.registers.result(&mut self.encoder);
        self.encoder.binary(self.encoder.form(forms), self.encoder.vector(result), a, b, immediate);
    }

    fn unary(&mut self, op: Unary, a: Id) {
        let a = self.register(a);
        let (forms, shift) = match op {
            Unary::Neg => return self.compute(binary_forms(Binary::Xor), a, Place::Constant(SIGN), None),
            Unary::Abs => return self.compute(binary_forms(Binary::And), a, Place::Constant(!SIGN), None),
            Unary::Sqrt => ((Code::VEX_Vsqrtpd_ymm_ymmm256, Code::EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er), None),
            Unary::ToExponent => ((Code::VEX_Vpsllq_ymm_ymm_imm8, Code::EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8), Some(52)),
            Unary::FromExponent => {
                ((Code::VEX_Vpsrlq_ymm_ymm_imm8, Code::EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8), Some(52))
            }
        };
        let result = self.registers.result(&mut self.encoder);
        let (code, result) = (self.encoder.form(forms), self.encoder.vector(result));
        self.encoder.with_last(code, &[result], Place::Register(a), |instruction| set_immediate(instruction, 2, shift));
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id) {
        let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let (a, b) = if commutes && self.registers.holding(a).is_none() { (b, a) } else { (a, b) };
        let (a, b) = (self.register(a), self.registers.operand(b, &mut self.encoder));
        self.compute(binary_forms(op), a, b, None);
    }

    /// The instruction overwrites one operand: best one that is done with, else one that must be loaded anyway.
    fn fused(&mut self, operands: [Id; 3], forms: [Forms; 3]) {
        let cost = |registers: &Registers, id: Id| match registers.holding(id) {
            Some(_) if registers.dies(id) => 0,
            None => 1,
            Some(_) => 2,
        };
        let overwritten = (0..3).rev().min_by_key(|&k| cost(&self.registers, operands[k])).expect("three operands");
        let [mut second, mut third] = [(overwritten + 1) % 3, (overwritten + 2) % 3];
        if self.registers.holding(operands[second]).is_none() {
            (second, third) = (third, second);
        }
        let (middle, last) =
            (self.register(operands[second]), self.registers.operand(operands[third], &mut self.encoder));
        let result =
            self.registers.holding(operands[overwritten]).filter(|_| self.registers.dies(operands[overwritten]));
        let result = result.unwrap_or_else(|| {
            let copy = self.registers.temporary(&mut self.encoder);
            self.encoder.load(copy, self.registers.place(operands[overwritten]));
            copy
        });
        self.registers.define(result);
        // The forms differ in which operand is the addend.
        let form = [second, third, overwritten].iter().position(|&k| k == 2).expect("one is the addend");
        self.encoder.binary(self.encoder.form(forms[form]), self.encoder.vector(result), middle, last, None);
    }

    /// A register with the test's outcome: a mask with AVX-512, a vector with AVX2.
    fn outcome(&mut self, test: Test<Id>) -> Register {
        if let Some(&(_, mask)) = self.masks.iter().find(|(known, _)| *known == test) {
            return mask;
        }
        // Predicates: less, less or equal, and their mirror images, all false for NaN.
        let swapped = self.registers.holding(test.low).is_none();
        let (a, b) = if swapped { (test.high, test.low) } else { (test.low, test.high) };
        let predicate = [[0x11, 0x12], [0x1e, 0x1d]][usize::from(swapped)][usize::from(test.or_equal)];
        let (a, b) = (self.register(a), self.registers.operand(b, &mut self.encoder));
        let result = if self.encoder.wide {
            let mask = if self.masks.len() == TEST_MASKS {
                self.masks.remove(0).1
            } else {
                Register::K1 + self.masks.len() as u32
            };
            self.masks.push((test, mask));
            mask
        } else {
            let temporary = self.registers.temporary(&mut self.encoder);
            self.encoder.vector(temporary)
        };
        self.encoder.binary(self.encoder.form(COMPARE), result, a, b, Some(predicate));
        result
    }

    fn blend(&mut self, result: usize, mask: Register, no: usize, yes: Place) {
        let leading = [result, no].map(|register| self.encoder.vector(register));
        if self.encoder.wide {
            self.encoder
                .with_last(Code::EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64, &leading, yes, |blend| blend.set_op_mask(mask));
        } else {
            self.encoder.with_last(Code::VEX_Vblendvpd_ymm_ymm_ymmm256_ymm, &leading, yes, |blend| {
                blend.set_op3_kind(OpKind::Register);
                blend.set_op3_register(mask);
            });
        }
    }

    fn select(&mut self, test: Test<Id>, yes: Id, no: Id) {
        let mask = self.outcome(test);
        let (no, yes) = (self.register(no), self.registers.operand(yes, &mut self.encoder));
        let result = self.registers.result(&mut self.encoder);
        self.blend(result, mask, no, yes);
    }

    fn previous(&mut self, a: Id) {
        let (a, word) = (self.register(a), frame::CARRIES + self.carries * ROW);
        self.carries += 1;
        let result = self.registers.temporary(&mut self.encoder);
        let (vector, along_x) = (self.encoder.vector(result), self.kernel.sweep_axis == Some(0));
        let carry = if along_x { Place::Frame(word) } else { Place::FrameRow(word) };
        if !along_x {
            self.encoder.load(result, carry);
        } else if self.encoder.wide {
            self.encoder.binary(Code::EVEX_Valignq_zmm_k1z_zmm_zmmm512b64_imm8, vector, a, carry, Some(7));
        } else {
            self.encoder.binary(Code::VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, vector, a, carry, Some(0x03));
            self.encoder.binary(
                Code::VEX_Vshufpd_ymm_ymm_ymmm256_imm8,
                vector,
                result,
                Place::Register(a),
                Some(0b0101),
            );
        }
        self.encoder.store(carry, a, Register::None);
        self.registers.define(result);
    }

    /// The lanes that write, in the form that [`Lowering::blend`] takes.
    fn writing(&mut self) -> Register {
        if self.encoder.wide {
            return WRITING;
        }
        let mask = self.registers.temporary(&mut self.encoder);
        self.encoder.load(mask, Place::FrameRow(frame::WRITING));
        self.encoder.vector(mask)
    }

    fn store(&mut self, access: Access, a: Id) {
        let (a, to) = (self.register(a), Place::Array(access));
        if self.encoder.wide {
            return self.encoder.store(to, a, WRITING);
        }
        // AVX2's masked store is slow on some cores, so only a row's ends use it.
        let (mask, partial, done) =
            (self.registers.temporary(&mut self.encoder), self.code().create_label(), self.code().create_label());
        fits(self.code().cmp(asm::r11d, 0b1111));
        fits(self.code().jne(partial));
        self.encoder.store(to, a, Register::None);
        fits(self.code().jmp(done));
        self.mark(partial);
        self.encoder.load(mask, Place::FrameRow(frame::WRITING));
        let (address, mask, a) = (self.encoder.address(to), self.encoder.vector(mask), self.encoder.vector(a));
        self.encoder.push(Instruction::with3(Code::VEX_Vmaskmovpd_m256_ymm_ymm, address, mask, a));
        self.mark(done);
    }

    fn reduce(&mut self, operation: Binary, a: Id) {
        let so_far = Place::Frame(frame::REDUCTIONS + self.reductions * LINE);
        self.reductions += 1;
        let (a, mask) = (self.register(a), self.writing());
        let [old, new] = [(); 2].map(|()| self.registers.temporary(&mut self.encoder));
        self.encoder.load(old, so_far);
        self.encoder.binary(self.encoder.form(binary_forms(operation)), self.encoder.vector(new), a, so_far, None);
        self.blend(new, mask, old, Place::Register(new));
        self.encoder.store(so_far, new, Register::None);
    }

    /// Puts a mask, or the sign bits of a vector, in `eax`.
    pub fn lane_bits(&mut self, from: Register) {
        if from.is_ymm() {
            return self.encoder.push(Instruction::with2(Code::VEX_Vmovmskpd_r32_ymm, Register::EAX, from));
        }
        if from.is_zmm() {
            self.encoder.push(Instruction::with2(Code::EVEX_Vpmovq2m_kr_zmm, Register::K0, from));
        }
        self.encoder.push(Instruction::with2(
            Code::VEX_Kmovb_r32_kr,
            Register::EAX,
            if from.is_zmm() { Register::K0 } else { from },
        ));
    }

    /// Clears the zero flag if the test holds at any point that exists.
    fn any(&mut self, test: Test<Id>) {
        let (outcome, live) = (self.outcome(test), self.registers.temporary(&mut self.encoder));
        self.encoder.load(live, Place::FrameRow(frame::LIVE));
        self.lane_bits(outcome);
        fits(self.code().mov(asm::edx, asm::eax));
        self.lane_bits(self.encoder.vector(live));
        fits(self.code().test(asm::eax, asm::edx));
    }

    fn begin(&mut self, test: Option<Test<Id>>) {
        let block = if let Some(test) = test {
            let end = self.code().create_label();
            self.any(test);
            fits(self.code().jz(end));
            (end, Some(self.registers.checkpoint()))
        } else {
            self.registers.flush(&mut self.encoder);
            (self.here(), None)
        };
        self.masks.clear();
        self.indices.clear();
        self.blocks.push(block);
    }

    fn end(&mut self, repeat: Option<Test<Id>>) {
        match (self.blocks.pop().expect("blocks nest"), repeat) {
            ((end, Some(checkpoint)), None) => {
                self.registers.restore(checkpoint, &mut self.encoder);
                self.mark(end);
            }
            ((head, None), Some(test)) => {
                self.any(test);
                fits(self.code().jnz(head));
            }
            _ => unreachable!("a block is a branch or a loop"),
        }
        self.masks.clear();
        self.indices.clear();
    }
}
