//! Compiled kernels on disk. An entry carries its own checksum and appears at once, so a damaged or half-written
//! one is merely compiled again, and any number of processes may share the folder.

use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Result;

const CHECKSUM_BYTES: usize = 32;

pub fn folder() -> Option<PathBuf> {
    std::env::var_os("FLUXWALL_CACHE").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("fluxwall")))
}

/// The image that `compile` makes. `key` must hold everything that it depends on.
pub(super) fn cached(folder: Option<&Path>, key: &str, compile: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let Some(folder) = folder else { return compile() };
    let name: String = Sha256::digest(key).iter().map(|byte| format!("{byte:02x}")).collect();
    let path = folder.join(name);
    if let Some(image) = load(&path) {
        return Ok(image);
    }
    // The ranks of a job ask at the same moment. One compiles, and the others wait here for its result.
    let lock = std::fs::create_dir_all(folder).and_then(|()| std::fs::File::create(path.with_extension("lock")));
    if let Some(image) = lock.as_ref().ok().and_then(|lock| lock.lock().ok()).and_then(|()| load(&path)) {
        return Ok(image);
    }
    let image = compile()?;
    // A cache that cannot be written costs time on the next run, and nothing else.
    let _ = store(folder, &path, &image);
    let _ = std::fs::remove_file(path.with_extension("lock"));
    Ok(image)
}

fn load(path: &Path) -> Option<Vec<u8>> {
    let stored = std::fs::read(path).ok()?;
    let (checksum, image) = stored.split_at_checked(CHECKSUM_BYTES)?;
    (Sha256::digest(image)[..] == *checksum).then(|| image.to_vec())
}

fn store(folder: &Path, path: &Path, image: &[u8]) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&Sha256::digest(image))?;
    file.write_all(image)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn an_entry_is_reused_until_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let get = |image: &[u8]| cached(Some(folder.path()), "key", || Ok(image.to_vec())).unwrap();
        assert_eq!(get(b"first"), b"first");
        assert_eq!(get(b"second"), b"first");
        let entry = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
        let whole = std::fs::read(&entry).unwrap();
        for damaged in [&whole[..whole.len() - 1], &whole[..7], &[]] {
            std::fs::write(&entry, damaged).unwrap();
            assert_eq!(get(b"fresh"), b"fresh");
        }
    }

    #[test]
    fn concurrent_callers_compile_once_and_all_get_whole_images() {
        let (folder, image, compiled) = (tempfile::tempdir().unwrap(), vec![7; 1 << 18], AtomicUsize::new(0));
        let compile = || {
            compiled.fetch_add(1, Ordering::Relaxed);
            Ok(image.clone())
        };
        let ask_for_all = || {
            (0..16).for_each(|key| assert!(cached(Some(folder.path()), &key.to_string(), compile).unwrap() == image))
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(ask_for_all)));
        assert_eq!(compiled.into_inner(), 16);
    }
}
