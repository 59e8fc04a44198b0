//! The outcomes of a suite, for people and for CI systems.

use std::collections::BTreeMap;
use std::fmt::Write;

use quick_xml::escape::escape;

use super::{Check, Outcome, Verdict};

impl Verdict {
    pub const ALL: [Self; 5] = [Self::Passed, Self::Failed, Self::KnownDeviation, Self::RoundOff, Self::Unsupported];

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::RoundOff => "round-off",
            Self::KnownDeviation => "known deviation",
            Self::Unsupported => "unsupported",
            Self::Failed => "failed",
        }
    }
}

pub fn count(outcomes: &[Outcome], verdict: Verdict) -> usize {
    outcomes.iter().filter(|outcome| outcome.verdict == verdict).count()
}

/// A case's line, and one for each note.
pub fn case_lines(outcome: &Outcome) -> String {
    let worst = outcome.checks.iter().map(|check| check.difference.error).reduce(f64::max);
    let (verdict, worst) = (outcome.verdict.name(), worst.map_or(String::new(), |error| format!("{error:.1e}")));
    let notes: String = outcome.notes.iter().map(|note| format!("\n    {note}")).collect();
    format!("{verdict:<16}{worst:<9}{}  {}{notes}", outcome.id, outcome.label)
}

/// The worst error of each kind of comparison, relative to its tolerance, and the count of each verdict.
pub fn summary(outcomes: &[Outcome]) -> String {
    let mut kinds: BTreeMap<(&str, Verdict), Vec<(&Outcome, &Check)>> = BTreeMap::new();
    for (outcome, check) in outcomes.iter().flat_map(|outcome| outcome.checks.iter().map(move |check| (outcome, check)))
    {
        kinds.entry((&check.name, check.verdict)).or_default().push((outcome, check));
    }
    let mut text =
        format!("{:<28}{:<17}{:>6}{:>13}{:>11}  in\n", "comparison", "verdict", "cases", "worst error", "tolerance");
    for ((name, verdict), checks) in kinds {
        let share = |check: &Check| check.difference.error / check.tolerance.max(f64::MIN_POSITIVE);
        let (outcome, worst) = checks.iter().max_by(|a, b| share(a.1).total_cmp(&share(b.1))).expect("not empty");
        let (verdict, cases, error, tolerance) =
            (verdict.name(), checks.len(), worst.difference.error, worst.tolerance);
        _ = writeln!(text, "{name:<28}{verdict:<17}{cases:>6}{error:>13.1e}{tolerance:>11.0e}  {}", outcome.id);
    }
    text + "\n" + &Verdict::ALL.map(|verdict| format!("{} {}", count(outcomes, verdict), verdict.name())).join(", ")
}

pub fn json(outcomes: &[Outcome]) -> serde_json::Value {
    let counts: BTreeMap<Verdict, usize> = Verdict::ALL.map(|verdict| (verdict, count(outcomes, verdict))).into();
    serde_json::json!({"counts": counts, "cases": outcomes})
}

/// JUnit knows only passed, failed and skipped, so the other verdicts are skips that name themselves.
pub fn junit(outcomes: &[Outcome]) -> String {
    // XML cannot hold most control characters, even escaped.
    let quoted = |text: &str| escape(text.replace(char::is_control, " ")).into_owned();
    let (tests, failures) = (outcomes.len(), count(outcomes, Verdict::Failed));
    let skipped = tests - failures - count(outcomes, Verdict::Passed);
    let mut text = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuite name=\"fluxwall\" tests=\"{tests}\" failures=\"{failures}\" skipped=\"{skipped}\">\n"
    );
    for Outcome { id, label, verdict, notes, seconds, .. } in outcomes {
        let message = quoted(&format!("{}: {}", verdict.name(), notes.join("; ")));
        let inner = match verdict {
            Verdict::Passed => String::new(),
            Verdict::Failed => format!("<failure message=\"{message}\"/>"),
            _ => format!("<skipped message=\"{message}\"/>"),
        };
        let (id, label) = (quoted(id), quoted(label));
        _ = writeln!(text, "<testcase classname=\"{id}\" name=\"{label}\" time=\"{seconds:.3}\">{inner}</testcase>");
    }
    text + "</testsuite>\n"
}
