//! The shapes of initial patches. The inside tests are MFC's to the bit, since centres often tie with edges.

use std::f64::consts::PI;
use std::sync::Arc;

use super::dictionary::Dictionary;
use crate::geometry::AXES;
use crate::geometry::{Grid, SurfaceModel, Vector, displaced, norm};

const FOURIER_MODES: usize = 10;
const HARMONIC_DEGREES: i32 = 5;

#[derive(Clone, Debug)]
pub(super) enum Outline {
    Segment { half: f64 },
    Box { half: Vector },
    Ball { radius: f64 },
    Ellipsoid { radii: Vector },
    HalfSpace { normal: Vector },
    Cylinder { axis: usize, radius: f64, half: f64 },
    Fourier { radius: f64, modes: Vec<(f64, f64)>, exponential: bool, least: f64 },
    Harmonics { radius: f64, terms: Vec<(i32, i32, f64)> },
    Model(Arc<SurfaceModel>),
}

/// The real, orthonormal spherical harmonic, with the Condon-Shortley sign.
fn harmonic(degree: i32, order: i32, cosine: f64, azimuth: f64) -> f64 {
    let (m, sine) = (f64::from(order.abs()), (1.0 - cosine * cosine).max(0.0).sqrt());
    let diagonal: f64 = (1..=order.abs()).map(|k| -f64::from(2 * k - 1) * sine).product();
    let raise = |(below, legendre): (f64, f64), l: f64| {
        (legendre, ((2.0 * l - 1.0) * cosine * legendre - (l + m - 1.0) * below) / (l - m))
    };
    let (_, legendre) = (order.abs() + 1..=degree).map(f64::from).fold((0.0, diagonal), raise);
    let factorials: f64 = (degree - order.abs() + 1..=degree + order.abs()).map(f64::from).product();
    let around = [(m * azimuth).sin(), 0.5f64.sqrt(), (m * azimuth).cos()][(order.signum() + 1) as usize];
    (f64::from(2 * degree + 1) / (2.0 * PI * factorials)).sqrt() * legendre * around
}

impl Outline {
    pub fn read(d: &Dictionary, key: &dyn Fn(&str) -> String, dims: usize) -> Self {
        let (name, radius) = (d.text(&key("geometry")), || d.real(&key("radius")));
        let half = |axis: usize| 0.5 * d.real(&key(&format!("length_{}", AXES[axis])));
        let vector = |name: &str, unused: f64| {
            std::array::from_fn(
                |axis| if axis < dims { d.real(&key(&format!("{name}({})", axis + 1))) } else { unused },
            )
        };
        let needed = match name.as_str() {
            "" => dims,
            "model" => dims.max(2),
            "segment" | "pulse_segment" => 1,
            "circle" | "rectangle" | "half_plane" | "ellipse" | "fourier_outline" | "taylor_green" => 2,
            _ => 3,
        };
        d.require(needed == dims, &key("geometry"), format!("a {name} needs a {needed}D grid"));
        match name.as_str() {
            _ if needed != dims => Self::Ball { radius: 1.0 },
            "segment" | "pulse_segment" => Self::Segment { half: half(0) },
            "rectangle" | "cuboid" | "taylor_green" => {
                Self::Box { half: std::array::from_fn(|axis| if axis < dims { half(axis) } else { 1.0 }) }
            }
            "circle" | "sphere" => Self::Ball { radius: radius() },
            "ellipse" | "ellipsoid" => Self::Ellipsoid { radii: vector("radii", 1.0) },
            "half_plane" | "half_space" => Self::HalfSpace { normal: vector("normal", 0.0) },
            "cylinder" => {
                let given: Vec<usize> =
                    (0..3).filter(|&axis| d.is_given(&key(&format!("length_{}", AXES[axis])))).collect();
                d.require(
                    given.len() == 1,
                    &key("geometry"),
                    "a cylinder needs exactly one of `length_x`, `length_y` and `length_z`",
                );
                given.first().map_or(Self::Ball { radius: 1.0 }, |&axis| Self::Cylinder {
                    axis,
                    radius: radius(),
                    half: half(axis),
                })
            }
            "fourier_outline" => {
                let [cosines, sines] = ["fourier_cos", "fourier_sin"].map(|name| {
                    d.refuse_beyond(&key(name), FOURIER_MODES, "modes");
                    d.reals(&key(name), FOURIER_MODES)
                });
                let least = if d.flag(&key("modal_clip_r_to_min")) { d.real(&key("modal_r_min")) } else { 0.0 };
                Self::Fourier {
                    radius: radius(),
                    modes: cosines.into_iter().zip(sines).collect(),
                    exponential: d.flag(&key("modal_use_exp_form")),
                    least,
                }
            }
            "spherical_harmonics" => {
                let term = |given: &String| {
                    let [_, degree, order] =
                        super::keys::indices(given).map(|index| index as i32).collect::<Vec<_>>()[..]
                    else {
                        return None;
                    };
                    let exists = (0..=HARMONIC_DEGREES).contains(&degree) && (-degree..=degree).contains(&order);
                    d.require(exists, given, format!("needs 0 ≤ l ≤ {HARMONIC_DEGREES} and |m| ≤ l"));
                    Some((degree, order, d.real(given)))
                };
                Self::Harmonics {
                    radius: radius(),
                    terms: d.given_under(&key("sph_har_coeff(")).filter_map(term).collect(),
                }
            }
            "model" => Self::read_model(d, key, dims),
            _ => Self::Ball { radius: 1.0 },
        }
    }

    /// As in MFC, a model has no centre of its own, and by default overwrites every earlier patch.
    fn read_model(d: &Dictionary, key: &dyn Fn(&str) -> String, dims: usize) -> Self {
        for name in AXES.map(|axis| key(&format!("{axis}_centroid"))) {
            d.assume(&name, 0);
            d.require(d.real(&name) == 0.0, &name, "does not move a model; use its `model_translate`");
        }
        let own_number = super::keys::indices(&key("")).next().unwrap_or(0);
        (1..own_number).for_each(|earlier| d.assume(&key(&format!("alter_patch({earlier})")), true));
        d.require(!d.flag(&key("smoothen")), &key("smoothen"), "a model cannot be smoothed; remove this");
        super::models::model(d, &key("model_id"), dims).map_or(Self::Ball { radius: 1.0 }, Self::Model)
    }

    pub fn is_smoothable(&self) -> bool {
        !matches!(self, Self::Segment { .. } | Self::Box { .. } | Self::Model(_))
    }

    /// The cell width by which a blend is measured.
    pub fn blend_width(&self, grid: &Grid) -> f64 {
        let across = (0..grid.dims).filter(|a| !matches!(self, Self::Cylinder { axis, .. } if axis == a));
        across.map(|axis| grid.axes[axis].least_width).fold(f64::INFINITY, f64::min)
    }

    /// Whether a point is inside, and the measure of its distance outside that smoothing uses.
    pub fn locate(&self, centre: Vector, point: Vector) -> (bool, f64) {
        let offset = displaced(point, -1.0, centre);
        let squares = |vector: Vector| vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2];
        let radial = |outline: f64| (norm(offset) <= outline, norm(offset) - outline);
        match self {
            Self::Segment { half } => (centre[0] - half <= point[0] && point[0] <= centre[0] + half, 0.0),
            Self::Box { half } => ((0..3).all(|axis| offset[axis].abs() <= half[axis]), 0.0),
            Self::Model(model) => (model.contains(offset), 0.0),
            Self::Ball { radius } => (squares(offset) <= radius * radius, norm(offset) - radius),
            Self::Ellipsoid { radii } => {
                let scaled = squares(std::array::from_fn(|axis| offset[axis] / radii[axis]));
                (scaled <= 1.0, scaled.sqrt() - 1.0)
            }
            Self::HalfSpace { normal } => {
                let along = |point: Vector| normal[0] * point[0] + normal[1] * point[1] + normal[2] * point[2];
                (along(point) - along(centre) >= 0.0, (along(centre) - along(point)) / norm(*normal))
            }
            Self::Cylinder { axis, radius, half } => {
                let across = squares(std::array::from_fn(|a| if a == *axis { 0.0 } else { offset[a] }));
                (across <= radius * radius && offset[*axis].abs() <= *half, across.sqrt() - radius)
            }
            Self::Fourier { radius, modes, exponential, least } => {
                let angle = offset[1].atan2(offset[0]);
                let sum: f64 = (1..)
                    .map(f64::from)
                    .zip(modes)
                    .map(|(j, (a, b))| a * (j * angle).cos() + b * (j * angle).sin())
                    .sum();
                radial(if *exponential { radius * sum.exp() } else { (radius + sum).max(*least) })
            }
            Self::Harmonics { radius, terms } => {
                let (cosine, azimuth) =
                    (if norm(offset) > 0.0 { offset[2] / norm(offset) } else { 1.0 }, offset[1].atan2(offset[0]));
                radial(
                    radius
                        + terms
                            .iter()
                            .map(|&(l, m, coefficient)| coefficient * harmonic(l, m, cosine, azimuth))
                            .sum::<f64>(),
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn harmonics_match_their_closed_forms() {
        let (cosine, sine, azimuth) = (0.6f64, 0.8, 0.7f64);
        let cases = [
            (0, 0, 0.5 / PI.sqrt()),
            (1, 1, -(0.75 / PI).sqrt() * sine * azimuth.cos()),
            (2, 0, 0.25 * (5.0 / PI).sqrt() * (3.0 * cosine * cosine - 1.0)),
            (3, -2, 0.25 * (105.0 / PI).sqrt() * sine * sine * cosine * (2.0 * azimuth).sin()),
        ];
        for (degree, order, expected) in cases {
            assert!((harmonic(degree, order, cosine, azimuth) - expected).abs() < 1e-15, "({degree}, {order})");
        }
    }
}
