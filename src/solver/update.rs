//! Work on one cell at a time: sources, the end of a stage, and the start of a run.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::sources::push;
use fluxwall_kernels::flow::{Conserved, Medium, Point};
use fluxwall_kernels::math::{dot, sum, zip_with};
use fluxwall_kernels::trace::{Field, Reduction, Value};

use super::columns::load_each;
use super::control::{self, Fault};
use super::fields::{Neighbour, Stage, load_primitive, temperature_component};
use super::limits;
use crate::backend::{Binder, Buffer, Launch};
use crate::case::{Case, Reactions, Schedule, Walls};

/// A mass fraction whose swings change nothing.
const NEGLIGIBLE: f64 = 1e-7;
/// With more species, a GPU would spend far longer compiling the stiff integrator than the rest of the case, so a run
/// whose reactions are too fast for the stages stops instead.
const MOST_SPECIES_RESCUED: usize = 20;

pub(super) fn load_conserved(case: &Case, field: Field) -> Conserved<Value> {
    case.model.conserved_from(&field.load_all(0..case.model.conserved_count()))
}

/// Whether volume sources act in a cell. The ghost-cell wall lets them act inside bodies, as MFC does.
fn takes_sources(cell: Neighbour) -> fluxwall_kernels::Test<Value> {
    if cell.case.walls == Walls::Flux { cell.marker() } else { 0.0.into() }.below(super::fields::SOLID)
}

/// Reports a fault's code, unless the cell is solid.
fn report(binder: &mut Binder, stage: Stage, cell: Neighbour, code: Value) {
    let position = (0..cell.case.grid.dims).map(|axis| cell.along(axis, |table| table.position)).sum();
    Fault::report(binder, stage, position, cell.is_solid().select(Fault::NONE, code));
}

/// Positive where a species would decay too fast for an explicit step, and grow instead. Clipping would hide that.
fn overshoot(case: &Case, point: &Point<Value>, rates: &[Value], dt: Value) -> Value {
    let most_lost = dt.recip() * case.scheme.stable_decay();
    let excess = |mass: Value, rate: Value| -rate - (mass.max(0.0) + point.density * NEGLIGIBLE) * most_lost;
    zip_with(&point.conserved.masses, rates, excess).into_iter().fold(Value::from(0.0), Value::max)
}

/// Adds the reaction source of a stage. A cell for which the step is too long gets its mean rates over the step.
pub(super) fn reactions(stage: Stage) -> Option<Launch> {
    let (Some(gas), Reactions::InStages(rescue)) = (stage.case.model.gas(), stage.case.chemistry.reactions) else {
        return None;
    };
    Some(Launch::map("reactions", stage.block.interior(), |binder| {
        let (cell, dt) = (stage.cell(binder), binder.at(stage.fields.control).load(control::DT));
        let (point, count) = (cell.point(), gas.species.len());
        let masses = &point.conserved.masses;
        let mut rates = gas.rates(cell.temperature(), masses).net;
        let is_unstable = overshoot(stage.case, &point, &rates, dt).above(0.0);
        let mut code = is_unstable.select(Fault::Overshoot.code(), Fault::NONE);
        if count <= MOST_SPECIES_RESCUED {
            rates.push(0.0.into());
            rates = Value::when(is_unstable.and(takes_sources(cell)), &rates, || {
                let reacted = rescue.react(gas, masses, point.conserved.internal_energy(), dt);
                [zip_with(masses, &reacted, |old, new| (new - old) * dt.recip()), vec![reacted[count]]].concat()
            });
            code = rates[count].above(0.0).select(Fault::Chemistry.code(), Fault::NONE);
        }
        let (accumulator, weight) =
            (binder.at(stage.fields.accumulator), stage.scalars(binder).load(control::STAGE_DT));
        let old = accumulator.load_all(0..count);
        accumulator.store_all(zip_with(&old, &rates, |old, rate| takes_sources(cell).select(old + weight * rate, old)));
        report(binder, stage, cell, code);
    }))
}

fn stirring_force(cell: Neighbour, scalars: Field) -> Vec<Value> {
    let mut force = vec![Value::from(0.0); cell.case.grid.dims];
    for wave in 0..cell.table(0).0.waves.len() {
        let [x, y] = [0, 1].map(|axis| load_each(&cell.table(axis).0.waves[wave], cell.table(axis).1));
        let travelled = |sine: Value, cosine: Value| {
            sine * scalars.load(control::WAVES + 2 * wave) - cosine * scalars.load(control::WAVES + 2 * wave + 1)
        };
        force[0] += travelled(x[0], x[1]) * y[2];
        force[1] -= travelled(x[2], x[3]) * y[0];
    }
    force
}

/// The acceleration, then the drives' force per volume, that are the same everywhere; and the heat source.
fn uniform_sources(case: &Case, scalars: Field) -> (Vec<Value>, Vec<Value>, Value) {
    let along = |axis: usize| {
        case.forcing.accelerations[axis].map_or(0.0.into(), |_| scalars.load(control::ACCELERATION + axis))
    };
    let drive = |index: usize| {
        if case.forcing.drives[index].is_on() { scalars.load(control::DRIVE + index) } else { 0.0.into() }
    };
    ((0..case.grid.dims).map(along).collect(), (0..case.grid.dims).map(drive).collect(), drive(3))
}

/// A fluid cell's rates with those sources added.
pub(super) fn with_uniform_sources(
    binder: &mut Binder,
    stage: Stage,
    point: &Point<Value>,
    rates: &Conserved<Value>,
) -> Conserved<Value> {
    let ((acceleration, force, heat), mut rates) =
        (uniform_sources(stage.case, binder.at(stage.fields.control)), rates.clone());
    let force = zip_with(&acceleration, &force, |acceleration, force| point.density * acceleration + force);
    rates.momentum = zip_with(&rates.momentum, &force, |rate, force| rate + force);
    rates.energy += heat + dot(&force, &point.primitive.velocity);
    rates
}

/// Applies body forces to a stage's combined state, and gives the inside of ghost-cell bodies their velocity.
pub(super) fn apply_forces(binder: &mut Binder, stage: Stage, cell: Neighbour, state: &mut Conserved<Value>) {
    let (scalars, dt) = (binder.at(stage.fields.control), stage.scalars(binder).load(control::STAGE_DT));
    let ((acceleration, drive, heat), mut pushed) = (uniform_sources(stage.case, scalars), state.clone());
    let force =
        zip_with(&stirring_force(cell, scalars), &drive, |force, drive| force + cell.is_solid().select(0.0, drive));
    push(&mut pushed, sum(&state.masses), &acceleration, &force, dt);
    pushed.energy += dt * cell.is_solid().select(0.0, heat);
    *state = pushed.zip(state, |pushed, still| takes_sources(cell).select(pushed, still));
    if matches!(stage.case.walls, Walls::GhostCell(_)) {
        for (axis, momentum) in state.momentum.iter_mut().enumerate() {
            *momentum = cell.is_solid().select(cell.point().density * cell.solid_velocity(axis), *momentum);
        }
    }
}

/// Reacts each cell of the accumulator, apart from the flow: for the whole step, or under Strang splitting for half.
pub(super) fn split_reactions(stage: Stage) -> Option<Launch> {
    let reactions = stage.case.chemistry.reactions;
    let gas = stage
        .case
        .model
        .gas()
        .filter(|_| matches!(reactions, Reactions::Split(_) | Reactions::Stiff(_)) && stage.is_last())?;
    let name = if matches!(reactions, Reactions::Stiff(_)) { "stiff_reactions" } else { "split_reactions" };
    Some(Launch::map(name, stage.block.interior(), |binder| {
        let (cell, accumulator) = (stage.cell(binder), binder.at(stage.fields.accumulator));
        let (state, dt) = (load_conserved(stage.case, accumulator), binder.at(stage.fields.control).load(control::DT));
        let (masses, energy) = (&state.masses, state.internal_energy());
        match reactions {
            Reactions::Split(substeps) => accumulator
                .store_all(Value::when(takes_sources(cell), masses, || substeps.react(gas, masses, energy, dt))),
            Reactions::Stiff(stiff) => {
                // A cell with no time to react ends its loop at once, and so does not hold up its neighbours.
                let mut reacted = stiff.react(gas, masses, energy, cell.is_solid().select(0.0, dt * 0.5));
                let left = reacted.pop().expect("the time left comes last");
                accumulator.store_all(cell.is_solid().select_each(masses, &reacted));
                report(binder, stage, cell, left.above(0.0).select(Fault::Chemistry.code(), Fault::NONE));
            }
            _ => unreachable!("checked above"),
        }
    }))
}

/// Ends a stage whose result is `state`: stores its primitive variables, checks them, and readies the accumulator.
pub(super) fn finish(binder: &mut Binder, stage: Stage, cell: Neighbour, accumulator: Field, state: Conserved<Value>) {
    let (case, start, scalars, results) =
        (stage.case, binder.at(stage.fields.state), stage.scalars(binder), binder.at(stage.fields.control));
    let (primitive, temperature) = case.model.primitive(&state);
    binder
        .at(stage.next_primitive)
        .store_all(primitive.flat().into_iter().chain(temperature_component(case).map(|_| temperature)));
    if stage.is_last() {
        start.store_all(state.flat());
        accumulator.store_all(state.flat());
    } else {
        // In this form a state that has not changed keeps its bits, and rounding favours neither gain nor loss.
        let blend = scalars.load(control::NEXT_BLEND);
        accumulator
            .store_all(load_conserved(case, start).zip(&state, |start, end| blend.mul_add(end - start, start)).flat());
    }
    let point = case.model.point(&primitive);
    report(binder, stage, cell, fault(case, &point));
    let needs_cfl = case.watch_cfl || matches!(case.schedule, Schedule::Cfl { .. });
    let cfl = needs_cfl.then(|| (control::STEP_LIMIT, limits::cfl_step(cell, &point)));
    let diffusion = limits::diffusion_step(cell, &point).map(|step| (control::DIFFUSION_LIMIT, step));
    for (result, step) in cfl.into_iter().chain(diffusion).filter(|_| stage.is_last() && !stage.opens_step) {
        results.reduce(Reduction::Least, result, cell.is_solid().select(f64::INFINITY, step));
    }
}

pub(super) fn finish_stage(stage: Stage) -> Launch {
    Launch::map(
        if stage.is_last() && !stage.opens_step { "finish_step" } else { "finish_stage" },
        stage.block.interior(),
        |binder| {
            let (cell, accumulator) = (stage.cell(binder), binder.at(stage.fields.accumulator));
            finish(binder, stage, cell, accumulator, load_conserved(stage.case, accumulator));
        },
    )
}

/// A fault's code. The pressure depends on every variable, so it shows a NaN in any of them.
fn fault(case: &Case, point: &Point<Value>) -> Value {
    let pressure = point.primitive.pressure;
    let stiffness = match &case.model.medium {
        Medium::Fluids(mixture) if mixture.guard_sound_speed => 1.0.into(),
        Medium::Fluids(_) => point.gamma * pressure + point.pi_inf + pressure,
        Medium::Gas { .. } => pressure,
    };
    let code = stiffness.above(0.0).select(Fault::NONE, Fault::Pressure.code());
    let code = pressure.abs().at_most(f64::MAX).select(code, Fault::NotFinite.code());
    point.density.at_most(0.0).select(Fault::Density.code(), code)
}

/// Puts the conserved form of the initial primitive variables in the accumulator.
pub(super) fn conserve(stage: Stage) -> Launch {
    Launch::map("conserve", stage.block.interior(), |binder| {
        let state = stage.case.model.conserved(&load_primitive(stage.case, binder.at(stage.primitive)));
        binder.at(stage.fields.accumulator).store_all(state.flat());
    })
}

/// One Jacobi sweep over the primitive variables, by way of a spare array.
pub(super) fn smooth(stage: Stage, spare: Buffer) -> [Launch; 2] {
    let (count, dims) = (stage.case.model.primitive_count(), stage.case.grid.dims);
    let average = Launch::map("smooth", stage.block.interior(), |binder| {
        let (own, spare) = (binder.at(stage.primitive), binder.at(spare));
        let around = |variable: usize| {
            (0..dims)
                .flat_map(|axis| [-1, 1].map(|step| own.shifted(axis, step).load(variable) - own.load(variable)))
                .sum::<Value>()
        };
        spare.store_all((0..count).map(|variable| own.load(variable) + around(variable) / (4 * dims) as f64));
    });
    let copy = Launch::map("copy", stage.block.interior(), |binder| {
        let values = binder.at(spare).load_all(0..count);
        binder.at(stage.primitive).store_all(values);
    });
    [average, copy]
}
