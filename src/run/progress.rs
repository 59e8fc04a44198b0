//! Tells the user how far a run has come: a bar on a terminal, plain lines in a log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::solver::Clock;

const TICKS: f64 = 1000.0;
const BAR_INTERVAL: Duration = Duration::from_millis(100);
const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Progress {
    bar: Option<ProgressBar>,
    began: Instant,
    shown: Instant,
    first_time: f64,
    end: f64,
}

impl Progress {
    pub fn new(first_time: f64, end: f64) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {wide_msg}").expect("the template is valid");
        let bar = std::io::stderr().is_terminal().then(|| ProgressBar::new(TICKS as u64).with_style(style));
        Self { bar, began: Instant::now(), shown: Instant::now(), first_time, end }
    }

    pub fn show(&mut self, clock: Clock, grind: f64) {
        if self.shown.elapsed() < if self.bar.is_some() { BAR_INTERVAL } else { LINE_INTERVAL } {
            return;
        }
        self.shown = Instant::now();
        let seconds = self.began.elapsed().as_secs_f64() * (self.end - clock.time) / (clock.time - self.first_time);
        let (share, left) =
            (clock.time / self.end, HumanDuration(Duration::try_from_secs_f64(seconds).unwrap_or_default()));
        let (percent, step, time) = (100.0 * share, clock.step, clock.time);
        let line = format!("{percent:3.0} %  step {step}  t = {time:.4e}  grind {grind:.3} ns  {left} left");
        match &self.bar {
            Some(bar) => {
                bar.set_message(line);
                bar.set_position((share * TICKS) as u64);
            }
            None => eprintln!("{line}"),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
