//! Which launches of a program must wait for which. The others may share the device.

use std::cmp::Reverse;
use std::collections::HashMap;

use fluxwall_kernels::trace::Op;

use super::pattern::is_small;
use crate::backend::Launch;

/// Launches that may start side by side. A further branch costs the driver more than it saves.
const MOST_BRANCHES: usize = 3;

/// The last launch that wrote a component of an array, and those that have read it since.
#[derive(Default)]
struct Uses {
    writer: Option<usize>,
    readers: Vec<usize>,
}

/// A launch's place in a graph.
#[derive(Debug, PartialEq)]
pub(super) struct Node {
    /// Its number in the program.
    pub launch: usize,
    /// The earlier nodes that it waits for.
    pub after: Vec<usize>,
    /// It gets the next free room on the device.
    pub is_urgent: bool,
}

/// A program's graph, in an order in which it may also run one by one.
///
/// A chain of small launches hides beside a large one only if it gets room before that fills the device, since blocks
/// are not pre-empted. So small launches are urgent, and of those at one depth the longest chain starts first.
pub(super) fn graph(launches: &[&Launch]) -> Vec<Node> {
    let [depths, heights] = chains(&predecessors(launches, |_| false));
    let mut order = Vec::from_iter(0..launches.len());
    order.sort_by_key(|&launch| (depths[launch], Reverse(heights[launch])));
    let sorted: Vec<&Launch> = order.iter().map(|&launch| launches[launch]).collect();
    let is_surplus = |own: usize| own >= MOST_BRANCHES && depths[order[own - MOST_BRANCHES]] == depths[order[own]];
    let node = |(after, &launch)| Node { launch, after, is_urgent: is_small(launches[launch]) };
    predecessors(&sorted, is_surplus).into_iter().zip(&order).map(node).collect()
}

/// For each launch, the length of the longest chain that leads to it, and of the longest that follows it.
fn chains(predecessors: &[Vec<usize>]) -> [Vec<usize>; 2] {
    let [mut before, mut after] = [(); 2].map(|()| vec![0; predecessors.len()]);
    let edges = || predecessors.iter().enumerate().flat_map(|(own, all)| all.iter().map(move |&other| (own, other)));
    edges().for_each(|(own, earlier)| before[own] = before[own].max(before[earlier] + 1));
    edges().rev().for_each(|(own, earlier)| after[earlier] = after[earlier].max(after[own] + 1));
    [before, after]
}

/// For each launch, the earlier ones that it follows: those it conflicts with, and the one before it if it `queues`.
/// Reductions commute, and only the host reads their results.
fn predecessors(launches: &[&Launch], queues: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    let mut uses: HashMap<(usize, usize), Uses> = HashMap::new();
    let mut ancestors: Vec<Vec<bool>> = Vec::new();
    let direct = |(own, launch): (usize, &&Launch)| {
        let mut earlier = Vec::from_iter(queues(own).then(|| own - 1));
        for &op in launch.kernel.ops.iter().filter(|op| !matches!(op, Op::Reduce(..))) {
            let Some(access) = op.reads().or(op.writes()) else { continue };
            let uses = uses.entry(launch.bindings[access.slot].component(access)).or_default();
            earlier.extend(uses.writer);
            if op.writes().is_some() {
                earlier.append(&mut uses.readers);
                uses.writer = Some(own);
            } else if uses.readers.last() != Some(&own) {
                uses.readers.push(own);
            }
        }
        earlier.sort_unstable_by(|a, b| b.cmp(a));
        // Latest first, so that one which is already waited for through another is dropped.
        let mut reached = vec![false; own];
        earlier.retain(|&other| {
            let is_new = other != own && !std::mem::replace(&mut reached[other], true);
            reached
                .iter_mut()
                .zip(ancestors.get(other).into_iter().flatten())
                .for_each(|(mine, theirs)| *mine |= theirs);
            is_new
        });
        ancestors.push(reached);
        earlier
    };
    launches.iter().enumerate().map(direct).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{Device, Layout};

    /// Each launch copies one component to another. Gives each node's launch and predecessors.
    fn graph_of(copies: &[(usize, usize)]) -> Vec<(usize, Vec<usize>)> {
        let array = Device::dry().allocate("array", Layout::list(4, 6)).unwrap();
        let copy = |&(from, to): &(usize, usize)| {
            Launch::map("copy", array.layout().interior(), |binder| {
                let value = binder.at(array).load(from);
                binder.starting_at(array, to).store(0, value);
            })
        };
        let launches: Vec<Launch> = copies.iter().map(copy).collect();
        graph(&Vec::from_iter(&launches)).into_iter().map(|node| (node.launch, node.after)).collect()
    }

    #[test]
    fn only_true_conflicts_order_a_few_launches() {
        let nodes = graph_of(&[(0, 1), (0, 2), (1, 3), (3, 0)]);
        assert_eq!(nodes, [(0, vec![]), (1, vec![]), (2, vec![0]), (3, vec![2, 1])]);
    }

    #[test]
    fn the_longest_chain_starts_first_and_a_fourth_branch_queues() {
        let nodes = graph_of(&[(0, 1), (0, 2), (0, 3), (0, 4), (4, 5)]);
        assert_eq!(nodes, [(3, vec![]), (0, vec![]), (1, vec![]), (2, vec![2]), (4, vec![0])]);
    }
}
