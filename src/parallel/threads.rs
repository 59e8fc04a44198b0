//! Ranks as threads of one process. With them any build can check that results do not depend on the decomposition.

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::{Link, Parcel, Ranks};
use crate::Result;

/// What a rank unwinds with when another has ended early.
struct Abandoned;

type Message = Vec<u64>;

/// Per rank, the queues to and from it.
struct Queues(Vec<(Sender<Message>, Mutex<Receiver<Message>>)>);

impl Queues {
    fn send(&self, peer: usize, words: impl Iterator<Item = u64>) {
        // A rank that has gone is noticed on receiving.
        _ = self.0[peer].0.send(words.collect());
    }

    fn receive(&self, peer: usize) -> Vec<u64> {
        let received = self.0[peer].1.lock().expect("one thread receives").recv();
        received.unwrap_or_else(|_| resume_unwind(Box::new(Abandoned)))
    }

    fn combine<T: Copy>(&self, values: &mut [T], word: fn(T) -> u64, join: fn(Option<T>, u64) -> T) {
        (0..self.0.len()).for_each(|peer| self.send(peer, values.iter().map(|&value| word(value))));
        for peer in 0..self.0.len() {
            let theirs = values.iter_mut().zip(self.receive(peer));
            theirs.for_each(|(value, word)| *value = join((peer > 0).then_some(*value), word));
        }
    }
}

impl Link for Queues {
    fn least(&self, values: &mut [f64]) {
        self.combine(values, f64::to_bits, |least, word| least.unwrap_or(f64::INFINITY).min(f64::from_bits(word)));
    }

    fn add(&self, values: &mut [i64]) {
        self.combine(values, i64::cast_unsigned, |total, word| total.unwrap_or(0) + word.cast_signed());
    }

    fn pass(&self, values: &[i64], to: Option<usize>, from: Option<usize>) -> Vec<i64> {
        to.into_iter().for_each(|peer| self.send(peer, values.iter().map(|value| value.cast_unsigned())));
        from.into_iter().flat_map(|peer| self.receive(peer)).map(u64::cast_signed).collect()
    }

    fn exchange(&self, mut parcels: Vec<Parcel>, meanwhile: &mut dyn FnMut()) {
        const LENT: &str = "only MPI is lent device memory";
        for Parcel { peer, outgoing, .. } in &mut parcels {
            self.send(*peer, outgoing.on_host().expect(LENT).iter().map(|value| value.to_bits()));
        }
        meanwhile();
        // If one rank lies on both sides, what it sent from its low side belongs on this block's high one.
        for Parcel { peer, incoming, .. } in parcels.iter_mut().rev() {
            let values: Vec<f64> = self.receive(*peer).into_iter().map(f64::from_bits).collect();
            incoming.on_host().expect(LENT).copy_from_slice(&values);
        }
    }
}

/// Calls `work` once for each of `count` ranks, each on a thread of its own. Gives all results, or the first error.
pub fn on_thread_ranks<T: Send>(count: usize, work: impl Fn(Ranks) -> Result<T> + Sync) -> Result<Vec<T>> {
    let mut senders: Vec<Vec<_>> = vec![Vec::new(); count];
    let mut receivers: Vec<Vec<_>> = (0..count).map(|_| Vec::new()).collect();
    for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
        let (sender, receiver) = channel();
        senders[from].push(sender);
        receivers[to].push(Mutex::new(receiver));
    }
    let links = senders.into_iter().zip(receivers).map(|(to, from)| Queues(to.into_iter().zip(from).collect()));
    std::thread::scope(|scope| {
        let start = |(rank, link)| {
            let (ranks, work) = (Ranks::linked(rank, count, link), &work);
            let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can start");
            scope.spawn(move || alone.install(|| work(ranks)))
        };
        let threads: Vec<_> = links.enumerate().map(start).collect();
        let ended: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        let own = ended.into_iter().filter(|end| !end.as_ref().is_err_and(|panic| panic.is::<Abandoned>()));
        own.map(|end| end.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
