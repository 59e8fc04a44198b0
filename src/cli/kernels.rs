use std::path::{Path, PathBuf};

use fluxwall::backend::BackendChoice;
use fluxwall::backend::gpu::{self, Audit, Vendor};
use fluxwall::parallel::Ranks;
use fluxwall::{Case, Device, Error, Result, Simulation};

use super::Exit;
use super::arguments::CaseChanges;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .json file, or a case.py that prints one.
    case: PathBuf,
    /// A GPU architecture, such as sm_90, gfx90a or gfx942.
    #[arg(long)]
    target: String,
    /// Where the source goes [default: runs/<case name>/kernels/<target>].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
    /// Compile as `run --strict` does.
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    changes: CaseChanges,
}

pub fn execute(Arguments { case, target, out, json, strict, changes }: Arguments) -> Result<Exit> {
    let extension = if Vendor::of_target(&target)? == Vendor::Cuda { "cu" } else { "hip" };
    let simulation =
        Simulation::new(Case::new(&changes.read(&case, BackendChoice::Cuda, &Ranks::default())?)?, Device::dry())?;
    let audits = gpu::audit(simulation.device().launches(), &target, strict)?;
    let folder = out.unwrap_or_else(|| Path::new("runs").join(&simulation.case().name).join("kernels").join(&target));
    let write = |audit: &Audit| std::fs::write(folder.join(format!("{}.{extension}", audit.name)), &audit.source);
    let written = std::fs::create_dir_all(&folder).and_then(|()| audits.iter().try_for_each(write));
    written.map_err(|error| Error::Run(format!("cannot write to {}: {error}", folder.display())))?;
    if json {
        println!("{:#}", serde_json::json!(audits));
        return Ok(Exit::Success);
    }
    println!("{:<28} registers  scratch bytes  shared bytes", "kernel");
    for Audit { name, resources, .. } in &audits {
        println!("{name:<28}{:>10}{:>15}{:>14}", resources.registers, resources.scratch_bytes, resources.shared_bytes);
    }
    println!("source: {}", folder.display());
    Ok(Exit::Success)
}
