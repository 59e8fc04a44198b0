//! The cases of MFC's suite whose goldens we do not match, each with its reason and a bound on the difference.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Deviation {
    pub flaw: String,
    /// The test against an exact result that shows fluxwall is right. Without one, the cause is round-off.
    pub test: Option<String>,
    /// By the case's id, in MFC's measure of error.
    pub bounds: BTreeMap<String, f64>,
}

pub static DEVIATIONS: LazyLock<Vec<Deviation>> =
    LazyLock::new(|| serde_json::from_str(include_str!("deviations.json")).expect("the list is valid"));

pub(super) fn find(id: &str) -> Option<(&'static Deviation, f64)> {
    DEVIATIONS.iter().find_map(|deviation| Some((deviation, *deviation.bounds.get(id)?)))
}
