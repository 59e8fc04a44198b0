//! Notes the commit being built, for the records that `fluxwall test --save` writes.

use std::process::Command;

fn main() {
    let described = Command::new("git").args(["describe", "--always", "--abbrev=12"]).output();
    let commit = described.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    println!("cargo::rustc-env=FLUXWALL_COMMIT={}", commit.unwrap_or_default());
    let history = std::path::Path::new(".git/logs/HEAD");
    println!("cargo::rerun-if-changed={}", if history.exists() { ".git/logs/HEAD" } else { "build.rs" });
}
