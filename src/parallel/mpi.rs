//! Ranks as MPI processes. Only the thread that started the job calls MPI.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use super::{Link, Parcel, Ranks};
use crate::Result;

/// How long a rank that has failed waits to learn whether all have.
const PATIENCE: Duration = Duration::from_secs(2);

struct World;

impl Link for World {
    fn least(&self, values: &mut [f64]) {
        SimpleCommunicator::world().all_reduce_into(&values.to_vec()[..], values, SystemOperation::min());
    }

    fn add(&self, values: &mut [i64]) {
        SimpleCommunicator::world().all_reduce_into(&values.to_vec()[..], values, SystemOperation::sum());
    }

    fn pass(&self, values: &[i64], to: Option<usize>, from: Option<usize>) -> Vec<i64> {
        /// Parcels are tagged by their side.
        const TAG: i32 = 2;
        let world = SimpleCommunicator::world();
        mpi::request::scope(|scope| {
            let sent = to.map(|peer| world.process_at_rank(peer as i32).immediate_send_with_tag(scope, values, TAG));
            let received = from.map(|peer| world.process_at_rank(peer as i32).receive_vec_with_tag(TAG).0);
            sent.into_iter().for_each(|request| request.wait_without_status());
            received.unwrap_or_default()
        })
    }

    fn exchange(&self, mut parcels: Vec<Parcel>, meanwhile: &mut dyn FnMut()) {
        let world = SimpleCommunicator::world();
        mpi::request::scope(|scope| {
            let mut requests = Vec::new();
            for Parcel { peer, side, outgoing, incoming } in &mut parcels {
                let (peer, side) = (world.process_at_rank(*peer as i32), *side as i32);
                requests.push(peer.immediate_receive_into_with_tag(scope, incoming, 1 - side));
                requests.push(peer.immediate_send_with_tag(scope, &*outgoing, side));
            }
            meanwhile();
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
    }
}

/// This rank's place on its node, and how many ranks there are bound to the same cores.
fn place_on_node(world: &SimpleCommunicator) -> (usize, usize) {
    let (node, status) = (world.split_shared(0), std::fs::read_to_string("/proc/self/status").unwrap_or_default());
    let cores = BuildHasherDefault::<DefaultHasher>::new()
        .hash_one(status.lines().find(|line| line.starts_with("Cpus_allowed:")));
    let sharing = node.split_by_color(Color::with_value((cores >> 33) as i32)).map_or(1, |sharing| sharing.size());
    (node.rank() as usize, sharing as usize)
}

pub(super) fn run_job(work: impl FnOnce(&Ranks) -> Result<u8>) -> u8 {
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("a process runs one job");
    let (world, failed) = (universe.world(), universe.world().duplicate());
    let (local_rank, sharing) = place_on_node(&world);
    let ranks = Ranks::linked(world.rank() as usize, world.size() as usize, World);
    let error = match work(&Ranks { local_rank, core_mates: sharing - 1, ..ranks }) {
        Ok(status) => return status,
        Err(error) => error,
    };
    // Higher ranks wait longer, so that of several that fail apart the first ends the job before the rest speak.
    let deadline = Instant::now() + PATIENCE.mul_f64(1.0 + f64::from(world.rank()) / f64::from(world.size()));
    let mut all_failed = failed.immediate_barrier();
    while let Err(pending) = all_failed.test() {
        if Instant::now() > deadline {
            eprintln!("error on rank {}: {error}", world.rank());
            world.abort(error.exit_status().into());
        }
        all_failed = pending;
        std::thread::sleep(Duration::from_millis(1));
    }
    if world.rank() == 0 {
        eprintln!("error: {error}");
    }
    error.exit_status()
}
