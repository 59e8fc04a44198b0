use std::path::PathBuf;

use fluxwall::Result;
use fluxwall::plot::{self, Plane, View};

use super::Exit;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folders of runs. Several share one picture of a 1D profile or a history.
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// A saved field, or `speed`, `vorticity` or `schlieren`. By default a reacting gas's temperature, or the density.
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Draw this column of the histories against time, such as `mass_rate` or `probes.pressure`.
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["field", "save", "animate", "slice", "across", "up"])]
    history: Option<String>,
    /// The save's number; by default the last.
    #[arg(long, value_name = "N", conflicts_with = "animate")]
    save: Option<u64>,
    /// Draw all saves on one scale, as an animated PNG.
    #[arg(long)]
    animate: bool,
    /// The plane of a 3D run, as in `y=0.5`, or `y` for the middle. By default the middle across z.
    #[arg(long, value_name = "AXIS=POSITION")]
    slice: Option<Plane>,
    /// The ends of the scale.
    #[arg(long, value_name = "LOW,HIGH", value_parser = ends, allow_hyphen_values = true)]
    range: Option<[f64; 2]>,
    /// The part of the horizontal axis to show.
    #[arg(long, value_name = "LOW,HIGH", value_parser = ends, allow_hyphen_values = true)]
    across: Option<[f64; 2]>,
    /// The part of the vertical axis to show.
    #[arg(long, value_name = "LOW,HIGH", value_parser = ends, allow_hyphen_values = true)]
    up: Option<[f64; 2]>,
    /// The PNG file; by default one in the first run's folder, named after what it shows.
    #[arg(long, value_name = "FILE", value_parser = png_path)]
    out: Option<PathBuf>,
}

fn ends(text: &str) -> std::result::Result<[f64; 2], &'static str> {
    let pair = text.split_once(',').and_then(|(low, high)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]));
    pair.filter(|[low, high]: &[f64; 2]| (high - low).is_normal() && high - low > 1e-12 * high.abs())
        .ok_or("write two numbers, the lower first, as in 0,2.5")
}

fn png_path(text: &str) -> std::result::Result<PathBuf, &'static str> {
    text.to_lowercase().ends_with(".png").then(|| text.into()).ok_or("pictures are PNG files; end the name with .png")
}

pub fn execute(
    Arguments { runs, field, history, save, animate, slice, range, across, up, out }: Arguments,
) -> Result<Exit> {
    let path = match history {
        Some(column) => plot::draw_history(&runs, &column, range, out),
        None => View { field, save, animated: animate, plane: slice, range, window: [across, up] }.draw(&runs, out),
    };
    println!("{}", path?.display());
    Ok(Exit::Success)
}
