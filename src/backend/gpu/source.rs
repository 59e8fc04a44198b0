//! Writes a kernel as CUDA or HIP source. Only numbers and names from this crate enter it, never a user's text.

use std::fmt::Write;
use std::ops::RangeFrom;

use fluxwall_kernels::trace::{Access, Function, Id, Kernel, Op, Reduction};
use fluxwall_kernels::{Binary, Test, Unary};

use super::pattern::{Form, MOST_PARTS, Pattern, THREADS};
use super::{Vendor, groups, pieces};
use crate::backend::Launch;

/// From this many points on, arrays outgrow the cache, and strides are constants of the code. Smaller launches share
/// one kernel among all grids.
const LARGE: usize = 1 << 19;
/// With more arithmetic than this in every point, code outgrows an NVIDIA GPU's instruction cache, and its time follows
/// its length. It is then kept short: `exp` and `ln` are calls.
const LONG: usize = 8000;
/// IEEE divisions that share one test for extreme operands.
const QUOTIENTS_TOGETHER: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceOptions {
    pub vendor: Vendor,
    pub strict: bool,
    pub checked: bool,
}

/// A kernel's arguments after its pointers. All are 64 bits wide.
pub(super) fn sizes(launch: &Launch, pattern: Pattern) -> Vec<u64> {
    let mut sizes = launch.region.extent.to_vec();
    sizes.push(pattern.segment());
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

#[derive(Clone, Copy)]
struct Writer<'a> {
    launch: &'a Launch,
    /// The launch's kernel, or a part of it.
    kernel: &'a Kernel,
    pattern: Pattern,
    written: &'a [bool],
    groups_quotients: bool,
}

pub(super) fn source(launch: &Launch, form: Form, options: SourceOptions) -> String {
    let written = &launch.kernel.slots_where(Op::writes);
    let is_long = launch.kernel.least_arithmetic() > LONG || launch.kernel.ops.len() > pieces::HUGE;
    // AMD's IEEE division has no branch, and its caches are others.
    let [groups_quotients, calls] = [options.strict, is_long].map(|flag| flag && options.vendor == Vendor::Cuda);
    let outlined = calls.then(|| launch.kernel.outlined());
    let kernel = outlined.as_ref().unwrap_or(&launch.kernel);
    let writer = Writer { launch, kernel, pattern: form.pattern, written, groups_quotients };
    let functions: String =
        Function::ALL.into_iter().filter(|_| calls).map(|function| writer.function(function)).collect();
    let body = match writer.pattern {
        Pattern::March { axis, .. } => writer.march(axis),
        Pattern::Map { parts: 2.. } => {
            let part =
                |(index, kernel)| format!("if (blockIdx.z == {index}u) {{\n{}}}\n", Writer { kernel, ..writer }.body());
            launch.kernel.parts(MOST_PARTS).iter().enumerate().map(part).collect()
        }
        _ => writer.prefetches(2) + &writer.body(),
    };
    let (strict, checked) = (u8::from(options.strict), u8::from(options.checked));
    format!(
        "#define STRICT {strict}\n#define CHECKED {checked}\n{}\n{}\n{functions}{}{body}}}\n",
        options.vendor.prelude(),
        include_str!("prelude.h"),
        writer.head(form.resident_blocks)
    )
}

impl Writer<'_> {
    /// Defines a function, and its form for two arguments at once.
    fn function(&self, function: Function) -> String {
        let kernel = &function.kernel();
        let writer = Writer { kernel, ..*self };
        let line = |(id, &op): (Id, &Op)| match op {
            Op::Load(_) => Some(format!("const double v{id} = x;\n")),
            Op::Store(_, result) => Some(format!("return v{result};\n")),
            _ => writer.statement(id, op, &mut (0..)).map(|line| line + "\n"),
        };
        let body: String = kernel.ops.iter().enumerate().filter_map(line).collect();
        format!(
            "__device__ __forceinline__ double {function:?}_inline(double x) {{\n{body}}}\n\
             __device__ __noinline__ double {function:?}(double x) {{ return {function:?}_inline(x); }}\n\
             __device__ __noinline__ double2 {function:?}(double x, double y) {{ return {{{function:?}_inline(x), {function:?}_inline(y)}}; }}\n"
        )
    }

    fn body(&self) -> String {
        let mut carried = 0..;
        let (all, mut statement) =
            (0..self.kernel.ops.len(), |id| self.statement(id, self.kernel.ops[id], &mut carried));
        if all.len() > pieces::HUGE {
            return pieces::body(self.kernel, all.map(statement));
        }
        let most = |op: Op| match op {
            Op::Binary(Binary::Div, ..) if self.groups_quotients => QUOTIENTS_TOGETHER,
            Op::Call(Function::Exp, _) => 2,
            _ => 1,
        };
        let lines =
            |run: Vec<Id>| self.quotients(&run).or_else(|| self.paired_calls(&run)).or_else(|| statement(run[0]));
        groups::runs(&self.kernel.ops, &most).into_iter().filter_map(lines).map(|line| line + "\n").collect()
    }

    /// The statements of a run, if it is one of two calls.
    fn paired_calls(&self, run: &[Id]) -> Option<String> {
        let [first, second] = run.try_into().ok()?;
        let [Op::Call(function, a), Op::Call(_, b)] = [first, second].map(|id: Id| self.kernel.ops[id]) else {
            return None;
        };
        Some(format!("const auto [v{first}, v{second}] = {function:?}({}, {});", self.value(a), self.value(b)))
    }

    /// The statements of a run, if it is one of IEEE divisions.
    fn quotients(&self, run: &[Id]) -> Option<String> {
        if !self.groups_quotients {
            return None;
        }
        let (flag, mut usual, mut again) = (format!("sure{}", run[0]), String::new(), String::new());
        for &id in run {
            let Op::Binary(Binary::Div, a, b) = self.kernel.ops[id] else { return None };
            let (a, b) = (self.value(a), self.value(b));
            _ = writeln!(usual, "double v{id} = usual_quotient({a}, {b}, {flag});");
            _ = write!(again, "v{id} = any_quotient({a}, {b}); ");
        }
        Some(format!("bool {flag} = true;\n{usual}if (__builtin_expect(!{flag}, 0)) {{ {again}}}"))
    }

    fn march(&self, axis: usize) -> String {
        let carried = 0..self.kernel.count(|op| matches!(op, Op::Previous(_)));
        let declarations: String = carried.map(|nth| format!("double carried{nth} = 1.0;\n")).collect();
        let moving = (0..self.kernel.slots.len()).filter(|&slot| self.kernel.slots[slot].follows[axis]);
        let advance: String =
            moving.map(|slot| format!("{} += {};\n", self.pointer(slot), self.stride(slot, axis))).collect();
        format!(
            "{declarations}#pragma unroll 1\nfor (unsigned step = 0; step < steps; ++step) {{\n\
             const bool writes = step >= {}u;\n{}{}{advance}}}\n",
            self.kernel.lag(),
            self.prefetches(axis),
            self.body()
        )
    }

    /// A sweep has too few threads in flight to hide the latency of main memory once for each variable. So a point
    /// begins by asking for all the lines that it will be the first to read.
    fn prefetches(&self, axis: usize) -> String {
        let read = self.kernel.slots_where(Op::reads);
        let is_wanted = |access: &Access| read[access.slot] && self.kernel.sweep_axis.is_some() && self.is_large();
        let lines = self.launch.leading_accesses(axis).into_iter().filter(is_wanted);
        lines.map(|access| format!("PREFETCH({});\n", self.element(access, ""))).collect()
    }

    fn is_large(&self) -> bool {
        self.launch.points() >= LARGE
    }

    fn pointer(&self, slot: usize) -> String {
        format!("{}{slot}", self.kernel.slots[slot].name)
    }

    /// An argument, or its value if the launch is large enough to be worth compiling for its own sizes.
    fn size(&self, name: &str, slot: usize, value: usize) -> String {
        if self.is_large() { format!("{value}ll") } else { format!("{name}{}", shape(self.launch, slot)) }
    }

    fn stride(&self, slot: usize, axis: usize) -> String {
        let stride = self.launch.bindings[slot].strides()[axis];
        if axis == 0 { "1".to_owned() } else { self.size(["", "row", "plane"][axis], slot, stride) }
    }

    /// The signature, and source that moves each pointer to the thread's point.
    fn head(&self, resident_blocks: usize) -> String {
        let kernel = self.kernel;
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
            resident_blocks,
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

    fn value(&self, id: Id) -> String {
        match self.kernel.ops[id] {
            Op::Const(bits) if f64::from_bits(bits).is_finite() => format!("({:?})", f64::from_bits(bits)),
            Op::Const(bits) => format!("FROM_BITS({bits:#x}ull)"),
            _ => format!("v{id}"),
        }
    }

    fn test(&self, test: Test<Id>) -> String {
        format!("{} {} {}", self.value(test.low), if test.or_equal { "<=" } else { "<" }, self.value(test.high))
    }

    fn element(&self, access: Access, extra: &str) -> String {
        let pitch = self.launch.bindings[access.slot].buffer.layout.pitch();
        let pitch = if pitch == 1 { "1".to_owned() } else { self.size("pitch", access.slot, pitch) };
        let mut index = format!("{} * {pitch}", access.component);
        for axis in (0..3)
            .filter(|&axis| self.launch.bindings[access.slot].offset_strides()[axis] != 0 && access.offset[axis] != 0)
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
            Op::Load(access) if self.written[access.slot] => format!("LOAD_ONCE({})", self.element(access, "")),
            Op::Load(access) => self.element(access, ""),
            Op::Gather(access, index) => self.element(access, &format!(" + max({}, 0ll)", self.offset(access, index))),
            Op::Unary(op, a) => match (op, value(a)) {
                (Unary::Neg, a) => format!("-{a}"),
                (Unary::Abs, a) => format!("fabs({a})"),
                (Unary::Sqrt, a) => format!("root({a})"),
                (Unary::ToExponent, a) => format!("FROM_BITS(BITS({a}) << 52)"),
                (Unary::FromExponent, a) => format!("FROM_BITS(BITS({a}) >> 52)"),
            },
            Op::Binary(Binary::Div, a, b) if self.kernel.ops[a] == Op::Const(1f64.to_bits()) => {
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
            Op::Call(function, a) => format!("{function:?}({})", value(a)),
            Op::Get(variable) => value(variable),
            _ => unreachable!("{op:?} is a statement"),
        }
    }

    fn statement(&self, id: Id, op: Op, carried: &mut RangeFrom<usize>) -> Option<String> {
        Some(match op {
            Op::Const(_) => return None,
            Op::Previous(a) => self.pattern.previous(carried.next()?, &self.value(id), &self.value(a)),
            Op::Store(access, a) => format!("if (writes) {} = {};", self.element(access, ""), self.value(a)),
            Op::Scatter { access, index, value } => format!(
                "{{ const i64 at = {}; if (writes && at >= 0) {} = {}; }}",
                self.offset(access, index),
                self.element(access, " + at"),
                self.value(value)
            ),
            Op::Reduce(kind, access, a) => {
                let combine = if kind == Reduction::Least { "lower_to" } else { "count_in" };
                format!("if (writes) {combine}(&{}, {});", self.element(access, ""), self.value(a))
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
