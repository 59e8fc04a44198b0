//! Writes a kernel as CUDA or HIP source. Only numbers and names from this crate enter it, never a user's text.

use std::fmt::Write;

use fluxwall_kernels::trace::{Access, Id, Op};
use fluxwall_kernels::{Binary, Test, Unary};

use super::Vendor;
use super::pattern::{Pattern, THREADS};
use crate::backend::Launch;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceOptions {
    pub vendor: Vendor,
    pub strict: bool,
    pub checked: bool,
}

/// A kernel's arguments after its pointers. All are 64 bits wide.
pub(super) fn sizes(launch: &Launch) -> Vec<u64> {
    let mut sizes = launch.region.extent.to_vec();
    sizes.push(Pattern::of(launch).segment());
    for slot in (0..launch.bindings.len()).filter(|&slot| shape(launch, slot) == slot) {
        let layout = launch.bindings[slot].buffer.layout;
        sizes.extend([layout.pitch(), layout.strides()[1], layout.strides()[2], layout.index_limit()]);
    }
    sizes.into_iter().map(|size| size as u64).collect()
}

/// The first slot with the same layout. Sharing its strides lets the compiler share address arithmetic.
fn shape(launch: &Launch, slot: usize) -> usize {
    let same = |other: &crate::backend::launch::Binding| other.buffer.layout == launch.bindings[slot].buffer.layout;
    launch.bindings.iter().position(same).expect("a slot has its own layout")
}

struct Writer<'a> {
    launch: &'a Launch,
    pattern: Pattern,
    written: Vec<bool>,
    carried: usize,
}

pub fn source(launch: &Launch, options: SourceOptions) -> String {
    let kernel = &launch.kernel;
    let mut writer =
        Writer { launch, pattern: Pattern::of(launch), written: kernel.slots_where(Op::writes), carried: 0 };
    let body: String = kernel
        .ops
        .iter()
        .enumerate()
        .filter_map(|(id, &op)| writer.statement(id, op))
        .map(|line| line + "\n")
        .collect();
    let mut text = format!(
        "#define STRICT {}\n#define CHECKED {}\n{}\n{}\n{}",
        u8::from(options.strict),
        u8::from(options.checked),
        options.vendor.prelude(),
        include_str!("prelude.h"),
        writer.head()
    );
    let Pattern::March { axis, .. } = writer.pattern else { return text + &body + "}\n" };
    (0..writer.carried).for_each(|nth| _ = writeln!(text, "double carried{nth} = 1.0;"));
    _ = write!(
        text,
        "#pragma unroll 1\nfor (unsigned step = 0; step < steps; ++step) {{\nconst bool writes = step >= {}u;\n{body}",
        kernel.lag()
    );
    for slot in (0..kernel.slots.len()).filter(|&slot| kernel.slots[slot].follows[axis]) {
        _ = writeln!(text, "{} += {};", writer.pointer(slot), writer.stride(slot, axis));
    }
    text + "}\n}\n"
}

impl Writer<'_> {
    fn pointer(&self, slot: usize) -> String {
        format!("{}{slot}", self.launch.kernel.slots[slot].name)
    }

    fn stride(&self, slot: usize, axis: usize) -> String {
        if axis == 0 { "1".to_owned() } else { format!("{}{}", ["", "row", "plane"][axis], shape(self.launch, slot)) }
    }

    /// The signature, and source that moves each pointer to the thread's point.
    fn head(&self) -> String {
        let kernel = &self.launch.kernel;
        let slots = 0..kernel.slots.len();
        let mut parameters: Vec<String> = vec!["double* fault".to_owned()];
        let qualifier = |slot: usize| if self.written[slot] { "" } else { "const " };
        parameters.extend(
            slots.clone().map(|slot| format!("{}double* __restrict__ {}", qualifier(slot), self.pointer(slot))),
        );
        parameters.push("i64 extent_x, i64 extent_y, i64 extent_z, i64 segment_length".to_owned());
        let shapes = slots.clone().filter(|&slot| shape(self.launch, slot) == slot);
        parameters
            .extend(shapes.map(|slot| format!("i64 pitch{slot}, i64 row{slot}, i64 plane{slot}, i64 limit{slot}")));
        let mut head = format!(
            "extern \"C\" __global__ void BOUNDS({THREADS}, {}) {}(\n    {}) {{\n\
             const unsigned nx = extent_x, ny = extent_y, nz = extent_z, segment = segment_length;\n{}",
            self.resident_blocks(),
            kernel.name,
            parameters.join(",\n    "),
            self.pattern.locate(kernel.lag())
        );
        for slot in slots {
            for axis in (0..3).filter(|&axis| kernel.slots[slot].follows[axis]) {
                _ = writeln!(
                    head,
                    "{} += {} * (i64){};",
                    self.pointer(slot),
                    ["i", "j", "k"][axis],
                    self.stride(slot, axis)
                );
            }
        }
        head
    }

    /// Blocks that must fit on a multiprocessor, which caps the registers. Lists are short, so they get all 255.
    fn resident_blocks(&self) -> usize {
        let is_list = self.launch.kernel.slots.iter().all(|slot| !slot.follows[1]);
        match self.pattern {
            Pattern::Map if is_list => 1,
            Pattern::Map => super::tune("FW_MAP_BLOCKS", 3),
            Pattern::Lanes => super::tune("FW_LANES_BLOCKS", 3),
            Pattern::March { .. } => super::tune("FW_MARCH_BLOCKS", 3),
            Pattern::Shared { .. } => super::tune("FW_SHARED_BLOCKS", 3),
        }
    }

    fn value(&self, id: Id) -> String {
        match self.launch.kernel.ops[id] {
            Op::Const(bits) if f64::from_bits(bits).is_finite() => format!("({:?})", f64::from_bits(bits)),
            Op::Const(bits) => format!("FROM_BITS({bits:#x}ull)"),
            _ => format!("v{id}"),
        }
    }

    fn test(&self, test: Test<Id>) -> String {
        format!("{} {} {}", self.value(test.low), if test.or_equal { "<=" } else { "<" }, self.value(test.high))
    }

    fn element(&self, access: Access, extra: &str) -> String {
        let packed = self.launch.bindings[access.slot].buffer.layout.pitch() == 1;
        let pitch = if packed { "1".to_owned() } else { format!("pitch{}", shape(self.launch, access.slot)) };
        let mut index = format!("{} * {pitch}", access.component);
        for axis in
            (0..3).filter(|&axis| self.launch.kernel.slots[access.slot].follows[axis] && access.offset[axis] != 0)
        {
            _ = write!(index, " + {} * {}", access.offset[axis], self.stride(access.slot, axis));
        }
        format!("{}[{index}{extra}]", self.pointer(access.slot))
    }

    fn offset(&self, access: Access, index: Id) -> String {
        format!(
            "offset_of({}, limit{}, fault, {}.0)",
            self.value(index),
            shape(self.launch, access.slot),
            access.slot + 1
        )
    }

    fn expression(&self, op: Op) -> String {
        let value = |id: Id| self.value(id);
        match op {
            Op::Load(access) => self.element(access, ""),
            Op::Gather(access, index) => self.element(access, &format!(" + max({}, 0ll)", self.offset(access, index))),
            Op::Unary(op, a) => match (op, value(a)) {
                (Unary::Neg, a) => format!("-{a}"),
                (Unary::Abs, a) => format!("fabs({a})"),
                (Unary::Sqrt, a) => format!("root({a})"),
                (Unary::ToExponent, a) => format!("FROM_BITS(BITS({a}) << 52)"),
                (Unary::FromExponent, a) => format!("FROM_BITS(BITS({a}) >> 52)"),
            },
            Op::Binary(Binary::Div, a, b) if self.launch.kernel.ops[a] == Op::Const(1f64.to_bits()) => {
                format!("reciprocal({})", value(b))
            }
            Op::Binary(op, a, b) => match (op, value(a), value(b)) {
                (Binary::Add, a, b) => format!("{a} + {b}"),
                (Binary::Sub, a, b) => format!("{a} - {b}"),
                (Binary::Mul, a, b) => format!("{a} * {b}"),
                (Binary::Div, a, b) => format!("divide({a}, {b})"),
                (Binary::Min, a, b) => format!("{a} < {b} ? {a} : {b}"),
                (Binary::Max, a, b) => format!("{a} > {b} ? {a} : {b}"),
                (Binary::And, a, b) => format!("FROM_BITS(BITS({a}) & BITS({b}))"),
                (Binary::Or, a, b) => format!("FROM_BITS(BITS({a}) | BITS({b}))"),
                (Binary::Xor, a, b) => format!("FROM_BITS(BITS({a}) ^ BITS({b}))"),
            },
            Op::MulAdd { a, b, c, negate_product, negate_addend } => {
                let sign = |negate: bool| if negate { "-" } else { "" };
                format!("fma({}{}, {}, {}{})", sign(negate_product), value(a), value(b), sign(negate_addend), value(c))
            }
            Op::Select(test, yes, no) => format!("{} ? {} : {}", self.test(test), value(yes), value(no)),
            Op::Get(variable) => value(variable),
            _ => unreachable!("{op:?} is a statement"),
        }
    }

    fn statement(&mut self, id: Id, op: Op) -> Option<String> {
        Some(match op {
            Op::Const(_) => return None,
            Op::Previous(a) => {
                self.carried += 1;
                self.pattern.previous(self.carried - 1, &self.value(id), &self.value(a))
            }
            Op::Store(access, a) => format!("if (writes) {} = {};", self.element(access, ""), self.value(a)),
            Op::Scatter { access, index, value } => format!(
                "{{ const i64 at = {}; if (writes && at >= 0) {} = {}; }}",
                self.offset(access, index),
                self.element(access, " + at"),
                self.value(value)
            ),
            Op::ReduceMin(access, a) => {
                format!("if (writes) lower_to(&{}, {});", self.element(access, ""), self.value(a))
            }
            Op::Declare(a) => format!("double v{id} = {};", self.value(a)),
            Op::Set { variable, value } => format!("v{variable} = {};", self.value(value)),
            Op::Begin(Some(test)) => format!("if ({}) {{", self.test(test)),
            Op::Begin(None) => "#pragma unroll 1\nfor (;;) {".to_owned(),
            Op::End(Some(test)) => format!("if (!({})) break;\n}}", self.test(test)),
            Op::End(None) => "}".to_owned(),
            _ => format!("const double v{id} = {};", self.expression(op)),
        })
    }
}
