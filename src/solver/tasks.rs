//! Lists of kernels with halo exchanges among them. The kernels between two exchanges form one program.

use super::halo::{Halo, Mail};
use crate::Result;
use crate::backend::{Device, Launch, Program};
use crate::parallel::Ranks;

pub(super) enum Task {
    Launch(Launch),
    /// Swaps the packed layers of an axis with the neighbours, and runs kernels that need none of them meanwhile.
    Exchange {
        axis: usize,
        meanwhile: Vec<Launch>,
    },
}

pub(super) fn launches(launches: impl IntoIterator<Item = Launch>) -> impl Iterator<Item = Task> {
    launches.into_iter().map(Task::Launch)
}

/// Compiled tasks: each program, with the axis that is exchanged while it runs.
pub(super) struct Routine(Vec<(Program, Option<usize>)>);

impl Routine {
    /// Compiling several together shares the work.
    pub fn prepare(device: &mut Device, lists: Vec<Vec<Task>>) -> Result<Vec<Self>> {
        let (mut programs, mut shapes): (Vec<Vec<Launch>>, Vec<Vec<Option<usize>>>) = (Vec::new(), Vec::new());
        for tasks in lists {
            let mut axes = vec![None];
            programs.push(Vec::new());
            for task in tasks {
                match task {
                    Task::Launch(launch) => programs.last_mut().expect("pushed above").push(launch),
                    Task::Exchange { axis, meanwhile } => {
                        programs.extend([meanwhile, Vec::new()]);
                        axes.extend([Some(axis), None]);
                    }
                }
            }
            shapes.push(axes);
        }
        let mut programs = device.prepare(programs)?.into_iter();
        let routine = |axes: Vec<Option<usize>>| Self(programs.by_ref().take(axes.len()).zip(axes).collect());
        Ok(shapes.into_iter().map(routine).collect())
    }

    pub fn programs(&self) -> impl Iterator<Item = Program> {
        self.0.iter().map(|(program, _)| *program)
    }

    pub fn run(&self, device: &mut Device, halo: &Halo, ranks: &Ranks) -> Result<()> {
        self.0.iter().try_for_each(|&(program, axis)| match axis {
            None => device.run(program),
            Some(axis) => Mail::exchange(&halo.mail(axis), device, ranks, program),
        })
    }
}
