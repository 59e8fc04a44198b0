//! Images as TIFF stacks, `.raw` and `.dat` files. Each is read a slice at a time, and only its segmentation is kept.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::{PhotometricInterpretation, Tag};

use crate::input;

const MOST_VOXELS: f64 = 1e10;
const MOST_PIXELS_IN_PAGE: usize = 1 << 28;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How a file without a header stores a voxel. All are little-endian.
#[derive(Clone, Copy, Debug)]
pub enum Sample {
    U8,
    U16,
    I16,
    I32,
    F32,
    F64,
}

impl Sample {
    fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    fn value(self, bytes: &[u8]) -> f64 {
        fn all<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.try_into().expect("a sample has its own length")
        }
        match self {
            Self::U8 => bytes[0].into(),
            Self::U16 => u16::from_le_bytes(all(bytes)).into(),
            Self::I16 => i16::from_le_bytes(all(bytes)).into(),
            Self::I32 => i32::from_le_bytes(all(bytes)).into(),
            Self::F32 => f32::from_le_bytes(all(bytes)).into(),
            Self::F64 => f64::from_le_bytes(all(bytes)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    pub value: f64,
    /// Whether the values from it upward are solid, or those below it.
    pub solid_above: bool,
}

/// Which voxels are solid.
pub struct Mask {
    pub size: [usize; 3],
    /// 1 for solid and 0 for fluid, x fastest.
    pub solid: Vec<u8>,
}

fn check_count(size: [usize; 3]) -> Result<()> {
    if size.iter().map(|&count| count as f64).product::<f64>() > MOST_VOXELS {
        return Err(format!("{size:?} voxels are over the limit of {MOST_VOXELS:e}; crop or bin the image").into());
    }
    Ok(())
}

impl Mask {
    const EMPTY: Self = Self { size: [0; 3], solid: Vec::new() };

    /// A `.dat` file, a TIFF file, a folder of TIFF files, or those whose names fit a pattern with one `*`.
    pub fn read(path: &Path, threshold: Threshold) -> Result<Self> {
        let files = match input::extension(path).as_str() {
            _ if path.is_dir() => numbered_files(path, "", "")?,
            "dat" => return Self::read_dat(path, threshold),
            "tif" | "tiff" => match path.file_name().unwrap_or_default().to_string_lossy().split_once('*') {
                Some((start, end)) => numbered_files(path.parent().unwrap_or(path), start, end)?,
                None => vec![path.to_owned()],
            },
            _ => {
                return Err("there is no such folder, and an image's name must end in .tif, .tiff, .raw or .dat".into());
            }
        };
        let mut mask = Self::EMPTY;
        for file in &files {
            let name = file.file_name().filter(|_| file != path).map(|name| format!("{}: ", name.display()));
            mask.add_pages(file, threshold).map_err(|error| format!("{}{error}", name.unwrap_or_default()))?;
        }
        Ok(mask)
    }

    pub fn read_raw(path: &Path, size: [usize; 3], sample: Sample, threshold: Threshold) -> Result<Self> {
        let (file, cure) = (File::open(path)?, "check `image_size` and `image_type`");
        Self::from_samples(&file, file.metadata()?.len(), size, sample, threshold, cure)
    }

    fn read_dat(path: &Path, threshold: Threshold) -> Result<Self> {
        const CURE: &str = "a .dat file holds three int32 sizes and then uint16 values, all little-endian";
        let (mut file, mut header) = (File::open(path)?, [[0; 4]; 3]);
        file.read_exact(header.as_flattened_mut()).map_err(|error| format!("{error}; {CURE}"))?;
        let size = header.map(|bytes| u32::from_le_bytes(bytes) as usize);
        Self::from_samples(&file, file.metadata()?.len().saturating_sub(12), size, Sample::U16, threshold, CURE)
    }

    fn from_samples(
        mut file: &File,
        bytes: u64,
        size: [usize; 3],
        sample: Sample,
        threshold: Threshold,
        cure: &str,
    ) -> Result<Self> {
        let needed = size.iter().map(|&count| count as u128).product::<u128>() * sample.bytes() as u128;
        if needed != u128::from(bytes) || needed == 0 {
            return Err(
                format!("{size:?} voxels take {needed} bytes, but the file has {bytes} for them; {cure}").into()
            );
        }
        check_count(size)?;
        let (mut mask, mut slice) = (Self::EMPTY, vec![0; size[0] * size[1] * sample.bytes()]);
        for _ in 0..size[2] {
            file.read_exact(&mut slice)?;
            let values = slice.chunks_exact(sample.bytes()).map(|bytes| sample.value(bytes));
            mask.add_slice([size[0], size[1]], values, threshold)?;
        }
        Ok(mask)
    }

    fn add_slice(&mut self, size: [usize; 2], values: impl Iterator<Item = f64>, threshold: Threshold) -> Result<()> {
        let ([nx, ny, slices], mut is_number) = (self.size, true);
        if slices > 0 && size != [nx, ny] {
            return Err(format!("a slice has {size:?} pixels, but those before it have {:?}", [nx, ny]).into());
        }
        self.size = [size[0], size[1], slices + 1];
        check_count(self.size)?;
        self.solid.try_reserve(size[0] * size[1])?;
        let values = values.inspect(|value| is_number &= !value.is_nan());
        self.solid.extend(values.map(|value| u8::from((value >= threshold.value) == threshold.solid_above)));
        if is_number { Ok(()) } else { Err(format!("slice {} holds NaN; give each voxel a value", slices + 1).into()) }
    }

    fn add_pages(&mut self, path: &Path, threshold: Threshold) -> Result<()> {
        let cure = |error| format!("{error}; save the image again, as greyscale TIFF with no colour table");
        let mut decoder = Decoder::new(BufReader::new(File::open(path)?)).map_err(|error| cure(error.to_string()))?;
        loop {
            let (size, values) = page(&mut decoder).map_err(|error| cure(error.to_string()))?;
            self.add_slice(size, values.into_iter(), threshold)?;
            if !decoder.more_images() {
                return Ok(());
            }
            decoder.next_image().map_err(|error| cure(error.to_string()))?;
        }
    }
}

/// A page's size and its values as they are stored.
fn page(decoder: &mut Decoder<BufReader<File>>) -> Result<([usize; 2], Vec<f64>)> {
    fn widened<T: Into<f64>>(values: Vec<T>) -> Vec<f64> {
        values.into_iter().map(Into::into).collect()
    }
    let ColorType::Gray(bits) = decoder.colortype()? else { return Err("it has several channels".into()) };
    let size = <[u32; 2]>::from(decoder.dimensions()?).map(|count| count as usize);
    if size[0] * size[1] > MOST_PIXELS_IN_PAGE {
        return Err(format!("a page of {size:?} is over the limit of {MOST_PIXELS_IN_PAGE} pixels").into());
    }
    let whole = 2f64.powi(bits.into()) - 1.0;
    let (mut values, white) = match (decoder.read_image()?, bits) {
        (DecodingResult::U8(bytes), 1) => {
            let bit = |row: &[u8], i: usize| f64::from(row[i / 8] >> (7 - i % 8) & 1);
            (bytes.chunks(size[0].div_ceil(8)).flat_map(|row| (0..size[0]).map(|i| bit(row, i))).collect(), whole)
        }
        (DecodingResult::U8(values), 8) => (widened(values), whole),
        (DecodingResult::I8(values), 8) => (widened(values), whole),
        (DecodingResult::U16(values), 16) => (widened(values), whole),
        (DecodingResult::I16(values), 16) => (widened(values), whole),
        (DecodingResult::U32(values), 32) => (widened(values), whole),
        (DecodingResult::I32(values), 32) => (widened(values), whole),
        (DecodingResult::F32(values), _) => (widened(values), 1.0),
        (DecodingResult::F64(values), _) => (values, 1.0),
        _ => return Err(format!("its samples have {bits} bits, not 1, 8, 16 or 32").into()),
    };
    // The decoder inverts an image that is shown with zero as white, but a threshold means the stored values.
    let shown = decoder.find_tag_unsigned(Tag::PhotometricInterpretation)?;
    if shown == Some(PhotometricInterpretation::WhiteIsZero.to_u16()) {
        values.iter_mut().for_each(|value| *value = white - *value);
    }
    Ok((size, values))
}

/// The TIFF files in a folder whose names have a start and an end, in the order of the last number between these.
fn numbered_files(folder: &Path, start: &str, end: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_slice = !name.starts_with('.') && ["tif", "tiff"].contains(&input::extension(&path).as_str());
        if let Some(middle) = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)).filter(|_| is_slice) {
            let number = middle.rsplit(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u64>().ok());
            files.push((number, path.clone()));
        }
    }
    files.sort();
    let step = |pair: &[(Option<u64>, PathBuf)]| Some(pair[1].0? - pair[0].0?).filter(|&step| step > 0);
    let least = files.windows(2).filter_map(step).min();
    match files.windows(2).find(|pair| step(pair).is_none() || step(pair) != least) {
        Some(pair) => Err(format!(
            "the slices are not evenly numbered from {} to {}; add the missing one, or name a series as in slice_*.tif",
            pair[0].1.display(),
            pair[1].1.display()
        ))?,
        None if files.is_empty() => Err("no .tif or .tiff file is there".into()),
        None => Ok(files.into_iter().map(|(_, path)| path).collect()),
    }
}
