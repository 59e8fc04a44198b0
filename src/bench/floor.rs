//! The least time that a step could take on a device, from its measured peak rates.

use std::time::Instant;

use fluxwall_kernels::Real;
use fluxwall_kernels::trace::Value;

use crate::Result;
use crate::backend::{Device, DeviceOptions, Launch, Layout};
use crate::solver::Simulation;

pub struct Peak {
    /// Double-precision instructions per second, per lane; a fused multiply-add is one.
    pub operations: f64,
    /// Bytes per second through main memory, reads and writes together.
    pub bytes: f64,
}

/// The best of a few runs of a kernel that maps an array onto itself, in points per second.
fn rate(device: &mut Device, layout: Layout, work: impl Fn(Vec<Value>) -> Vec<Value>) -> Result<f64> {
    let (array, flag) = (device.allocate("array", layout)?, device.allocate("flag", Layout::scalars(1))?);
    let launch = Launch::map("peak", layout.interior(), |binder| {
        let cell = binder.at(array);
        cell.store_all(work(cell.load_all(0..layout.components)));
    });
    let (program, mut best) = (device.prepare(vec![vec![launch]])?[0], f64::INFINITY);
    for _ in 0..6 {
        let began = Instant::now();
        device.run(program)?;
        device.read_row(flag, &mut Vec::new())?;
        best = best.min(began.elapsed().as_secs_f64());
    }
    device.release(array);
    Ok(layout.interior().count() as f64 / best)
}

impl Peak {
    pub fn measure(options: &DeviceOptions) -> Result<Self> {
        const CHAINS: usize = 12;
        const LENGTH: usize = 100;
        let mut device = Device::open(options)?;
        let planes = if device.name() == "cpu" { 64 } else { 256 };
        let layout = Layout::field([256, 256, planes], [0; 3], CHAINS);
        let chains = |values: Vec<Value>| {
            (0..LENGTH).fold(values, |values, _| values.into_iter().map(|x| x.mul_add(x, x)).collect())
        };
        let operations = rate(&mut device, layout, chains)? * (CHAINS * LENGTH) as f64;
        let points = rate(&mut device, layout, |values| values.into_iter().map(|x| x + 1.0).collect())?;
        Ok(Self { operations, bytes: points * (2 * CHAINS * size_of::<f64>()) as f64 })
    }

    /// In seconds. Each operation that no point can skip counts once, a division too. A stage must read two states and
    /// write one.
    pub fn step_floor(&self, simulation: &Simulation) -> f64 {
        let case = simulation.case();
        let operations = |launch: &Launch| launch.kernel().least_arithmetic() * launch.points();
        let operations: usize = simulation.step_launches().map(operations).sum();
        let values = 3 * case.scheme.stages.len() * case.model.conserved_count() * simulation.block().region.count();
        (operations as f64 / self.operations).max((values * size_of::<f64>()) as f64 / self.bytes)
    }
}
