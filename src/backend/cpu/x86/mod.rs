//! Compiles a kernel to AVX2 or AVX-512 machine code, with iced-x86 as the assembler.
//!
//! A kernel is straight-line code apart from a few blocks, so this takes one pass and milliseconds. In return the
//! case's constants, options and strides are all fixed in the code, as on a GPU.

mod encode;
mod forms;
mod frame;
mod indexed;
mod lower;
mod registers;

use fluxwall_kernels::trace::{Op, Reduction};
use frame::Frame;
use memmap2::{Mmap, MmapMut};

use super::{Patch, Routine, schedule};
use crate::backend::Launch;
use crate::{Error, Result};

pub(super) struct MachineCode {
    code: Mmap,
    constants: Vec<u64>,
    frame: Frame,
}

pub(super) fn compile(launch: &Launch, wide: bool, strict: bool) -> Result<MachineCode> {
    let mut kernel = (*launch.kernel).clone();
    schedule::interleave(&mut kernel);
    let frame = Frame::new(kernel.count(|op| matches!(op, Op::Previous(_))));
    let (bytes, constants, frame) = lower::lower(&kernel, launch, frame, wide, strict);
    let executable = MmapMut::map_anon(bytes.len()).and_then(|mut pages| {
        pages.copy_from_slice(&bytes);
        pages.make_exec()
    });
    let code = executable
        .map_err(|error| Error::Run(format!("cannot make kernel code executable ({error}); try --backend portable")))?;
    Ok(MachineCode { code, constants, frame })
}

impl Routine for MachineCode {
    fn scratch_len(&self) -> usize {
        self.frame.len()
    }

    unsafe fn run(&self, patch: &Patch, scratch: &mut [f64], results: &mut [(Reduction, f64)]) -> Result<()> {
        self.frame.enter(patch, results, scratch);
        // SAFETY: `lower` made a function of this type. It touches the frame, the constants, and what the launch's
        // checked accesses reach from the patch's pointers; its loads overrun a row by less than the arrays' slack.
        unsafe {
            let function: extern "sysv64" fn(*mut f64, *const u64) = std::mem::transmute(self.code.as_ptr());
            function(
                scratch.as_mut_ptr().wrapping_add(self.frame.base()),
                self.constants.as_ptr().wrapping_add(encode::CONSTANT_BIAS),
            );
        }
        self.frame.leave(scratch, results);
        Ok(())
    }
}
