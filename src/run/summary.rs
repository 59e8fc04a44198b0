//! `summary.json`: how a run ended, and what it cost.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Still going, or killed.
    Running,
    Completed,
    /// Ended early at a checkpoint, from which it can continue.
    Stopped,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub format_version: u32,
    pub version: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub error: Option<String>,
    pub backend: String,
    pub device: String,
    pub ranks: usize,
    pub wall: String,
    pub cells: usize,
    pub equations: usize,
    pub steps: u64,
    pub time: f64,
    /// Seconds, in this start of the run.
    pub wall_s: f64,
    /// Per cell, equation and stage, over whole steps with their histories; saves and start-up are left out.
    pub grind_ns: f64,
    /// Over all ranks. On a GPU, its arrays; on the CPU, the process's largest resident size where that is known.
    pub peak_bytes: usize,
    pub case: Map<String, Value>,
}
