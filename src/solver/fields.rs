//! The arrays of a block, and how a kernel reads them.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::{Point, Primitive};
use fluxwall_kernels::trace::{Field, Value};

use super::control;
use super::derived::statistics_count;
use super::tables::AxisTable;
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Layout};
use crate::case::{Case, Reconstruction, Walls};
use crate::parallel::Block;

/// Values of the marker field. A fluid cell is near a body if its wide viscous stencil would reach too far in.
pub(super) const NEAR_BODY: f64 = 1.0;
/// The flux wall solves all faces of such a cell.
pub(super) const IN_BAND: f64 = 2.0;
/// A cut cell's marker is [`SOLID`] less its volume fraction.
pub(super) const CUT: f64 = 3.0;
pub(super) const SOLID: f64 = 4.0;

pub(super) struct Fields {
    /// The conserved variables at the start of a step.
    pub state: Buffer,
    /// Within a step, the blend of `state` and the last stage's result, to which a stage adds its rates.
    pub accumulator: Buffer,
    /// The primitive variables, then the temperature, then the [`wall_state`], where they exist.
    /// There are two if the last sweep writes the next stage's while it reads this one's.
    pub primitives: Vec<Buffer>,
    pub gradients: Option<Buffer>,
    pub transport: Option<Buffer>,
    /// The layers of the halo in which the transport properties are read.
    pub transport_layers: usize,
    /// The marker; then, for the ghost-cell wall, the index of the wall face above the cell on each axis; then, if
    /// that wall moves, the marker before the step, the body's velocity, and that of each of those faces along its axis.
    pub markers: Option<Buffer>,
    /// The fields that are worked out for a save, and the running means and variances.
    pub derived: Option<Buffer>,
    pub statistics: Option<Buffer>,
    pub control: Buffer,
    /// Per body, if some change with time.
    pub body_temperatures: Option<Buffer>,
    pub tables: Vec<AxisTable>,
}

/// The place of the temperature among the primitive variables, if it is stored.
pub(super) fn temperature_component(case: &Case) -> Option<usize> {
    case.model.has_temperature().then(|| case.model.primitive_count())
}

/// The primitive variables and the temperature.
pub(super) fn flow_components(case: &Case) -> usize {
    case.model.primitive_count() + usize::from(case.model.has_temperature())
}

/// Where the flux wall moves, each cell's share of fluid is state. It is negative in a solid cell that still holds some.
pub(super) fn volume_component(case: &Case) -> Option<usize> {
    (case.walls == Walls::Flux && case.motion.is_some()).then(|| flow_components(case))
}

/// The name, units and place of the state that a wall keeps among the primitive variables.
pub(super) fn wall_state(case: &Case) -> Option<(&'static str, &'static str, usize)> {
    let offset = conduction_offset_component(case).map(|component| ("ghost_conduction_offset", "K", component));
    offset.or(volume_component(case).map(|component| ("fluid_volume", "1", component)))
}

pub(super) fn conduction_offset_component(case: &Case) -> Option<usize> {
    let is_needed = matches!(case.walls, Walls::GhostCell(_)) && case.bodies.iter().any(|body| body.wall.is_thermal());
    is_needed.then(|| case.model.primitive_count() + 1)
}

impl Fields {
    /// Checks that the large arrays fit before it allocates any.
    pub fn new(
        case: &Case,
        block: &Block,
        [halo, overhang]: [usize; 2],
        fused: bool,
        device: &mut Device,
    ) -> Result<Self> {
        let (model, dims) = (&case.model, case.grid.dims);
        let layout = |components: usize| Layout::field(block.region.extent, case.grid.layers(halo), components);
        let primitive = flow_components(case) + wall_state(case).iter().count();
        let gradients = case.scheme.has_wide_viscous_stencils().then_some(dims * dims);
        let transport = case.chemistry.diffusion.zip(model.gas()).map(|(diffusion, gas)| diffusion.property_count(gas));
        let markers = match case.walls {
            Walls::None => None,
            Walls::Flux => Some(1),
            Walls::GhostCell(_) => Some(1 + dims + case.motion.as_ref().map_or(0, |_| 1 + 2 * dims)),
        };
        let copies = 1 + usize::from(fused);
        let [derived, statistics] =
            [case.output.derived.len(), statistics_count(case)].map(|count| (count > 0).then_some(count));
        let optional: usize = [gradients, transport, markers, derived, statistics].iter().flatten().sum();
        device.reserve(layout(2 * model.conserved_count() + copies * primitive + optional).bytes())?;

        let mut allocate = |name, components: Option<usize>| {
            components.map(|components| device.allocate(name, layout(components))).transpose()
        };
        let (gradients, transport, markers) =
            (allocate("gradients", gradients)?, allocate("transport", transport)?, allocate("markers", markers)?);
        let (derived, statistics) = (allocate("derived", derived)?, allocate("statistics", statistics)?);
        Ok(Self {
            derived,
            statistics,
            state: device.allocate("state", layout(model.conserved_count()))?,
            accumulator: device.allocate("accumulator", layout(model.conserved_count()))?,
            primitives: (0..copies).map(|_| device.allocate("primitive", layout(primitive))).collect::<Result<_>>()?,
            gradients,
            transport,
            transport_layers: if case.walls == Walls::Flux { overhang.max(2) - 1 } else { 1 },
            markers,
            control: device.allocate("control", control::layout(case))?,
            body_temperatures: case
                .has_lumped_bodies()
                .then(|| device.allocate("body_temperatures", Layout::list(case.bodies.len(), 1)))
                .transpose()?,
            tables: (0..dims)
                .map(|axis| AxisTable::new(case, block, layout(0), axis, device))
                .collect::<Result<_>>()?,
        })
    }

    pub fn halo(&self) -> usize {
        -self.state.layout().stored().start[0] as usize
    }
}

/// What the kernels of one stage are traced from.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub case: &'a Case,
    pub block: &'a Block,
    pub fields: &'a Fields,
    pub index: usize,
    /// It is the half step of reactions with which a Strang-split step begins, and ends like a last stage.
    pub opens_step: bool,
    /// The primitive variables that the stage reads, and those that it leaves for the next.
    pub primitive: Buffer,
    pub next_primitive: Buffer,
}

impl<'a> Stage<'a> {
    pub fn is_last(&self) -> bool {
        self.index + 1 == self.case.scheme.stages.len()
    }

    /// This stage's part of the control array.
    pub fn scalars(&self, binder: &mut Binder) -> Field {
        binder.starting_at(self.fields.control, control::stage_start(self.index))
    }

    /// The kernel's own cell.
    pub fn cell(&self, binder: &mut Binder) -> Neighbour<'a> {
        let mut bind = |buffer: Option<Buffer>| buffer.map(|buffer| binder.at(buffer));
        Neighbour {
            case: self.case,
            fields: self.fields,
            gradients: bind(self.fields.gradients),
            transport: bind(self.fields.transport),
            markers: bind(self.fields.markers),
            tables: std::array::from_fn(|axis| bind(self.fields.tables.get(axis).map(|table| table.buffer))),
            primitive: binder.at(self.primitive),
        }
    }
}

/// A cell at a fixed distance from the kernel's own, through all the arrays that a stage only reads.
#[derive(Clone, Copy)]
pub(super) struct Neighbour<'a> {
    pub case: &'a Case,
    fields: &'a Fields,
    pub primitive: Field,
    pub gradients: Option<Field>,
    pub transport: Option<Field>,
    pub markers: Option<Field>,
    tables: [Option<Field>; 3],
}

impl Neighbour<'_> {
    pub fn shifted(self, axis: usize, cells: i32) -> Self {
        let shift = |field: Option<Field>| field.map(|field| field.shifted(axis, cells));
        Self {
            primitive: self.primitive.shifted(axis, cells),
            gradients: shift(self.gradients),
            transport: shift(self.transport),
            markers: shift(self.markers),
            tables: self.tables.map(shift),
            ..self
        }
    }

    /// An axis's table, and this cell's row of it.
    pub fn table(&self, axis: usize) -> (&AxisTable, Field) {
        (&self.fields.tables[axis], self.tables[axis].expect("the axis is in use"))
    }

    pub fn along(&self, axis: usize, column: impl Fn(&AxisTable) -> super::columns::Column) -> Value {
        let (table, row) = self.table(axis);
        column(table).load(row)
    }

    pub fn state(&self) -> Primitive<Value> {
        load_primitive(self.case, self.primitive)
    }

    pub fn point(&self) -> Point<Value> {
        self.case.model.point(&self.state())
    }

    pub fn velocity(&self, component: usize) -> Value {
        self.primitive.load(self.case.model.density_count() + component)
    }

    pub fn temperature(&self) -> Value {
        temperature_component(self.case).map_or(0.0.into(), |component| self.primitive.load(component))
    }

    pub fn marker(&self) -> Value {
        self.markers.map_or(0.0.into(), |markers| markers.load(0))
    }

    pub fn is_solid(&self) -> fluxwall_kernels::Test<Value> {
        self.marker().at_least(SOLID)
    }

    /// Whether a stage leaves the cell as it is. As in MFC, the ghost-cell wall moves after the first one.
    pub fn is_frozen(&self, stage: usize) -> fluxwall_kernels::Test<Value> {
        self.moving_ghosts()
            .filter(|_| stage == 0)
            .map_or(self.marker(), |first| self.markers.expect("it has some").load(first))
            .at_least(SOLID)
    }

    /// The velocity that the ghost-cell wall gives a solid cell.
    pub fn solid_velocity(&self, axis: usize) -> Value {
        self.markers.zip(self.moving_ghosts()).map_or(0.0.into(), |(markers, first)| markers.load(first + 1 + axis))
    }

    /// The speed of the ghost-cell wall through the cell's upper face.
    pub fn wall_speed(&self, axis: usize) -> Value {
        self.solid_velocity(self.case.grid.dims + axis)
    }

    /// The first of the markers' components that only a moving ghost-cell wall has.
    fn moving_ghosts(&self) -> Option<usize> {
        (matches!(self.case.walls, Walls::GhostCell(_)) && self.case.motion.is_some())
            .then_some(1 + self.case.grid.dims)
    }

    /// The fluid's share of the cell.
    pub fn fraction(&self) -> Value {
        volume_component(self.case).map_or((-self.marker() + SOLID).min(1.0), |volume| self.primitive.load(volume))
    }

    /// A quantity on this cell's lower and upper face.
    pub fn reconstruct(&self, axis: usize, quantity: impl Fn(Self) -> Value) -> [Value; 2] {
        self.faces_from(axis, &self.stencil(axis, quantity))
    }

    fn stencil(&self, axis: usize, quantity: impl Fn(Self) -> Value) -> Vec<Value> {
        let radius = self.case.scheme.reconstruction.radius() as i32;
        (-radius..=radius).map(|cells| quantity(self.shifted(axis, cells))).collect()
    }

    /// A cut cell's value is not that at its centre, so a stencil that reaches one continues linearly instead. The
    /// flux wall's band keeps the next cells on both sides whole.
    fn clear_of_walls(&self, axis: usize, mut stencil: Vec<Value>) -> Vec<Value> {
        let radius = stencil.len() as i32 / 2;
        for step in [-1, 1].into_iter().filter(|_| self.case.walls == Walls::Flux) {
            let (place, mut marker) = (|cells: i32| (radius + step * cells) as usize, None);
            for cells in 2..=radius {
                let own = self.shifted(axis, step * cells).marker();
                let worst = *marker.insert(marker.map_or(own, |nearer: Value| nearer.max(own)));
                let continued = stencil[place(cells - 1)] * 2.0 - stencil[place(cells - 2)];
                stencil[place(cells)] = worst.at_least(CUT).select(continued, stencil[place(cells)]);
            }
        }
        stencil
    }

    fn faces_from(&self, axis: usize, averages: &[Value]) -> [Value; 2] {
        let scheme = self.case.scheme.reconstruction;
        match scheme {
            Reconstruction::Constant => [averages[0]; 2],
            Reconstruction::Muscl(muscl) => muscl.faces(averages),
            Reconstruction::Weno(weno) => {
                let (table, row) = self.table(axis);
                weno.faces(
                    averages,
                    &table.stencils.iter().map(|stencil| stencil.map(|column| column.load(row))).collect::<Vec<_>>(),
                )
            }
        }
    }

    /// The states on this cell's lower and upper face.
    pub fn face_states(&self, axis: usize) -> [Primitive<Value>; 2] {
        let model = &self.case.model;
        let faces: Vec<[Value; 2]> = (0..model.primitive_count())
            .map(|variable| {
                self.faces_from(
                    axis,
                    &self.clear_of_walls(axis, self.stencil(axis, |cell| cell.primitive.load(variable))),
                )
            })
            .collect();
        let states = [0, 1]
            .map(|side| model.bounded(model.primitive_from(&faces.iter().map(|pair| pair[side]).collect::<Vec<_>>())));
        // Supersonic flow leaves such valleys behind bodies.
        if self.case.walls == Walls::Flux { states.map(|face| model.off_vacuum(face, &self.state())) } else { states }
    }
}

pub(super) fn load_primitive(case: &Case, field: Field) -> Primitive<Value> {
    case.model.primitive_from(&field.load_all(0..case.model.primitive_count()))
}
