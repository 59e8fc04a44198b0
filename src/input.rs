//! Reading the files that users bring.

use std::io::Read;
use std::path::Path;

use crate::Result;
use crate::error::AtPath;

/// The most that a case or mechanism file may hold.
pub const MOST_BYTES: u64 = 64 << 20;

/// A file's bytes. One over the limit is refused before it is read.
pub fn read_bytes(path: &Path, most: u64) -> std::io::Result<Vec<u8>> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    // A pipe has no length to ask for.
    if file.metadata()?.len() > most || file.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(std::io::Error::other(format!("the file is over the limit of {} MiB", most >> 20)));
    }
    Ok(bytes)
}

/// A UTF-8 file's text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path, MOST_BYTES).reading(path)?;
    let text = String::from_utf8(bytes).map_err(|error| format!("{error}; save the file as UTF-8")).reading(path)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The lines of a text and their numbers, however they end, and without a byte-order mark or surrounding space.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(|line| line.trim_start_matches('\u{feff}').trim()))
}

/// In lower case; empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
