//! Golden files: xz-compressed text, with a name and its values on each line.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use liblzma::read::XzDecoder;
use liblzma::write::XzEncoder;

use crate::backend::Region;
use crate::error::AtPath;
use crate::{Error, Result};

/// The most text that a golden may unpack to.
const MOST_BYTES: u64 = 1 << 30;

pub type Golden = BTreeMap<String, Vec<f64>>;

pub fn read(path: &Path) -> Result<Golden> {
    let mut text = BufReader::new(XzDecoder::new(File::open(path).reading(path)?).take(MOST_BYTES));
    let mut golden = Golden::new();
    for line in text.by_ref().lines() {
        let line = line.reading(path)?;
        let mut words = line.trim_start_matches('\u{feff}').split_ascii_whitespace();
        let Some(name) = words.next() else { continue };
        let values = words.map(|word| word.parse().map_err(|_| format!("line {name}: `{word}` is not a number")));
        if golden.insert(name.to_owned(), values.collect::<std::result::Result<_, _>>().reading(path)?).is_some() {
            return Err(Error::Input(format!("{}: line {name} appears twice", path.display())));
        }
    }
    if text.get_ref().limit() == 0 {
        return Err(Error::Input(format!("{}: the text is over the limit of 1 GiB", path.display())));
    }
    Ok(golden)
}

/// Writes each value in the shortest form that reads back exactly.
pub fn write<'a>(path: &Path, lines: impl Iterator<Item = (&'a String, &'a Vec<f64>)>) -> Result<()> {
    let write = |partial: &Path| -> std::io::Result<()> {
        let mut file = BufWriter::new(XzEncoder::new(File::create(partial)?, 2));
        for (name, values) in lines {
            write!(file, "{name}")?;
            values.iter().try_for_each(|value| write!(file, " {value:?}"))?;
            writeln!(file)?;
        }
        file.into_inner()?.finish().map(drop)
    };
    crate::output::replace(path, |partial| write(partial).writing(path))
}

/// Joins the lines that MFC's ranks wrote for equal slices of the longest axis, as if rank 00 had written all.
pub fn join_ranks(golden: &mut Golden, ranks: usize, whole: Region) {
    let axis = (0..3).rev().max_by_key(|&axis| whole.extent[axis]).expect("three axes");
    let run = whole.extent[axis..].iter().product::<usize>() / ranks;
    let names: Vec<String> = golden.keys().filter(|name| name.contains(".00.")).cloned().collect();
    for name in names {
        let parts: Vec<_> =
            (0..ranks).filter_map(|rank| golden.remove(&name.replace(".00.", &format!(".{rank:02}.")))).collect();
        let mut pieces: Vec<_> = parts.iter().map(|part| part.chunks(run.max(1))).collect();
        let mut joined = Vec::new();
        while pieces.iter_mut().filter_map(Iterator::next).map(|piece| joined.extend(piece)).count() > 0 {}
        golden.insert(name, joined);
    }
}
