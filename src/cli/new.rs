use std::path::{Path, PathBuf};

use fluxwall::mechanism::BUILT_IN;
use fluxwall::{Error, Result};

use super::Exit;

const SCHEMA: &str = "case.schema.json";

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Starter {
    /// A carbon cylinder burns in a stream of hot air.
    BurningCylinder,
    /// Sod's tube, in 1D.
    ShockTube,
    /// A shock in air strikes a helium bubble.
    ShockBubble,
    /// Mach 2 past an STL model.
    StlBody,
    /// A held mass flux through a periodic bed of spheres.
    PackedBed,
}

#[derive(clap::Args)]
pub struct Arguments {
    name: Starter,
    /// The folder to make; by default it has the starter's name.
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Starter {
    /// The case, and the files that it names.
    fn files(self) -> (&'static str, Vec<(&'static str, &'static str)>) {
        match self {
            Self::BurningCylinder => (
                include_str!("../../cases/burning_cylinder.json"),
                BUILT_IN.into_iter().filter(|(name, _)| *name != "h2o2.yaml").collect(),
            ),
            Self::ShockTube => (include_str!("../../cases/shock_tube.json"), Vec::new()),
            Self::ShockBubble => (include_str!("../../cases/shock_bubble.json"), Vec::new()),
            Self::StlBody => (
                include_str!("../../cases/dart_model.json"),
                vec![("geometry/dart.stl", include_str!("../../cases/geometry/dart.stl"))],
            ),
            Self::PackedBed => (include_str!("../../cases/packed_bed.json"), Vec::new()),
        }
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, text));
    written.map_err(|error| Error::Run(format!("cannot write {}: {error}", path.display())))
}

pub fn execute(Arguments { name, out }: Arguments) -> Result<Exit> {
    let folder = out.unwrap_or_else(|| clap::ValueEnum::to_possible_value(&name).unwrap_or_default().get_name().into());
    let ((case, others), schema) = (name.files(), format!("{:#}\n", fluxwall::case::schema()));
    let case = case.replacen('{', &format!("{{\n  \"$schema\": \"{SCHEMA}\",\n"), 1);
    let files = [vec![("case.json", case.as_str()), (SCHEMA, schema.as_str())], others].concat();
    if let Some(path) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists()) {
        return Err(Error::Input(format!("{} exists; choose another folder with --out", path.display())));
    }
    files.iter().try_for_each(|(name, text)| write(&folder.join(name), text))?;
    println!("wrote {0}; try `fluxwall check {0}` and `fluxwall run {0}`", folder.join("case.json").display());
    Ok(Exit::Success)
}
