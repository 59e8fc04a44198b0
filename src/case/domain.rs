//! The grid and the conditions on its sides.

use fluxwall_kernels::flow::Model;
use fluxwall_kernels::flow::characteristic::{Characteristic, Target};
use fluxwall_kernels::flow::side::Condition;
use fluxwall_kernels::flow::weno::{Weights, Weno};

use super::dictionary::{Dictionary, on_axis};
use super::{Chemistry, Reconstruction, Scheme};
use crate::geometry::{Axis, Grid, Stretching, Vector};

/// Limits far above any machine's memory, so that a slip of the keyboard is refused before anything is allocated.
const MOST_CELLS_ON_AXIS: usize = 1 << 27;
const MOST_CELLS: f64 = 1e14;

#[derive(Clone, Debug)]
enum Outline {
    /// Without its ends.
    Segment(Vector),
    Rectangle(Vector),
    Circle(f64),
}

#[derive(Clone, Debug)]
struct SidePatch {
    condition: Condition,
    centre: Vector,
    outline: Outline,
}

#[derive(Clone, Debug)]
pub struct Side {
    pub condition: Condition,
    pub wall_velocity: Vector,
    pub wall_temperature: Option<f64>,
    pub target: Option<Target>,
    patches: Vec<SidePatch>,
}

impl Side {
    /// The side's own condition, then those of its patches.
    pub fn conditions(&self) -> impl Iterator<Item = Condition> {
        [self.condition].into_iter().chain(self.patches.iter().map(|patch| patch.condition))
    }

    /// Which of [`Side::conditions`] holds at a point of a side normal to `axis`.
    pub fn condition_at(&self, axis: usize, point: Vector) -> usize {
        let covers = |patch: &SidePatch| {
            let mut along =
                (0..3).filter(|&other| other != axis).map(|other| (other, point[other], patch.centre[other]));
            match patch.outline {
                Outline::Segment(length) => {
                    along.all(|(a, x, centre)| centre - 0.5 * length[a] < x && x < centre + 0.5 * length[a])
                }
                Outline::Rectangle(length) => {
                    along.all(|(a, x, centre)| centre - 0.5 * length[a] <= x && x <= centre + 0.5 * length[a])
                }
                Outline::Circle(radius) => {
                    along.map(|(_, x, centre)| (x - centre).powi(2)).sum::<f64>() <= radius * radius
                }
            }
        };
        self.patches.iter().rposition(covers).map_or(0, |patch| patch + 1)
    }
}

const COUNT_KEYS: [&str; 3] = ["m", "n", "p"];

fn axis(d: &Dictionary, index: usize, cells: usize, radial: bool) -> Axis {
    let key = |key: &str| on_axis(key, index);
    let (begin, end) = (d.real(&key("@_domain%beg")), d.real(&key("@_domain%end")));
    let mut axis = if radial && begin == 0.0 { Axis::radial(end, cells) } else { Axis::uniform(begin, end, cells) };
    if d.is_given(&key("@_domain%beg")) {
        d.require(
            begin < end && (end - begin).is_finite(),
            &key("@_domain%end"),
            format!("must be above `{}`", key("@_domain%beg")),
        );
    }
    if d.flag(&key("stretch_@")) && begin < end {
        let (strength, from, to) = (d.real(&key("a_@")), d.real(&key("@_a")), d.real(&key("@_b")));
        axis = axis.stretched(Stretching { strength, from, to, loops: d.count(&key("loops_@")) });
        let is_sound = axis.faces.windows(2).all(|pair| pair[0] < pair[1]) && axis.length().is_finite();
        d.require(
            is_sound,
            &key("stretch_@"),
            format!("folds the grid or overflows; lower `{}` or `{}`", key("a_@"), key("loops_@")),
        );
    }
    axis
}

pub(super) fn grid(d: &Dictionary) -> Grid {
    let mut cells = COUNT_KEYS.map(|key| d.count(key) + 1);
    d.require(cells[2] == 1 || cells[1] > 1, "p", "must be 0 while `n` is 0");
    let dims = cells.iter().rposition(|&cells| cells > 1).map_or(1, |last| last + 1);
    if cells.iter().any(|&cells| cells > MOST_CELLS_ON_AXIS)
        || cells.iter().map(|&cells| cells as f64).product::<f64>() > MOST_CELLS
    {
        let largest = (0..3).max_by_key(|&axis| cells[axis]).unwrap_or(0);
        d.problem(
            COUNT_KEYS[largest],
            format!("the grid is past the limits of {MOST_CELLS_ON_AXIS} cells on an axis and {MOST_CELLS:e} in all"),
        );
        cells = [1; 3];
    }
    let axisymmetric = d.flag("cyl_coord");
    if axisymmetric && dims == 3 {
        d.lacks("3D cylindrical grids", "cyl_coord");
    }
    d.require(!axisymmetric || dims > 1, "cyl_coord", "needs a 2D grid, with y the radius");
    let axes = std::array::from_fn(|a| {
        if a < dims { axis(d, a, cells[a], axisymmetric && a == 1) } else { Axis::uniform(-0.5, 0.5, 1) }
    });
    Grid { axes, dims, axisymmetric }
}

fn condition(d: &Dictionary, key: &str) -> Condition {
    use Characteristic::*;
    Condition::Characteristic(match d.text(key).as_str() {
        "periodic" => return Condition::Periodic,
        "reflective" => return Condition::Reflective,
        "riemann_extrapolation" => return Condition::RiemannExtrapolated,
        "slip_wall" => return Condition::SlipWall,
        "no_slip_wall" => return Condition::NoSlipWall,
        "dirichlet" => return Condition::Fixed,
        "characteristic_slip_wall" => SlipWall,
        "non_reflecting" => NonReflecting,
        "subsonic_inflow" => SubsonicInflow,
        "subsonic_outflow" => SubsonicOutflow,
        "force_free_outflow" => ForceFreeOutflow,
        "constant_pressure_outflow" => ConstantPressureOutflow,
        "supersonic_inflow" => SupersonicInflow,
        "supersonic_outflow" => SupersonicOutflow,
        _ => return Condition::Extrapolated,
    })
}

fn target(d: &Dictionary, axis: usize, condition: Condition, model: &Model) -> Option<Target> {
    let key = |name: &str| on_axis(&format!("bc_@%{name}"), axis);
    match condition {
        Condition::Characteristic(Characteristic::SubsonicInflow) if d.flag(&key("grcbc_in")) => Some(Target::Inflow {
            densities: d.reals(&key("alpha_rho_in"), model.density_count()),
            velocity: d.reals(&key("vel_in"), model.dims),
            pressure: d.real(&key("pres_in")),
            volume_fractions: if model.density_count() > 1 {
                d.reals(&key("alpha_in"), model.density_count())
            } else {
                vec![1.0]
            },
        }),
        Condition::Characteristic(Characteristic::SubsonicOutflow) if d.flag(&key("grcbc_out")) => {
            Some(Target::Outflow {
                pressure: d.real(&key("pres_out")),
                normal_velocity: d.flag(&key("grcbc_vel_out")).then(|| d.real(&key(&format!("vel_out({})", axis + 1)))),
            })
        }
        _ => None,
    }
}

fn add_patch(d: &Dictionary, index: usize, sides: &mut [[Side; 2]]) {
    let key = |name: &str| format!("patch_bc({index})%{name}");
    let (dims, axis, condition) = (sides.len(), d.count(&key("dir")).max(1) - 1, condition(d, &key("type")));
    let Some(pair) = sides.get_mut(axis).filter(|_| dims > 1) else {
        return d.problem(&key("dir"), "must be an axis of a 2D or 3D grid");
    };
    let side = &mut pair[usize::from(d.text(&key("loc")) == "high")];
    let is_local = |condition| {
        !matches!(condition, Condition::Periodic | Condition::RiemannExtrapolated | Condition::Characteristic(_))
    };
    d.require(
        is_local(condition),
        &key("type"),
        "must be `reflective`, `extrapolation`, `slip_wall`, `no_slip_wall` or `dirichlet`",
    );
    d.require(side.condition != Condition::Periodic, &key("dir"), "a periodic side cannot have a patch");
    let along = |name: &str, unused: f64| {
        std::array::from_fn(
            |a| if a < dims && a != axis { d.real(&key(&format!("{name}({})", a + 1))) } else { unused },
        )
    };
    let geometry = d.text(&key("geometry"));
    d.require(
        (geometry == "segment") == (dims == 2),
        &key("geometry"),
        "must be a segment in 2D, and a circle or rectangle in 3D",
    );
    let outline = match geometry.as_str() {
        "circle" => Outline::Circle(d.real(&key("radius"))),
        "rectangle" => Outline::Rectangle(along("length", 1.0)),
        _ => Outline::Segment(along("length", 1.0)),
    };
    side.patches.push(SidePatch { condition, centre: along("centroid", 0.0), outline });
}

/// Reads the sides, and tells the grid how its halos repeat it.
pub(super) fn sides(
    d: &Dictionary,
    grid: &mut Grid,
    model: &Model,
    scheme: &Scheme,
    chemistry: &Chemistry,
) -> Vec<[Side; 2]> {
    const NAMES: [[&str; 3]; 2] = [["beg", "vb", "in"], ["end", "ve", "out"]];
    let side = |axis: usize, [place, velocity, heat]: [&str; 3]| {
        let key = |name: &str| on_axis(&format!("bc_@%{name}"), axis);
        let condition = condition(d, &key(place));
        Side {
            condition,
            wall_velocity: std::array::from_fn(|component| d.real(&key(&format!("{velocity}{}", component + 1)))),
            wall_temperature: d
                .flag(&key(&format!("isothermal_{heat}")))
                .then(|| d.real(&key(&format!("Twall_{heat}")))),
            target: target(d, axis, condition, model),
            patches: Vec::new(),
        }
    };
    let mut sides: Vec<[Side; 2]> = (0..grid.dims).map(|axis| NAMES.map(|names| side(axis, names))).collect();
    (1..=d.count("num_bc_patches")).for_each(|index| add_patch(d, index, &mut sides));

    for (axis, pair) in sides.iter().enumerate() {
        let key = |name: &str| on_axis(&format!("bc_@%{name}"), axis);
        let [low, high] = pair.each_ref().map(|side| side.condition);
        grid.axes[axis].sources = [low.source(), high.source()];
        d.require(
            (low == Condition::Periodic) == (high == Condition::Periodic),
            &key("end"),
            "an axis is periodic on both sides or on neither",
        );
        let least = if [low, high].iter().any(|side| matches!(side, Condition::Characteristic(_))) { 6 } else { 0 }
            .max(scheme.reach());
        d.require(
            grid.axes[axis].cells() >= least,
            COUNT_KEYS[axis],
            format!("must be at least {} for this scheme and these sides", least - 1),
        );
        for (side, [_, _, heat]) in pair.iter().zip(NAMES) {
            let can_hold = side.conditions().any(Condition::is_wall) && chemistry.conducts(model);
            let needs = "needs a wall on that side, and `chem_params%diffusion` or `fluid_pp(i)%k_therm`";
            d.require(side.wall_temperature.is_none() || can_hold, &key(&format!("isothermal_{heat}")), needs);
        }
        let breaks = matches!(
            scheme.reconstruction,
            Reconstruction::Weno(Weno { weights: Weights::Mapped | Weights::Targeted { .. }, .. })
        );
        let nulls = scheme.null_weights && [low, high].contains(&Condition::RiemannExtrapolated);
        d.require(
            !(nulls && breaks),
            "null_weights",
            "leaves mapped and TENO weights undefined at the side; turn one off",
        );
    }
    if grid.axisymmetric && grid.dims == 2 {
        let inner = grid.axes[1].faces[0];
        d.require(inner >= 0.0, "y_domain%beg", "is a radius, so it must not be negative");
        d.require(
            inner > 0.0 || sides[1][0].condition == Condition::Reflective,
            "bc_y%beg",
            "must be `reflective` (-2) on the axis",
        );
    }
    sides
}
