//! Fills the halo of the primitive variables: x first, then y over the widened rows, then z, which settles corners.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::side::{Condition, Source};
use fluxwall_kernels::trace::{Field, Value};

use super::fields::{Fields, temperature_component};
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout, Phase, Program, Purpose, Region};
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

pub(super) struct Halo {
    sides: Vec<[SideArrays; 2]>,
    /// 0, 1, 2… for each layer along x.
    layer_numbers: Buffer,
}

/// The cells of the first layer along an axis, widened on the axes that are filled before it.
pub(super) fn first_layer(buffer: Buffer, axis: usize) -> Region {
    let (stored, interior) = (buffer.layout().stored(), buffer.layout().interior());
    (0..axis).fold(interior.along(axis, 0..1), |region, earlier| region.along(earlier, stored.span(earlier)))
}

/// The buffer at the cell that touches a side, for a kernel that runs over [`first_layer`].
fn at_side(binder: &mut Binder, buffer: Buffer, axis: usize, side: usize) -> Field {
    let edge = (side * (buffer.layout().interior().extent[axis] - 1)) as i64;
    if axis == 0 { binder.in_column(buffer, edge) } else { binder.shifted(buffer, axis, edge) }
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
        let sides = (0..case.grid.dims).map(|axis| Ok([arrays(axis, 0)?, arrays(axis, 1)?])).collect::<Result<_>>()?;
        let numbers = Layout::list(layers(fields.primitives[0], 0) as usize, 1);
        Ok(Self { sides, layer_numbers: device.table("layer_numbers", numbers, |[layer, ..]| [layer as f64])? })
    }

    pub fn mail(&self, axis: usize) -> Vec<Mail> {
        self.sides[axis].iter().filter_map(|arrays| arrays.mail).collect()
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

    /// The states of a side's layers, from the face outward. Before the fixed states have been captured (`has_fixed`
    /// false), such sides extrapolate.
    fn states(
        &self,
        binder: &mut Binder,
        case: &Case,
        primitive: Buffer,
        (axis, index): (usize, usize),
        has_fixed: bool,
    ) -> Vec<Vec<Value>> {
        let (side, arrays, inward) = (&case.sides[axis][index], &self.sides[axis][index], 1 - 2 * index as i32);
        let (components, layers) = (primitive.layout().components, 0..layers(primitive, axis));
        if let Some(incoming) = arrays.mail.map(|mail| binder.at(mail.incoming)) {
            return incoming.load_all(0..components * layers.len()).chunks(components).map(<[Value]>::to_vec).collect();
        }
        let [own, opposite] = [index, 1 - index].map(|side| at_side(binder, primitive, axis, side));
        let [choices, fixed] = [arrays.choices, arrays.fixed].map(|buffer| buffer.map(|buffer| binder.at(buffer)));
        let state = |layer: i32| {
            let source = |condition: Condition| match (condition.source(), fixed) {
                (_, Some(fixed)) if condition == Condition::Fixed && has_fixed => fixed,
                (Source::Wrapped, _) => opposite.shifted(axis, -inward * layer),
                (Source::Mirrored, _) => own.shifted(axis, inward * layer),
                (Source::Nearest, _) => own,
            };
            let under = |condition| halo_state(case, side, condition, axis, source(condition).load_all(0..components));
            choose(choices.map_or(0.0.into(), |choices| choices.load(0)), side.conditions().map(under))
        };
        layers.map(state).collect()
    }

    /// Along x the layers are neighbours in memory, so each gets a point of its own and they are written together.
    pub fn fill(&self, case: &Case, primitive: Buffer, axis: usize, has_fixed: bool) -> Launch {
        let (depth, cells) = (i64::from(layers(primitive, axis)), primitive.layout().interior().extent[axis] as i64);
        let region = first_layer(primitive, axis).along(axis, 0..if axis == 0 { depth } else { 1 });
        Launch::map(["halo_x", "halo_y", "halo_z"][axis], region, |binder| {
            for (side, first) in [(0, -depth), (1, cells)] {
                let (mut states, target) = (
                    self.states(binder, case, primitive, (axis, side), has_fixed),
                    binder.shifted(primitive, axis, first),
                );
                if side == 0 {
                    states.reverse();
                }
                if axis == 0 {
                    states = vec![choose(binder.at(self.layer_numbers).load(0), states.into_iter())];
                }
                (0..).zip(states).for_each(|(layer, state)| target.shifted(axis, layer).store_all(state));
            }
        })
    }

    /// Keeps the present states next to the sides of an axis as their fixed ones.
    pub fn capture(&self, primitive: Buffer, axis: usize) -> Launch {
        Launch::map("capture_fixed_sides", first_layer(primitive, axis), |binder| {
            for (side, fixed) in
                self.sides[axis].iter().enumerate().filter_map(|(side, arrays)| Some((side, arrays.fixed?)))
            {
                let values = at_side(binder, primitive, axis, side).load_all(0..primitive.layout().components);
                binder.at(fixed).store_all(values);
            }
        })
    }
}

/// The option with some number, counted from zero.
pub(super) fn choose(number: Value, options: impl Iterator<Item = Vec<Value>>) -> Vec<Value> {
    options.enumerate().fold(Vec::new(), |earlier, (own, option)| {
        if own == 0 { option } else { number.at_least(own as f64).select_each(&option, &earlier) }
    })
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
