//! What a save holds of each patch of the flux wall.

use crate::solver::SurfaceRecord;

pub(super) const GROUP: &str = "surface";

pub(super) enum Values {
    Scalar(fn(&SurfaceRecord) -> f64),
    Vector(fn(&SurfaceRecord) -> [f64; 3]),
}

/// Each quantity's name and units. The first says where the patch lies.
pub(super) const QUANTITIES: [(&str, &str, Values); 9] = [
    ("position", "m", Values::Vector(|patch| patch.position)),
    ("normal", "1", Values::Vector(|patch| patch.normal)),
    ("body", "1", Values::Scalar(|patch| (patch.body + 1) as f64)),
    ("area", "m^2", Values::Scalar(|patch| patch.area)),
    ("pressure", "Pa", Values::Scalar(|patch| patch.pressure)),
    ("shear", "Pa", Values::Vector(|patch| patch.shear)),
    ("heat_flux", "W/m^2", Values::Scalar(|patch| patch.heat_flux)),
    ("temperature", "K", Values::Scalar(|patch| patch.temperature)),
    ("mass_flux", "kg/(m^2 s)", Values::Scalar(|patch| patch.mass_flux)),
];
