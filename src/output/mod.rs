//! A run's folder: saves with their index, checkpoints, histories and MFC's text files.

mod folder;
mod header;
mod histories;
mod load;
mod restart;
mod save;
mod surface;
pub mod tables;
pub mod text;
mod xdmf;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

pub(crate) use folder::replace;
pub use folder::{SUMMARY, Series, TABLES, write_json};
pub use header::{FORMAT_VERSION, Header};
use histories::Histories;
pub use load::Stored;

use crate::backend::Phase;
use crate::case::{Case, Walls};
use crate::error::AtPath;
use crate::parallel::{Block, Ranks};
use crate::solver::{Reading, Simulation, Snapshot, state_names, variable_names};
use crate::{Error, Result};

const KEPT_CHECKPOINTS: usize = 2;

/// What a run does about results that its folder already holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Existing {
    #[default]
    Refuse,
    Overwrite,
    Continue,
}

/// A folder that this run alone may write to.
pub struct Claim {
    folder: PathBuf,
    continues: bool,
    _lock: Option<File>,
}

impl Claim {
    pub fn new(folder: &Path, existing: Existing, ranks: &Ranks) -> Result<Self> {
        let claim = || {
            let lock = folder::lock(folder)?;
            if existing == Existing::Refuse && !folder::results(folder).is_empty() {
                return Err(Error::Input(format!(
                    "{} holds a run's results; continue it with --restart, replace it with --overwrite, or choose \
                     another --out",
                    folder.display()
                )));
            }
            Ok(lock)
        };
        let lock = ranks.all_or_none(ranks.is_first().then(claim).transpose())?;
        Ok(Self { folder: folder.to_owned(), continues: existing == Existing::Continue, _lock: lock })
    }
}

/// Refuses a choice of saved fields that names one which the case does not have.
pub fn check_fields(case: &Case) -> Result<()> {
    let known = variable_names(case);
    case.output.fields.iter().flatten().find(|name| !known.contains(name)).map_or(Ok(()), |name| {
        let (path, known) = (case.path.display(), known.join(" "));
        Err(Error::Input(format!("{path}: `save_fields`: there is no field `{name}`; choose among {known}")))
    })
}

/// The files that only the first rank writes.
struct Shared {
    index: xdmf::Index,
    histories: Histories,
}

/// Files being written while the next steps are taken.
struct Writing {
    thread: JoinHandle<Result<()>>,
    save: Option<Header>,
}

pub struct Output {
    claim: Claim,
    ranks: Ranks,
    text: bool,
    shared: Option<Shared>,
    writing: Option<Writing>,
    saves: u64,
    readings: Vec<Reading>,
    /// The state that the run continued from.
    pub resumed: Option<PathBuf>,
}

impl Output {
    /// Readies the folder, and brings the simulation to the stored state if the run continues one.
    pub fn open(claim: Claim, text: bool, simulation: &mut Simulation, warn: &dyn Fn(String)) -> Result<Self> {
        let (folder, ranks) = (&claim.folder, simulation.ranks().clone());
        let stored = if claim.continues { restart::resume(folder, simulation, warn)? } else { None };
        let header = stored.as_ref().map(|stored| &stored.header);
        let share = || {
            if claim.continues {
                restart::rewind(folder, header)?;
            } else {
                folder::results(folder).iter().try_for_each(|path| std::fs::remove_file(path).writing(path))?;
            }
            let mut index = xdmf::Index::create(folder, simulation.case().walls == Walls::Flux)?;
            let saves = Series::Saves.list(folder);
            let mut readable = saves.iter().filter_map(|entry| Stored::open(folder, Series::Saves, entry).ok());
            readable.try_for_each(|save| index.add(&save.header))?;
            let marks = header.map(|header| header.histories.clone()).unwrap_or_default();
            Ok(Shared { index, histories: Histories::new(folder, text, marks) })
        };
        let mut output = Self {
            shared: ranks.all_or_none(ranks.is_first().then(share).transpose())?,
            saves: header.map_or(0, |header| header.saves),
            resumed: stored.map(|stored| stored.pieces[0].clone()),
            readings: simulation.probes()?,
            writing: None,
            claim,
            ranks,
            text,
        };
        if let (Some(shared), None) = (&mut output.shared, &output.resumed) {
            shared.histories.add_readings(0.0, &output.readings)?;
        }
        Ok(output)
    }

    /// Adds the last step to the histories.
    pub fn record_step(&mut self, simulation: &mut Simulation) -> Result<()> {
        let earlier = std::mem::replace(&mut self.readings, simulation.probes()?);
        let Some(Shared { histories, .. }) = &mut self.shared else { return Ok(()) };
        let (case, clock) = (simulation.case(), simulation.clock());
        if clock.step.is_multiple_of(case.output.body_stride) {
            histories.add_loads(case, clock.time, simulation.memory(), simulation.loads())?;
        }
        if case.forcing.is_driven() {
            histories.add_drive(clock, &simulation.memory().drive)?;
        }
        histories.add_readings(clock.time, &self.readings)?;
        histories.add_probe_text(case, clock, &earlier)
    }

    /// Copies the state, and starts writing it to each of some series. At most one copy is held at a time.
    pub fn store(&mut self, simulation: &mut Simulation, series: &[Series]) -> Result<()> {
        self.wait()?;
        let snapshot = simulation.snapshot()?;
        if series.contains(&Series::Saves) {
            let (case, held) = (&snapshot.case, snapshot.budget(&self.ranks));
            let row = tables::budget_row(case, snapshot.clock.time, &held, &snapshot.memory.wall_totals);
            self.shared.as_mut().map_or(Ok(()), |shared| shared.histories.add_budget(case, &row))?;
            self.saves += 1;
        }
        let headers = series.iter().map(|&series| Ok((series, self.header(series, &snapshot)?)));
        let headers: Vec<(Series, Header)> = headers.collect::<Result<_>>()?;
        let save = headers.iter().find(|(series, _)| *series == Series::Saves).map(|(_, header)| header.clone());
        let text_label = save.as_ref().and_then(|save| save.label).filter(|_| self.text);
        let (folder, rank) = (self.claim.folder.clone(), self.ranks.rank());
        let write = move || {
            let _phase = Phase::begin(c"write");
            // The text comes first, so that a state from which a run continues is never ahead of it.
            text_label.map_or(Ok(()), |label| text::write_save(&folder, &snapshot, label, rank))?;
            headers.iter().try_for_each(|(series, header)| {
                let number = if *series == Series::Saves { header.saves - 1 } else { header.clock.step };
                save::write(&folder.join(series.piece(number, rank, header.blocks.len())), &snapshot, header)
            })
        };
        self.writing = Some(Writing { thread: std::thread::spawn(write), save });
        Ok(())
    }

    fn header(&mut self, series: Series, snapshot: &Snapshot) -> Result<Header> {
        let case = &snapshot.case;
        let fields = match series {
            Series::Checkpoints => state_names(case),
            Series::Saves => case.output.fields.clone().unwrap_or_else(|| variable_names(case)),
            Series::Failure => variable_names(case),
        };
        let mut patches =
            vec![0; if series == Series::Saves && case.walls == Walls::Flux { self.ranks.count() } else { 0 }];
        if let Some(own) = patches.get_mut(self.ranks.rank()) {
            *own = snapshot.surface.len() as i64;
            self.ranks.add(&mut patches);
        }
        Ok(Header {
            patches: patches.into_iter().map(|count| count as usize).collect(),
            clock: snapshot.clock,
            label: snapshot.clock.save_due(case.schedule),
            saves: self.saves,
            blocks: Block::split(&case.grid, self.ranks.count()).iter().map(|block| block.region).collect(),
            fields,
            single_precision: series == Series::Saves && case.output.single_precision,
            memory: snapshot.memory.clone(),
            histories: self.shared.as_mut().map(|shared| shared.histories.mark()).transpose()?.unwrap_or_default(),
            case: case.resolved.clone(),
            materials: header::materials(case),
            mechanism: header::mechanism_samples(case),
        })
    }

    /// Whether this rank has written files that [`Output::wait`] would commit at once.
    pub fn has_written(&self) -> bool {
        self.writing.as_ref().is_some_and(|writing| writing.thread.is_finished())
    }

    /// Waits until every rank has written its files. Only then is a save listed, or an old checkpoint dropped.
    pub fn wait(&mut self) -> Result<()> {
        let Some(Writing { thread, save }) = self.writing.take() else { return Ok(()) };
        self.ranks.all_or_none(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))?;
        let Some(shared) = &mut self.shared else { return Ok(()) };
        save.map_or(Ok(()), |header| shared.index.add(&header))?;
        let folder = &self.claim.folder;
        let oldest = Series::Checkpoints.list(folder).iter().nth_back(KEPT_CHECKPOINTS - 1).map_or(0, |kept| kept.0);
        let mut old = Series::Checkpoints.files(folder).into_iter().take_while(|(step, _)| *step < oldest);
        old.try_for_each(|(_, path)| std::fs::remove_file(&path).writing(&path))
    }
}

impl Drop for Output {
    /// A run that fails still finishes the save that it had begun.
    fn drop(&mut self) {
        _ = self.writing.take().map(|writing| writing.thread.join());
    }
}
