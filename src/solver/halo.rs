//! Fills the halo of the primitive variables: x first, then y over the widened rows, then z, which settles corners.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::side::{Condition, Source};
use fluxwall_kernels::trace::{Field, Value};

use super::fields::{Fields, temperature_component};
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Phase, Program, Purpose, Region};
use crate::case::{Case, Side};
use crate::parallel::{Block, Parcel, Ranks};

/// Arrays over one side of the block.
#[derive(Default)]
struct SideArrays {
    /// Per cell, which of the side's conditions holds.
    choices: Option<Buffer>,
    /// The states that [`Condition::Fixed`] keeps.
    fixed: Option<Buffer>,
    mail: Option<Mail>,
}

/// The layers that go to and come from the rank beyond a side, from the face outward.
#[derive(Clone, Copy)]
pub(super) struct Mail {
    peer: usize,
    side: usize,
    outgoing: Buffer,
    incoming: Buffer,
}

impl Mail {
    /// Swaps the layers of an axis's sides while a program runs.
    pub fn exchange(all: &[Self], device: &mut Device, ranks: &Ranks, meanwhile: Program) -> Result<()> {
        let _phase = Phase::begin(c"halo exchange");
        let buffers: Vec<Buffer> = all.iter().flat_map(|mail| [mail.outgoing, mail.incoming]).collect();
        device.lend(&buffers, meanwhile, |arrays, work| {
            let mut arrays = arrays.into_iter();
            let parcel = |&Mail { peer, side, .. }| {
                Some(Parcel { peer, side, outgoing: arrays.next()?, incoming: arrays.next()? })
            };
            ranks.exchange(all.iter().filter_map(parcel).collect(), work);
        })
    }
}

pub(super) struct Halo(Vec<[SideArrays; 2]>);

/// The cells of the first layer along an axis, widened on the axes that are filled before it.
pub(super) fn first_layer(buffer: Buffer, axis: usize) -> Region {
    let (stored, interior) = (buffer.layout().stored(), buffer.layout().interior());
    (0..axis).fold(interior.along(axis, 0..1), |region, earlier| region.along(earlier, stored.span(earlier)))
}

/// The buffer at the cell that touches a side, for a kernel that runs over [`first_layer`].
fn at_side(binder: &mut Binder, buffer: Buffer, axis: usize, side: usize) -> Field {
    binder.shifted(buffer, axis, (side * (buffer.layout().interior().extent[axis] - 1)) as i64)
}

fn layers(primitive: Buffer, axis: usize) -> i32 {
    -primitive.layout().stored().start[axis] as i32
}

impl Halo {
    pub fn new(case: &Case, block: &Block, fields: &Fields, device: &mut Device) -> Result<Self> {
        let mut arrays = |axis: usize, index: usize| -> Result<SideArrays> {
            let (side, mut layout) = (&case.sides[axis][index], fields.primitives[0].layout().without(axis));
            if let Some(peer) = block.neighbour(&case.grid, axis, index) {
                layout.components *= layers(fields.primitives[0], axis) as usize;
                let (outgoing, incoming) = (
                    device.allocate_for(Purpose::Message, "outgoing", layout)?,
                    device.allocate_for(Purpose::Message, "incoming", layout)?,
                );
                return Ok(SideArrays {
                    mail: Some(Mail { peer, side: index, outgoing, incoming }),
                    ..Default::default()
                });
            }
            let fixed = side
                .conditions()
                .any(|condition| condition == Condition::Fixed)
                .then(|| device.allocate("fixed", layout));
            layout.components = 1;
            // Corner columns, which lie outside the domain, follow the side's own condition.
            let choice = |cell| {
                let cell = block.global(cell);
                let centres = (0..3).map(|a| {
                    if a == axis {
                        Some(0.0)
                    } else {
                        case.grid.axes[a].patch_centres.get(usize::try_from(cell[a]).ok()?).copied()
                    }
                });
                [centres
                    .collect::<Option<Vec<f64>>>()
                    .map_or(0, |point| side.condition_at(axis, [point[0], point[1], point[2]])) as f64]
            };
            let choices = (side.conditions().count() > 1).then(|| device.table("choices", layout, choice));
            Ok(SideArrays { choices: choices.transpose()?, fixed: fixed.transpose()?, mail: None })
        };
        (0..case.grid.dims).map(|axis| Ok([arrays(axis, 0)?, arrays(axis, 1)?])).collect::<Result<_>>().map(Self)
    }

    pub fn mail(&self, axis: usize) -> Vec<Mail> {
        self.0[axis].iter().filter_map(|arrays| arrays.mail).collect()
    }

    /// Copies the layers that the neighbours along an axis need.
    pub fn pack(&self, primitive: Buffer, axis: usize) -> Launch {
        Launch::map(["pack_x", "pack_y", "pack_z"][axis], first_layer(primitive, axis), |binder| {
            for Mail { side, outgoing, .. } in self.mail(axis) {
                let (edge, inward) = (at_side(binder, primitive, axis, side), 1 - 2 * side as i32);
                let layer = |layer: i32| edge.shifted(axis, inward * layer).load_all(0..primitive.layout().components);
                binder.at(outgoing).store_all((0..layers(primitive, axis)).flat_map(layer));
            }
        })
    }

    /// Before the fixed states have been captured (`has_fixed` false), such sides extrapolate.
    pub fn fill(&self, case: &Case, primitive: Buffer, axis: usize, has_fixed: bool) -> Launch {
        let (components, layers) = (primitive.layout().components, layers(primitive, axis));
        Launch::map(["halo_x", "halo_y", "halo_z"][axis], first_layer(primitive, axis), |binder| {
            let edges = [0, 1].map(|side| at_side(binder, primitive, axis, side));
            for Mail { side, incoming, .. } in self.mail(axis) {
                let (edge, incoming) = (at_side(binder, primitive, axis, side), binder.at(incoming));
                for (layer, first) in (1..=layers).zip((0..).step_by(components)) {
                    edge.shifted(axis, (2 * side as i32 - 1) * layer)
                        .store_all(incoming.load_all(first..first + components));
                }
            }
            for index in (0..2).filter(|&index| self.0[axis][index].mail.is_none()) {
                let (side, arrays, inward) = (&case.sides[axis][index], &self.0[axis][index], 1 - 2 * index as i32);
                let target = at_side(binder, primitive, axis, index);
                let (choices, fixed) =
                    (arrays.choices.map(|buffer| binder.at(buffer)), arrays.fixed.map(|buffer| binder.at(buffer)));
                for layer in 0..layers {
                    let source = |condition: Condition| match (condition.source(), fixed) {
                        (_, Some(fixed)) if condition == Condition::Fixed && has_fixed => fixed,
                        (Source::Wrapped, _) => edges[1 - index].shifted(axis, -inward * layer),
                        (Source::Mirrored, _) => edges[index].shifted(axis, inward * layer),
                        (Source::Nearest, _) => edges[index],
                    };
                    let states = side.conditions().map(|condition| {
                        halo_state(case, side, condition, axis, source(condition).load_all(0..components))
                    });
                    let chosen = states.enumerate().reduce(|(_, earlier), (choice, later)| {
                        let chosen = choices.map_or(0.0.into(), |choices| choices.load(0));
                        (choice, chosen.at_least(choice as f64).select_each(&later, &earlier))
                    });
                    target
                        .shifted(axis, -inward * (layer + 1))
                        .store_all(chosen.into_iter().flat_map(|(_, values)| values));
                }
            }
        })
    }

    /// Keeps the present states next to the sides of an axis as their fixed ones.
    pub fn capture(&self, primitive: Buffer, axis: usize) -> Launch {
        Launch::map("capture_fixed_sides", first_layer(primitive, axis), |binder| {
            for (side, fixed) in
                self.0[axis].iter().enumerate().filter_map(|(side, arrays)| Some((side, arrays.fixed?)))
            {
                let values = at_side(binder, primitive, axis, side).load_all(0..primitive.layout().components);
                binder.at(fixed).store_all(values);
            }
        })
    }
}

fn halo_state(case: &Case, side: &Side, condition: Condition, axis: usize, mut values: Vec<Value>) -> Vec<Value> {
    let state = condition.halo_state(case.model.primitive_from(&values), axis, side.wall_velocity);
    values.splice(..case.model.primitive_count(), state.flat());
    if let Some((component, wall)) =
        temperature_component(case).zip(side.wall_temperature).filter(|_| condition.is_wall())
    {
        values[component] = -values[component] + 2.0 * wall;
    }
    values
}
