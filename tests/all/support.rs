//! Builds small cases, and runs the binary.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use fluxwall::backend::{BackendChoice, DeviceOptions};
use fluxwall::solver::Snapshot;
use fluxwall::{Case, CaseSource, Device, Simulation};
use serde_json::{Value, json};

pub const AXES: [&str; 3] = ["x", "y", "z"];

/// Says so past the test runner's capture.
pub fn skip(reason: impl std::fmt::Display) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes()).unwrap();
}

/// A case's dictionary. Keys may be dotted, as with `--set`.
#[derive(Clone)]
pub struct Setup(pub CaseSource);

impl Setup {
    /// Still air of unit density and pressure in a periodic unit box, with mapped WENO5, HLLC and RK3.
    pub fn new(cells: &[usize]) -> Self {
        let blank = Self(CaseSource::parse("{}", Path::new("test.json")).unwrap());
        let setup = blank.with(json!({
            "time_stepper": "rk3", "weno_order": 5, "weno_eps": 1e-40, "mapped_weno": true, "riemann_solver": "hllc",
            "fluid_pp.1.gamma": 2.5, "num_patches": 1, "patch_icpp.1.alpha_rho.1": 1, "patch_icpp.1.pres": 1,
            "patch_icpp.1.geometry": (["segment", "rectangle", "cuboid"][cells.len() - 1]),
        }));
        let on_axis = |setup: Self, (index, axis): (usize, &str)| {
            setup.with(json!({
                ["m", "n", "p"][index]: cells[index] - 1, format!("{axis}_domain.beg"): 0, format!("{axis}_domain.end"): 1,
                format!("patch_icpp.1.{axis}_centroid"): 0, format!("patch_icpp.1.length_{axis}"): 1e3,
                format!("patch_icpp.1.vel.{}", index + 1): 0,
            }))
            .sides(index, "periodic", "periodic")
        };
        AXES.into_iter().take(cells.len()).enumerate().fold(setup, on_axis).steps(1, 1e-3)
    }

    pub fn read(path: impl AsRef<Path>) -> Self {
        Self(CaseSource::read(path.as_ref(), &Default::default()).unwrap())
    }

    pub fn with(mut self, changes: Value) -> Self {
        changes.as_object().unwrap().iter().for_each(|(key, value)| _ = self.0.set(key, value.clone()));
        self
    }

    pub fn sides(self, axis: usize, low: &str, high: &str) -> Self {
        self.with(json!({format!("bc_{}.beg", AXES[axis]): low, format!("bc_{}.end", AXES[axis]): high}))
    }

    /// A number of equal steps up to a time.
    pub fn steps(self, count: usize, end: f64) -> Self {
        let fixed = json!({"dt": end / count as f64, "t_step_stop": count, "t_step_save": count});
        self.with(json!({"cfl_adap_dt": false, "cfl_const_dt": false})).with(fixed)
    }

    pub fn until(self, end: f64, cfl: f64) -> Self {
        self.with(json!({"cfl_adap_dt": true, "cfl_target": cfl, "t_stop": end, "t_save": end}))
    }

    pub fn viscous(self, viscosity: f64) -> Self {
        self.with(json!({"viscous": true, "fluid_pp.1.Re.1": 1.0 / viscosity}))
    }

    /// A mechanism's gas at one atmosphere.
    pub fn gas(self, mechanism: &str, temperature: impl Into<Value>, moles: &str) -> Self {
        self.with(json!({
            "chemistry": true, "cantera_file": mechanism, "patch_icpp.1.alpha_rho.1": null, "patch_icpp.1.pres": 101_325,
            "patch_icpp.1.temperature": temperature.into(), "patch_icpp.1.mole_fractions": moles, "weno_eps": 1e-16,
        }))
    }

    pub fn case(&self) -> Case {
        Case::new(&self.0).unwrap()
    }

    pub fn error(&self) -> String {
        let simulation = Case::new(&self.0).and_then(|case| Simulation::new(case, device(BackendChoice::Cpu)?));
        simulation.err().expect("the case is refused").to_string()
    }

    /// On a GPU if there is one.
    pub fn start(&self) -> Simulation {
        Simulation::new(self.case(), device(BackendChoice::Auto).unwrap()).unwrap()
    }

    pub fn run(&self) -> Snapshot {
        finish(&mut self.start())
    }

    /// Writes the resolved case as a file.
    pub fn save(&self, folder: &Path) -> PathBuf {
        let path = folder.join("case.json");
        std::fs::write(&path, Value::from(self.case().resolved).to_string()).unwrap();
        path
    }
}

/// Adds bodies, whose keys are given without their `patch_ib(i)%`.
pub fn with_bodies(setup: Setup, bodies: &[Value]) -> Setup {
    let mut setup = setup.with(json!({"ib": true, "num_ibs": bodies.len()}));
    for (body, number) in bodies.iter().zip(1..) {
        for (key, value) in body.as_object().unwrap() {
            setup.0.set(&format!("patch_ib.{number}.{key}"), value.clone());
        }
    }
    setup
}

/// A body's keys, with its centre.
pub fn centred(mut body: Value, centre: &[f64]) -> Value {
    centre.iter().zip(AXES).for_each(|(&x, axis)| body[format!("{axis}_centroid")] = x.into());
    body
}

pub fn device(backend: BackendChoice) -> fluxwall::Result<Device> {
    Device::open(&DeviceOptions { backend, ..Default::default() })
}

/// Those of some backends that work here; the test says which it skips.
pub fn available(backends: &[BackendChoice]) -> Vec<BackendChoice> {
    let works =
        |backend: &&BackendChoice| device(**backend).map_err(|error| skip(format!("{backend}: {error}"))).is_ok();
    backends.iter().filter(works).copied().collect()
}

pub fn finish(simulation: &mut Simulation) -> Snapshot {
    while !simulation.is_finished() {
        simulation.step().unwrap();
    }
    simulation.snapshot().unwrap()
}

pub fn field(snapshot: &Snapshot, name: &str) -> Vec<f64> {
    snapshot.values(name).unwrap_or_else(|| panic!("no field {name}")).into_owned()
}

/// How far a field is from a function of position, in each fluid cell.
pub fn errors(snapshot: &Snapshot, name: &str, exact: impl Fn([f64; 3]) -> f64) -> Vec<f64> {
    let cells = snapshot.centroids().into_iter().zip(field(snapshot, name)).zip(snapshot.occupancy.solid.iter());
    cells.filter(|(_, solid)| !**solid).map(|((at, value), _)| value - exact(at)).collect()
}

pub fn mean_size(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).sum::<f64>() / values.len() as f64
}

/// NaN if any value is.
pub fn largest(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).max_by(f64::total_cmp).unwrap()
}

/// The masses, momentum and energy in the fluid.
pub fn budget(snapshot: &Snapshot) -> Vec<f64> {
    snapshot.budget(&Default::default())
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found / expected - 1.0).abs() <= share, "{found:e} is not within {share:e} of {expected:e}");
}

pub const BINARY: &str = env!("CARGO_BIN_EXE_fluxwall");

/// The binary, with the words of a line and then some paths.
pub fn fluxwall(line: &str, paths: &[&dyn AsRef<OsStr>]) -> Command {
    let (mut command, mut paths) = (Command::new(BINARY), paths.iter());
    for word in line.split_whitespace() {
        command.arg(if word == "{}" { paths.next().unwrap().as_ref() } else { word.as_ref() });
    }
    command
}

pub trait Expect {
    /// Checks the exit status, and gives all that was printed.
    fn ends(&mut self, status: i32) -> String;
}

impl Expect for Command {
    #[track_caller]
    fn ends(&mut self, status: i32) -> String {
        let output = self.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "{self:?} printed:\n{text}");
        text
    }
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}"));
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).collect()
}

pub fn column(path: impl AsRef<Path>, name: &str) -> Vec<f64> {
    let mut table = csv::Reader::from_path(path).unwrap();
    let place = table.headers().unwrap().iter().position(|header| header == name).unwrap();
    table.records().map(|row| row.unwrap()[place].parse().unwrap()).collect()
}

/// The entries of a folder, in order.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for path in entries(from) {
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy_folder(&path, &target)
        } else {
            std::fs::write(target, std::fs::read(path).unwrap()).unwrap()
        }
    }
}
