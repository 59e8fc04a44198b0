//! The sweep along one axis: reconstruct, solve the Riemann problem, and add the flux difference.
//!
//! A point reconstructs the cell above it and takes the rest from the point before, so each cell is reconstructed
//! once and each face solved once.

use fluxwall_kernels::flow::riemann::Flux;
use fluxwall_kernels::flow::side::Condition;
use fluxwall_kernels::flow::viscous::face_stress;
use fluxwall_kernels::flow::{Conserved, Point};
use fluxwall_kernels::math::{mean, zip_with};
use fluxwall_kernels::trace::Value;
use fluxwall_kernels::{Real, Test};

use super::characteristic::CharacteristicSide;
use super::fields::{IN_BAND, Neighbour, Stage};
use super::walls::WallKernels;
use super::{control, update, viscous};
use crate::backend::{Binder, Launch};
use crate::case::Walls;

/// What crosses a cell's upper face.
struct Crossing {
    flux: Flux<Value>,
    /// Its inviscid part.
    inviscid: Conserved<Value>,
    /// The mean of the states on its two sides.
    state: Conserved<Value>,
    /// On the radius of an axisymmetric grid, the face's part in the source `−S/y`.
    radial: Flux<Value>,
}

pub(super) struct Sweep<'a> {
    pub stage: Stage<'a>,
    pub axis: usize,
    pub characteristic: &'a [CharacteristicSide],
    pub walls: Option<&'a WallKernels>,
    /// The last sweep also ends the stage. It is the one along x, which streams through memory best.
    pub finishes: bool,
}

impl Sweep<'_> {
    pub fn launch(&self) -> Launch {
        let (stage, axis) = (self.stage, self.axis);
        Launch::sweep(["sweep_x", "sweep_y", "sweep_z"][axis], axis, stage.block.interior(), |binder| {
            let cell = stage.cell(binder);
            let crossing = self.crossing(binder, cell);
            if let Some(walls) = self.walls {
                let relative = |flux: &Conserved<Value>| {
                    flux.zip(&crossing.state, |flux, held| flux - held * cell.wall_speed(axis))
                };
                walls.tally_face(
                    binder,
                    stage,
                    cell,
                    axis,
                    &relative(&crossing.flux.conserved),
                    relative(&crossing.inviscid).momentum[axis],
                );
            }
            let rates = self.rates(cell, &crossing);
            let (accumulator, dt) =
                (binder.at(stage.fields.accumulator), stage.scalars(binder).load(control::STAGE_DT));
            let old = update::load_conserved(stage.case, accumulator);
            let reach = dt * cell.along(axis, |table| table.inverse_width);
            let mut new =
                old.zip(&rates, |old, rate| cell.is_frozen(stage.index).select(old, reach.mul_add(rate, old)));
            if axis == 0 {
                update::apply_forces(binder, stage, cell, &mut new);
            }
            if self.finishes {
                update::finish(binder, stage, cell, accumulator, new)
            } else {
                accumulator.store_all(new.flat())
            }
        })
    }

    /// Whether the upper face lies on one of the domain's sides that has a condition.
    fn on_side(&self, cell: Neighbour, side: usize, condition: Condition) -> Test<Value> {
        let applies = cell.case.sides[self.axis][side].condition == condition;
        if applies { cell.along(self.axis, |table| table.faces_from_side[side]) } else { 1.0.into() }.at_most(0.0)
    }

    /// On a Riemann-extrapolated side, the outer one of two values gives way to the inner one.
    fn extrapolated(&self, cell: Neighbour, [left, right]: [Value; 2]) -> [Value; 2] {
        let on_side = |side: usize| self.on_side(cell, side, Condition::RiemannExtrapolated);
        [on_side(0).select(right, left), on_side(1).select(left, right)]
    }

    fn crossing(&self, binder: &mut Binder, cell: Neighbour) -> Crossing {
        let (case, axis) = (cell.case, self.axis);
        let [right, left] = cell.shifted(axis, 1).face_states(axis);
        let left = left.map(Value::previous);
        let points = [0, 1].map(|side| {
            case.model.point(&left.zip(&right, |left, right| self.extrapolated(cell, [left, right])[side]))
        });
        let solution = case.scheme.riemann.solve(&case.model, &points[0], &points[1], axis);

        let (diffusive, hoop_stress) = self.diffusive_flux(cell, &points, &solution.velocity);
        let with_diffusion =
            |flux: &Flux<Value>| Flux { conserved: flux.conserved.zip(&diffusive, |a, b| a + b), ..flux.clone() };
        let mut radial = solution.flux.clone();
        radial.conserved.momentum[axis] = solution.advected_momentum + hoop_stress;
        let inviscid =
            self.characteristic.iter().fold(solution.flux, |flux, side| side.replace(binder, cell, axis, flux));
        let mut crossing = Crossing {
            flux: with_diffusion(&inviscid),
            radial: with_diffusion(&radial),
            inviscid: inviscid.conserved,
            state: points[0].conserved.zip(&points[1].conserved, mean),
        };
        if case.walls == Walls::Flux {
            self.seal(cell, &mut crossing);
        }
        crossing
    }

    /// The viscous and diffusive flux, and the hoop stress.
    fn diffusive_flux(
        &self,
        cell: Neighbour,
        points: &[Point<Value>; 2],
        velocity: &[Value],
    ) -> (Conserved<Value>, Value) {
        let (case, axis) = (cell.case, self.axis);
        let (mut flux, mut hoop_stress) = (points[0].conserved.map(|_| 0.0.into()), 0.0.into());
        if case.scheme.viscous.is_some() {
            let [left, right] = viscous::face_gradients(cell, axis);
            let mut gradients =
                [0, 1].map(|side| left.zip(&right, |left, right| self.extrapolated(cell, [left, right])[side]));
            let central = zip_with(&points[0].primitive.velocity, &points[1].primitive.velocity, mean);
            for gradient in gradients.iter_mut().filter(|_| case.grid.axisymmetric) {
                gradient.hoop = viscous::hoop_rate(cell, axis, central[1], gradient);
            }
            // On a no-slip side the mean velocity is the wall's own, so a wall at rest does no work.
            let velocity = (0..2).fold(velocity.to_vec(), |velocity, side| {
                self.on_side(cell, side, Condition::NoSlipWall).select_each(&central, &velocity)
            });
            let stress = face_stress(
                &case.model,
                case.scheme.riemann.solver,
                [0, 1].map(|side| (&points[side], &gradients[side])),
                &velocity,
                axis,
            );
            (flux.momentum, flux.energy, hoop_stress) =
                (stress.traction.iter().map(|&part| -part).collect(), -stress.work, stress.hoop_stress);
        }
        let cells = [cell, cell.shifted(axis, 1)].map(viscous::Diffusing::of);
        viscous::add_diffusion(case, cells, cell.along(axis, |table| table.inverse_spacing), &mut flux);
        (flux, hoop_stress)
    }

    /// The flux wall's own kernels solve the faces of its band.
    fn seal(&self, cell: Neighbour, crossing: &mut Crossing) {
        let is_sealed = cell.marker().max(cell.shifted(self.axis, 1).marker()).at_least(IN_BAND);
        for flux in [&mut crossing.flux, &mut crossing.radial] {
            *flux = flux.with(&flux.flat().into_iter().map(|open| is_sealed.select(0.0, open)).collect::<Vec<_>>());
        }
    }

    /// The cell's rates of change, times its width.
    fn rates(&self, cell: Neighbour, crossing: &Crossing) -> Conserved<Value> {
        let (case, axis, point) = (cell.case, self.axis, cell.point());
        let mut rates = crossing.flux.conserved.map(|upper| upper.previous() - upper);
        let jumps: Vec<Value> = crossing.flux.transported.iter().map(|&upper| upper - upper.previous()).collect();
        let mut expansions = jumps.clone();
        if case.grid.axisymmetric && axis == 1 {
            let weight = cell.along(1, |table| table.curvature[0]) * 0.5 / cell.along(1, |table| table.inverse_width);
            let spread = |upper: Value| (upper.previous() + upper) * weight;
            let mut spreading = crossing.radial.conserved.map(spread);
            if !case.scheme.riemann.carries_fractions_as_dissipation() {
                spreading.volume_fractions.fill(0.0.into());
            }
            rates = rates.zip(&spreading, |rate, spreading| rate - spreading);
            expansions = zip_with(&jumps, &crossing.radial.transported, |jump, upper| jump + spread(upper));
        }
        let sources = case.scheme.riemann.fraction_source(&case.model, &point, axis, &jumps, &expansions);
        rates.volume_fractions = zip_with(&rates.volume_fractions, &sources, |rate, source| rate + source);
        rates
    }
}
