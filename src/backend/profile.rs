//! Time spent in each kernel.

use std::fmt;
use std::time::Instant;

use serde_json::{Value, json};

use super::Launch;

/// The trace keeps this many launches; the totals count all.
const MOST_EVENTS: usize = 200_000;

struct Total {
    name: String,
    calls: usize,
    seconds: f64,
    operations: f64,
}

pub struct Profile {
    epoch: Instant,
    totals: Vec<Total>,
    /// Index into the totals, start and duration in seconds.
    events: Vec<(usize, f64, f64)>,
}

impl Profile {
    pub(super) fn new() -> Self {
        Self { epoch: Instant::now(), totals: Vec::new(), events: Vec::new() }
    }

    pub(super) fn record(&mut self, launch: &Launch, program_began: Instant, start: f64, seconds: f64) {
        let name = &launch.kernel.name;
        let index = self.totals.iter().position(|total| total.name == *name).unwrap_or_else(|| {
            self.totals.push(Total { name: name.clone(), calls: 0, seconds: 0.0, operations: 0.0 });
            self.totals.len() - 1
        });
        let total = &mut self.totals[index];
        total.calls += 1;
        total.seconds += seconds;
        total.operations += (launch.kernel.least_arithmetic() * launch.points()) as f64;
        if self.events.len() < MOST_EVENTS {
            self.events.push((index, (program_began - self.epoch).as_secs_f64() + start, seconds));
        }
    }

    /// The launches in the Trace Event format, which Perfetto opens.
    pub fn trace(&self, process: usize) -> Value {
        let event = |&(index, start, seconds): &(usize, f64, f64)| json!({"name": self.totals[index].name, "ph": "X", "pid": process, "tid": 0, "ts": start * 1e6, "dur": seconds * 1e6});
        json!({"traceEvents": self.events.iter().map(event).collect::<Vec<_>>()})
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let all: f64 = self.totals.iter().map(|total| total.seconds).sum();
        let mut totals: Vec<&Total> = self.totals.iter().collect();
        totals.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        writeln!(f, "{:<28}{:>9}{:>13}{:>12}{:>9}{:>10}", "kernel", "calls", "µs/call", "total ms", "share", "Gop/s")?;
        totals.into_iter().try_for_each(|Total { name, calls, seconds, operations }| {
            let (each, share, rate) =
                (seconds * 1e6 / *calls as f64, 100.0 * seconds / all, operations / seconds * 1e-9);
            writeln!(f, "{name:<28}{calls:>9}{each:>13.1}{:>12.2}{share:>8.1}%{rate:>10.1}", seconds * 1e3)
        })
    }
}
