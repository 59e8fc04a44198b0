//! How the grid is shared among ranks, and what they tell each other.

mod block;
mod job;
#[cfg(feature = "mpi")]
mod mpi;
mod sums;
mod threads;

use std::sync::Arc;

pub use block::Block;
pub use job::run_job;
pub use sums::{Adder, ordered_sums};
pub use threads::on_thread_ranks;

use crate::backend::{DeviceOptions, Lent};
use crate::{Error, Result};

/// Values that go to a neighbour, and room for those that it sends back.
pub struct Parcel<'a> {
    pub peer: usize,
    /// The side of this block at which the neighbour lies, 0 for the low one. It is the neighbour's other side.
    pub side: usize,
    pub outgoing: Lent<'a>,
    pub incoming: Lent<'a>,
}

/// A way for ranks to talk. Every rank makes the same calls in the same order.
trait Link: Send + Sync {
    fn least(&self, values: &mut [f64]);
    fn add(&self, values: &mut [i64]);
    fn pass(&self, values: &[i64], to: Option<usize>, from: Option<usize>) -> Vec<i64>;
    /// Swaps parcels, and calls `meanwhile` once while they travel.
    fn exchange(&self, parcels: Vec<Parcel>, meanwhile: &mut dyn FnMut());
}

/// The ranks of a job, as one of them sees them. By default it is alone.
#[derive(Clone, Default)]
pub struct Ranks {
    rank: usize,
    others: usize,
    /// Its place among the ranks on its node.
    local_rank: usize,
    /// Other ranks that may run on the same cores.
    core_mates: usize,
    link: Option<Arc<dyn Link>>,
}

impl Ranks {
    fn linked(rank: usize, count: usize, link: impl Link + 'static) -> Self {
        Self { rank, others: count - 1, link: (count > 1).then(|| Arc::new(link) as _), ..Self::default() }
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn count(&self) -> usize {
        self.others + 1
    }

    pub fn is_first(&self) -> bool {
        self.rank == 0
    }

    /// This rank's share of the cores that it may run on.
    pub fn cores(&self) -> usize {
        (std::thread::available_parallelism().map_or(1, usize::from) / (1 + self.core_mates)).max(1)
    }

    /// Options that give each rank on a node its own GPU, and let MPI reach that GPU's memory if it can.
    pub fn place(&self, options: DeviceOptions) -> DeviceOptions {
        DeviceOptions { ordinal: self.local_rank, direct_exchange: self.count() > 1, ..options }
    }

    /// Replaces each value by the least that any rank has in its place.
    pub fn least(&self, values: &mut [f64]) {
        self.link.iter().for_each(|link| link.least(values));
    }

    /// Replaces each value by its sum over the ranks.
    pub fn add(&self, values: &mut [i64]) {
        self.link.iter().for_each(|link| link.add(values));
    }

    /// All the ranks' records, in the order of the ranks.
    pub fn gather<const N: usize>(&self, records: &[[i64; N]]) -> Vec<[i64; N]> {
        let mut counts = vec![0; self.count()];
        counts[self.rank] = records.len() as i64;
        self.add(&mut counts);
        let mut all = vec![[0; N]; counts.iter().sum::<i64>() as usize];
        all[counts[..self.rank].iter().sum::<i64>() as usize..][..records.len()].copy_from_slice(records);
        self.add(all.as_flattened_mut());
        all
    }

    /// Sends values to one rank, and gives those that another sends here.
    pub fn pass(&self, values: &[i64], to: Option<usize>, from: Option<usize>) -> Vec<i64> {
        self.link.as_ref().map_or(Vec::new(), |link| link.pass(values, to, from))
    }

    /// Whether each flag is set on any rank.
    pub fn any<const N: usize>(&self, flags: [bool; N]) -> [bool; N] {
        let mut counts = flags.map(i64::from);
        self.add(&mut counts);
        counts.map(|count| count > 0)
    }

    pub fn exchange(&self, parcels: Vec<Parcel>, mut meanwhile: impl FnMut()) {
        self.link.as_ref().expect("only a rank with neighbours has parcels").exchange(parcels, &mut meanwhile);
    }

    /// This rank's result if no rank failed; otherwise, on all of them, the error of the first that did.
    pub fn all_or_none<T>(&self, result: Result<T>) -> Result<T> {
        let mut first = [if result.is_err() { self.rank as f64 } else { f64::INFINITY }];
        self.least(&mut first);
        if self.link.is_none() || first[0].is_infinite() {
            return result;
        }
        let own = result.err().filter(|_| first[0] == self.rank as f64);
        let mut text: Vec<i64> = own.iter().flat_map(|error| error.to_string().into_bytes()).map(i64::from).collect();
        let mut head = [text.len() as i64, own.map_or(0, |error| error.exit_status().into())];
        self.add(&mut head);
        text.resize(head[0] as usize, 0);
        self.add(&mut text);
        let message = String::from_utf8_lossy(&Vec::from_iter(text.into_iter().map(|byte| byte as u8))).into_owned();
        Err(if head[1] == 1 { Error::Run(message) } else { Error::Input(message) })
    }
}
