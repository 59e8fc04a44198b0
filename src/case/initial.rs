//! The initial state: patches applied in order at cell centres.

use std::sync::Arc;

use fluxwall_kernels::flow::{Medium, Model, Point, Primitive};
use fluxwall_kernels::gas::Gas;

use super::composition;
use super::dictionary::Dictionary;
use super::formula::Formula;
use super::patches::Outline;
use super::profiles::{Profile, Setting};
use crate::Result;
use crate::backend::{Cell, Region};
use crate::geometry::{Grid, Vector};

/// What MFC leaves in a cell that no patch covers. A blend into such a cell mixes it in.
const UNSET: f64 = -1e-6;

struct Patch {
    outline: Outline,
    centre: Vector,
    /// Formulas count as zero here.
    values: Primitive<f64>,
    /// Each with its variable's place in [`Primitive::flat`].
    formulas: Vec<(usize, Formula)>,
    /// If the patch gives a temperature in place of the density, that temperature, or zero for a formula.
    temperature: Option<f64>,
    profile: Option<Profile>,
    /// The earlier patches that it may overwrite, counted from 1.
    overwrites: Vec<usize>,
    /// The patch whose cells it acts on wherever they lie.
    blends_into: Option<usize>,
    /// Of the blend, per length.
    sharpness: Option<f64>,
}

pub struct InitialState {
    patches: Vec<Patch>,
    centres: [Vec<f64>; 3],
    gas: Option<Arc<Gas>>,
    /// The x velocity is multiplied by the tanh of this times y.
    shear_layer: Option<f64>,
    pub smoothing_sweeps: usize,
}

fn variable_mut(state: &mut Primitive<f64>, place: usize) -> &mut f64 {
    let Primitive { densities, velocity, pressure, fractions } = state;
    densities
        .iter_mut()
        .chain(velocity)
        .chain([pressure])
        .chain(fractions)
        .nth(place)
        .expect("a formula names a variable")
}

fn variable_names(model: &Model) -> Vec<String> {
    let numbered = |name: &'static str, count: usize| (1..=count).map(move |index| format!("{name}({index})"));
    let fractions =
        model.gas().map_or(numbered("alpha", model.volume_fraction_count()), |gas| numbered("Y", gas.species.len()));
    numbered("alpha_rho", model.density_count())
        .chain(numbered("vel", model.dims))
        .chain(["pres".to_owned()])
        .chain(fractions)
        .collect()
}

fn formula(d: &Dictionary, key: &dyn Fn(&str) -> String, text: &str) -> std::result::Result<Formula, String> {
    #[rustfmt::skip]
    const NAMES: [(&str, &str); 9] = [
        ("xc", "x_centroid"), ("yc", "y_centroid"), ("zc", "z_centroid"), ("lx", "length_x"), ("ly", "length_y"),
        ("lz", "length_z"), ("r", "radius"), ("eps", "epsilon"), ("beta", "beta"),
    ];
    Formula::parse(text, &crate::geometry::AXES, &|name| {
        let unknown = || format!("unknown name `{name}`; use x, y, z, pi, {}", NAMES.map(|(name, _)| name).join(", "));
        let (_, parameter) = NAMES.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
        d.optional_real(&key(parameter)).ok_or_else(|| format!("`{name}` needs `{}`", key(parameter)))
    })
}

/// The values of a patch's variables, in which formulas count as zero, and those formulas with their places.
fn values(
    d: &Dictionary,
    key: &dyn Fn(&str) -> String,
    names: &[String],
    grid: &Grid,
) -> (Vec<f64>, Vec<(usize, Formula)>) {
    let mut formulas = Vec::new();
    let value = |(place, name): (usize, &String)| {
        // A built-in profile may set these itself. If it does not, the check of the initial state finds the zero.
        let may_lack = d.is_given(&key("hcid")) && (name == "pres" || name.starts_with("alpha_rho"));
        let value = if may_lack { d.get(&key(name)).unwrap_or_default() } else { d.needed(&key(name)) };
        match value.as_str().map(|text| formula(d, key, text)) {
            Some(Ok(formula)) => {
                formulas.push((place, formula.tabulated(grid.axes.each_ref().map(|axis| &axis.patch_centres[..]))))
            }
            Some(Err(message)) => d.problem(&key(name), message),
            None => {}
        }
        value.as_f64().unwrap_or(0.0)
    };
    (names.iter().enumerate().map(value).collect(), formulas)
}

fn density(gas: &Gas, state: &Primitive<f64>, temperature: f64) -> f64 {
    state.pressure / (gas.gas_constant(&state.fractions) * temperature)
}

impl Patch {
    fn read(d: &Dictionary, index: usize, grid: &Grid, model: &Model) -> Result<Self> {
        let key = &|name: &str| format!("patch_icpp({index})%{name}");
        let (outline, mut names) = (Outline::read(d, key, grid.dims), variable_names(model));
        for name in ["temperature", "mass_fractions", "mole_fractions"].map(key) {
            d.require(model.gas().is_some() || !d.is_given(&name), &name, "needs `chemistry`");
        }
        let gas_by_temperature = model.gas().filter(|_| d.is_given(&key("temperature")));
        if gas_by_temperature.is_some() {
            d.require(!d.is_given(&key("alpha_rho(1)")), &key("temperature"), "give this or `alpha_rho(1)`, not both");
            names[0] = "temperature".to_owned();
        }
        let (flat, formulas) = values(d, key, &names, grid);
        let mut values = model.primitive_from(&flat);
        values.fractions = model.gas().and_then(|gas| composition::read(d, key, gas)).unwrap_or(values.fractions);
        if let Some(gas) = gas_by_temperature {
            values.densities[0] = if formulas.is_empty() { density(gas, &values, flat[0]) } else { 0.0 };
        }
        d.refuse_beyond(&key("alpha_rho"), model.density_count(), "fluids; see `num_fluids`");
        d.refuse_beyond(&key("Y"), model.gas().map_or(0, |gas| gas.species.len()), "species");
        let has_species = model.gas().is_none()
            || !formulas.is_empty()
            || d.is_given(&key("hcid"))
            || values.fractions.iter().sum::<f64>() > 0.0;
        d.require(has_species, &key("Y(1)"), "the patch has no species; give its mass fractions");

        let smoothed = d.flag(&key("smoothen"));
        d.require(!smoothed || outline.is_smoothable(), &key("smoothen"), "segments and boxes cannot be smoothed");
        let blends_into = d.get(&key("smooth_patch_id")).and_then(|id| id.as_u64()).map(|id| id as usize);
        d.require(blends_into <= Some(index), &key("smooth_patch_id"), "must name an earlier patch");
        let may_overwrite = |&earlier: &usize| {
            d.get(&key(&format!("alter_patch({earlier})"))).map_or(earlier == 0, |flag| flag == true)
        };
        Ok(Self {
            centre: d.vector(&key("@_centroid"), grid.dims),
            profile: Profile::read(d, index, grid, model)?,
            overwrites: (0..index).filter(may_overwrite).collect(),
            blends_into: blends_into.filter(|_| outline.is_smoothable()),
            sharpness: smoothed.then(|| d.real(&key("smooth_coeff")) / outline.blend_width(grid)),
            temperature: gas_by_temperature.map(|_| flat[0]),
            outline,
            values,
            formulas,
        })
    }
}

impl InitialState {
    /// It also settles whether the model's one fluid is pure, so that its volume fraction need not be stored.
    pub(super) fn read(d: &Dictionary, grid: &Grid, model: &mut Model) -> Result<Self> {
        let indices = 1..=d.count("num_patches");
        if let Medium::Fluids(mixture) = &mut model.medium {
            let is_full =
                |index: usize| d.get(&format!("patch_icpp({index})%alpha(1)")).is_none_or(|alpha| alpha == 1.0);
            mixture.pure = mixture.fluids.len() == 1 && indices.clone().all(is_full);
        }
        Ok(Self {
            patches: indices.map(|index| Patch::read(d, index, grid, model)).collect::<Result<_>>()?,
            centres: grid.axes.each_ref().map(|axis| axis.patch_centres.clone()),
            gas: if let Medium::Gas { gas, .. } = &model.medium { Some(gas.clone()) } else { None },
            shear_layer: d.flag("mixlayer_vel_profile").then(|| d.real("mixlayer_vel_coef")),
            smoothing_sweeps: if d.flag("elliptic_smoothing") { d.count("elliptic_smoothing_iters") } else { 0 },
        })
    }

    /// A state of the right shape for [`InitialState::evaluate`].
    pub fn blank(&self) -> Primitive<f64> {
        self.patches[0].values.clone()
    }

    /// Of the patches' centres and a coarse lattice of cells, the state with the largest `ρ(c² + u²)`.
    pub(super) fn typical(&self, grid: &Grid, model: &Model) -> Point<f64> {
        let lattice = Region::whole(grid.cells().map(|cells| cells.min(9)));
        let cell = |node: Cell| std::array::from_fn(|a| node[a] as usize * grid.cells()[a] / lattice.extent[a]);
        let places = lattice
            .cells()
            .map(|node| (cell(node), None))
            .chain(self.patches.iter().map(|patch| ([0; 3], Some(patch.centre))));
        let point = |(cell, off_centre)| {
            let mut state = self.blank();
            self.evaluate(cell, off_centre, &mut state).then(|| model.point(&state))
        };
        let size = |point: &Point<f64>| point.density * (point.sound_speed.powi(2) + point.speed_squared);
        let largest =
            places.filter_map(point).filter(|point| size(point).is_finite()).max_by(|a, b| size(a).total_cmp(&size(b)));
        largest.unwrap_or_else(|| model.point(&self.blank()))
    }

    /// Sets `state` to that of a cell, at its centre or at a point given, and tells whether any patch covers it.
    pub fn evaluate(&self, cell: [usize; 3], off_centre: Option<Vector>, state: &mut Primitive<f64>) -> bool {
        let point = off_centre.unwrap_or_else(|| std::array::from_fn(|axis| self.centres[axis][cell[axis]]));
        let centred = off_centre.is_none().then_some(&cell);
        [&mut state.densities, &mut state.velocity, &mut state.fractions]
            .into_iter()
            .for_each(|values| values.fill(UNSET));
        state.pressure = UNSET;
        let (mut owner, mut covered) = (0, false);
        for (index, patch) in (1..).zip(&self.patches) {
            let (inside, distance) = patch.outline.locate(patch.centre, point);
            if !((inside && patch.overwrites.contains(&owner)) || patch.blends_into == Some(owner)) {
                continue;
            }
            let weight = patch.sharpness.map_or(1.0, |sharpness| 0.5 - 0.5 * (sharpness * distance).tanh());
            self.blend(patch, weight, point, state);
            patch
                .formulas
                .iter()
                .for_each(|(place, formula)| *variable_mut(state, *place) = formula.at(centred, point));
            if let (Some(gas), Some(given), [(first, _), ..]) = (&self.gas, patch.temperature, &patch.formulas[..]) {
                state.densities[0] = density(gas, state, if *first == 0 { state.densities[0] } else { given });
            }
            if let Some(profile) = &patch.profile {
                profile.apply(
                    &Setting { cell, point, centre: patch.centre, own: &patch.values, first: &self.patches[0].values },
                    state,
                );
            }
            covered = true;
            if 1.0 - weight < 1e-16 {
                owner = index;
            }
        }
        covered
    }

    fn blend(&self, patch: &Patch, weight: f64, point: Vector, state: &mut Primitive<f64>) {
        let mix = |old: f64, new: f64| weight * new + (1.0 - weight) * old;
        let mix_each =
            |old: &mut [f64], new: &[f64]| old.iter_mut().zip(new).for_each(|(old, &new)| *old = mix(*old, new));
        let shear = self.shear_layer.map_or(1.0, |steepness| (steepness * point[1]).tanh());
        mix_each(&mut state.densities, &patch.values.densities);
        mix_each(&mut state.velocity[1..], &patch.values.velocity[1..]);
        state.velocity[0] = mix(state.velocity[0], patch.values.velocity[0] * shear);
        state.pressure = mix(state.pressure, patch.values.pressure);
        if self.gas.is_none() {
            return mix_each(&mut state.fractions, &patch.values.fractions);
        }
        // Species blend with the other patch's own values, not with the cell's.
        let other = patch.blends_into.and_then(|index| self.patches.get(index.checked_sub(1)?)).unwrap_or(patch);
        state.fractions.copy_from_slice(&other.values.fractions);
        mix_each(&mut state.fractions, &patch.values.fractions);
        let total: f64 = state.fractions.iter().sum();
        state.fractions.iter_mut().filter(|_| total >= 1e-12).for_each(|fraction| *fraction /= total);
    }
}
