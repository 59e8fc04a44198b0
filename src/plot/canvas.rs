//! What pictures are drawn on, and the file that they become.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::error::AtPath;
use crate::{Error, Result, output};

pub(super) type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
pub(super) type Drawn = std::result::Result<(), Box<dyn std::error::Error>>;

pub(super) const TEXT: (&str, u32) = ("sans-serif", 18);
pub(super) const TITLE: (&str, u32) = ("sans-serif", 22);
const FRAMES_PER_SECOND: u16 = 8;

pub(super) fn failed(error: impl std::fmt::Display) -> Error {
    Error::Run(format!("cannot draw the picture: {error}"))
}

/// A tick's label, with as many digits as its axis's range calls for.
pub(super) fn tick(value: f64, [low, high]: [f64; 2]) -> String {
    let digits = |size: f64| (3.0 + (size / (high - low)).log10().floor()).clamp(0.0, 15.0) as usize;
    let rounded = |text: String| text.parse::<f64>().expect("it was printed from a number") + 0.0;
    match low.abs().max(high.abs()) {
        _ if value.abs() < 1e-6 * (high - low) => "0".to_owned(),
        1e-2..1e5 => rounded(format!("{value:.*}", digits(1.0))).to_string(),
        _ => format!("{:e}", rounded(format!("{value:.*e}", digits(value.abs())))),
    }
}

/// Several frames make an animated PNG, which web browsers play.
pub(super) fn write(
    path: &Path,
    (width, height): (u32, u32),
    frames: usize,
    draw: impl Fn(usize, &Area) -> Result<()>,
) -> Result<()> {
    plotters::style::register_font(TEXT.0, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| failed("no font"))?;
    output::replace(path, |partial| {
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(partial).writing(path)?), width, height);
        encoder.set_color(png::ColorType::Rgb);
        if frames > 1 {
            encoder
                .set_animated(frames as u32, 0)
                .and_then(|()| encoder.set_frame_delay(1, FRAMES_PER_SECOND))
                .writing(path)?;
        }
        let mut file = encoder.write_header().writing(path)?;
        for frame in 0..frames {
            let mut pixels = vec![u8::MAX; 3 * width as usize * height as usize];
            draw(frame, &BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area())?;
            file.write_image_data(&pixels).writing(path)?;
        }
        file.finish().writing(path)
    })
}
