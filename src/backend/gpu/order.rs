//! Which launches of a program must wait for which. The others may share the device.

use std::collections::HashMap;

use fluxwall_kernels::trace::Op;

use crate::backend::Launch;

/// The last launch that wrote a component of an array, and those that have read it since.
#[derive(Default)]
struct Uses {
    writer: Option<usize>,
    readers: Vec<usize>,
}

/// For each launch, the earlier ones that it follows. Reductions commute, and only the host reads their results.
pub(super) fn predecessors<'a>(launches: impl Iterator<Item = &'a Launch>) -> Vec<Vec<usize>> {
    let mut uses: HashMap<(usize, usize), Uses> = HashMap::new();
    let mut ancestors: Vec<Vec<bool>> = Vec::new();
    let direct = |(own, launch): (usize, &Launch)| {
        let mut earlier = Vec::new();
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
    launches.enumerate().map(direct).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{Device, Layout};

    #[test]
    fn only_true_conflicts_order_launches() {
        let array = Device::dry().allocate("array", Layout::list(4, 4)).unwrap();
        let copy = |from: usize, to: usize| {
            Launch::map("copy", array.layout().interior(), |binder| {
                let value = binder.at(array).load(from);
                binder.starting_at(array, to).store(0, value);
            })
        };
        let launches = [copy(0, 1), copy(0, 2), copy(1, 3), copy(3, 0)];
        assert_eq!(predecessors(launches.iter()), [vec![], vec![], vec![0], vec![2, 1]]);
    }
}
