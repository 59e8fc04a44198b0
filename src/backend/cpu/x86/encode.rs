//! Instructions and addresses, with the differences between AVX2 and AVX-512 kept in one place.
//!
//! `rdi` points into the frame and `rsi` into the constants. `rcx` is the byte offset along the row. `rax`, `rdx` and
//! `r11` are temporaries, and the other general registers hold the busiest slots' pointers.

use fluxwall_kernels::trace::Access;
use iced_x86::code_asm::{self as asm, AsmMemoryOperand, AsmRegister64, CodeAssembler};
use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;

use super::frame::{self, Frame};
use crate::backend::launch::Binding;

pub(super) const POINTER_REGISTERS: [AsmRegister64; 9] =
    [asm::rbx, asm::rbp, asm::r8, asm::r9, asm::r10, asm::r12, asm::r13, asm::r14, asm::r15];
/// Where `rsi` points among the constants, so that the first 256 are within a one-byte displacement.
pub(super) const CONSTANT_BIAS: usize = 128;

/// The AVX2 and AVX-512 forms of an instruction.
pub(super) type Forms = (Code, Code);
const LOAD: Forms = (Code::VEX_Vmovupd_ymm_ymmm256, Code::EVEX_Vmovupd_zmm_k1z_zmmm512);
const STORE: Forms = (Code::VEX_Vmovupd_ymmm256_ymm, Code::EVEX_Vmovupd_zmmm512_k1z_zmm);
const BROADCAST: Forms = (Code::VEX_Vbroadcastsd_ymm_m64, Code::EVEX_Vbroadcastsd_zmm_k1z_xmmm64);

/// Where a vector is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Register(usize),
    Constant(u64),
    /// At a word of the frame.
    Frame(usize),
    /// In a row of the frame, at the present point.
    FrameRow(usize),
    Array(Access),
}

/// iced fails only on operands that do not fit the instruction, which would be a fault here.
pub(super) fn fits<T>(result: Result<T, IcedError>) -> T {
    result.expect("operands fit the instruction")
}

pub(super) struct Encoder<'a> {
    pub code: CodeAssembler,
    pub wide: bool,
    pub frame: Frame,
    pub bindings: &'a [Binding],
    pub pointers: Vec<Option<AsmRegister64>>,
    pub constants: Vec<u64>,
    pub constant_places: FxHashMap<u64, usize>,
}

impl Encoder<'_> {
    pub fn lanes(&self) -> usize {
        if self.wide { 8 } else { 4 }
    }

    pub fn vector(&self, register: usize) -> Register {
        (if self.wide { Register::ZMM0 } else { Register::YMM0 }) + register as u32
    }

    pub fn form(&self, forms: Forms) -> Code {
        if self.wide { forms.1 } else { forms.0 }
    }

    pub fn push(&mut self, instruction: Result<Instruction, IcedError>) {
        fits(self.code.add_instruction(fits(instruction)));
    }

    fn frame_displacement(&self, word: usize) -> i64 {
        (word as i64 - self.frame.base() as i64) * 8
    }

    pub fn word(&self, word: usize) -> AsmMemoryOperand {
        asm::qword_ptr(asm::rdi + self.frame_displacement(word))
    }

    /// Whether one value in memory stands for all lanes. AVX2 has no such operand, so its constants are repeated.
    fn is_scalar(&self, place: Place) -> bool {
        match place {
            Place::Constant(_) => self.wide,
            Place::Array(access) => self.bindings[access.slot].strides()[0] == 0,
            _ => false,
        }
    }

    /// Whether an arithmetic instruction can read the place directly.
    pub fn is_operand(&self, place: Place) -> bool {
        self.wide || !self.is_scalar(place)
    }

    /// A register and a 32-bit displacement that reach a slot's pointer plus some values. It may load `rax`.
    pub fn reach(&mut self, slot: usize, values: i64) -> (AsmRegister64, i64) {
        let (bytes, in_frame) = (values * 8, self.word(frame::POINTERS + slot));
        match (self.pointers[slot], i32::try_from(bytes).is_ok()) {
            (Some(register), true) => return (register, bytes),
            (None, true) => {
                fits(self.code.mov(asm::rax, in_frame));
                return (asm::rax, bytes);
            }
            (register, false) => {
                fits(self.code.mov(asm::rax, bytes));
                fits(if let Some(register) = register {
                    self.code.add(asm::rax, register)
                } else {
                    self.code.add(asm::rax, in_frame)
                });
            }
        }
        (asm::rax, 0)
    }

    /// The address of a place in memory. It may load `rax`, so it must be the last thing before its instruction.
    pub fn address(&mut self, place: Place) -> MemoryOperand {
        let (base, along_row, displacement) = match place {
            Place::Register(_) => unreachable!("registers have no address"),
            Place::Constant(bits) => {
                let copies = if self.wide { 1 } else { 4 };
                let index = *self.constant_places.entry(bits).or_insert_with(|| {
                    self.constants.extend(std::iter::repeat_n(bits, copies));
                    self.constants.len() - copies
                });
                (asm::rsi, false, (index as i64 - CONSTANT_BIAS as i64) * 8)
            }
            Place::Frame(word) => (asm::rdi, false, self.frame_displacement(word)),
            Place::FrameRow(word) => (asm::rdi, true, self.frame_displacement(word)),
            Place::Array(access) => {
                let (base, displacement) = self.reach(access.slot, self.bindings[access.slot].displacement(access));
                (base, !self.is_scalar(place), displacement)
            }
        };
        let index = if along_row { Register::RCX } else { Register::None };
        MemoryOperand::new(base.into(), index, 1, displacement, 1, false, Register::None)
    }

    /// Builds an instruction whose last vector operand is a register or memory, and lets `finish` amend it.
    pub fn with_last(&mut self, code: Code, leading: &[Register], last: Place, finish: impl FnOnce(&mut Instruction)) {
        // iced's operand setters are simplest by position.
        let mut instruction = Instruction::with(Code::Nopd);
        instruction.set_code(code);
        for (position, &register) in (0..).zip(leading) {
            instruction.set_op_register(position, register);
        }
        let position = leading.len() as u32;
        if let Place::Register(register) = last {
            instruction.set_op_register(position, self.vector(register));
        } else {
            let memory = self.address(last);
            instruction.set_op_kind(position, iced_x86::OpKind::Memory);
            instruction.set_memory_base(memory.base);
            instruction.set_memory_index(memory.index);
            instruction.set_memory_displacement64(memory.displacement as u64);
            instruction.set_memory_displ_size(memory.displ_size);
            instruction.set_is_broadcast(self.is_scalar(last) && code != self.form(BROADCAST));
        }
        finish(&mut instruction);
        self.push(Ok(instruction));
    }

    /// `result = op(a, b)`, with an immediate if the instruction takes one.
    pub fn binary(&mut self, code: Code, result: Register, a: usize, b: Place, immediate: Option<u8>) {
        self.with_last(code, &[result, self.vector(a)], b, |instruction| set_immediate(instruction, 3, immediate));
    }

    pub fn load(&mut self, register: usize, from: Place) {
        let forms = if self.is_scalar(from) { BROADCAST } else { LOAD };
        self.with_last(self.form(forms), &[self.vector(register)], from, |_| {});
    }

    /// Stores a register; under an AVX-512 mask unless that is `Register::None`.
    pub fn store(&mut self, to: Place, register: usize, mask: Register) {
        let mut instruction = fits(Instruction::with2(self.form(STORE), self.address(to), self.vector(register)));
        instruction.set_op_mask(mask);
        self.push(Ok(instruction));
    }
}

pub(super) fn set_immediate(instruction: &mut Instruction, position: u32, immediate: Option<u8>) {
    if let Some(immediate) = immediate {
        instruction.set_op_kind(position, iced_x86::OpKind::Immediate8);
        instruction.set_immediate8(immediate);
    }
}
