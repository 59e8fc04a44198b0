//! Surface models and airfoils, which bodies and patches name by their numbers.

use std::sync::Arc;

use super::dictionary::Dictionary;
use crate::geometry::{Airfoil, Bounds, Grid, Section, SurfaceModel, Triangle, read_triangles};

/// MFC scales a model about the centre of its box, and then moves it.
fn place(d: &Dictionary, key: &dyn Fn(&str) -> String, dims: usize, triangles: &mut [Triangle]) {
    let [scale, shift] = ["model_scale", "model_translate"].map(|name| {
        d.refuse_beyond(&key(name), 3, "axes");
        d.reals(&key(name), dims)
    });
    let centre = Bounds::of(triangles.iter().flatten().copied()).centre();
    for (axis, (scale, shift)) in scale.into_iter().zip(shift).enumerate() {
        let offset = centre[axis] * (1.0 - scale) + shift;
        let is_sane = (1e-15..1e15).contains(&scale.abs()) && offset.abs() < 1e30;
        d.require(
            is_sane,
            &key(&format!("model_scale({})", axis + 1)),
            "scale or shift is out of range; 1 keeps the size",
        );
        triangles.iter_mut().flatten().filter(|_| is_sane).for_each(|at| at[axis] = scale * at[axis] + offset);
    }
}

fn read_model(d: &Dictionary, index: usize, dims: usize) -> Option<SurfaceModel> {
    let key = &|name: &str| format!("stl_models({index})%{name}");
    d.require(d.real(&key("model_threshold")) < 1.0, &key("model_threshold"), "must be below 1");
    d.read_file(&key("model_filepath"), |path| {
        let mut triangles = read_triangles(path)?;
        let mut sum = crc32fast::Hasher::new();
        triangles.iter().for_each(|t| sum.update(t.map(|at| at.map(f64::to_le_bytes)).as_flattened().as_flattened()));
        d.check_sum(&key("model_checksum"), sum.finalize());
        place(d, key, dims, &mut triangles);
        SurfaceModel::new(&triangles, dims)
    })
}

/// The model that a `model_id` names. Each is read once, however many use it.
pub(super) fn model(d: &Dictionary, id_key: &str, dims: usize) -> Option<Arc<SurfaceModel>> {
    let (index, count) = (d.count(id_key), d.count("num_stl_models"));
    if !(1..=count).contains(&index) {
        d.problem(id_key, format!("must be from 1 to `num_stl_models`, which is {count}"));
        return None;
    }
    d.models.borrow_mut().entry(index).or_insert_with(|| read_model(d, index, dims).map(Arc::new)).clone()
}

/// The airfoil that an `airfoil_id` names.
pub(super) fn airfoil(d: &Dictionary, id_key: &str, grid: &Grid) -> Option<Arc<Airfoil>> {
    let index = d.needed(id_key).as_u64()?;
    let key = |name: &str| format!("ib_airfoil({index})%{name}");
    let [chord, thickness, camber, crest] = ["c", "t", "m", "p"].map(|name| d.real(&key(name)));
    let shares = [("t", thickness), ("m", camber.abs()), ("p", crest)];
    let percent = shares.into_iter().find(|&(_, share)| share >= 1.0);
    percent.inspect(|(name, _)| d.problem(&key(name), "is a fraction of the chord, and must be below 1"));
    d.require(crest > 0.0 || camber == 0.0, &key("p"), "must be above 0 if the airfoil has camber");
    let cell_width = d.is_off("ib_flux_wall").then(|| grid.axes[0].width(0));
    percent.is_none().then(|| Arc::new(Airfoil::new(Section { chord, thickness, camber, crest }, cell_width)))
}
