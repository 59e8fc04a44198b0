//! The indexes through which ParaView and VisIt open all saves as time series: of the fields, and of the surface.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use quick_xml::escape::escape;

use super::folder::{INDEX, SURFACE_INDEX, Series};
use super::header::Header;
use super::save::{FACES, FLUID_FRACTION, SOLID, dataset_name};
use super::surface::{self, Values};
use crate::Result;
use crate::backend::Region;
use crate::error::AtPath;

const HEAD: &str = "<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n\
                    <Grid Name=\"saves\" GridType=\"Collection\" CollectionType=\"Temporal\">\n";
const TAIL: &str = "</Grid>\n</Domain>\n</Xdmf>\n";

struct Document {
    path: PathBuf,
    file: File,
}

impl Document {
    fn create(path: PathBuf) -> Result<Self> {
        let mut file = File::create(&path).writing(&path)?;
        file.write_all([HEAD, TAIL].concat().as_bytes()).writing(&path)?;
        Ok(Self { path, file })
    }

    /// Adds the bodies of some ranks' grids at one time. One write does so and closes the document again.
    fn add(&mut self, time: f64, pieces: Vec<(usize, String)>) -> Result<()> {
        let time = format!("<Time Value=\"{time:e}\"/>\n");
        let grid = |(rank, body): &(usize, String), time: &str| {
            format!("<Grid Name=\"block_{rank}\" GridType=\"Uniform\">\n{time}{body}</Grid>\n")
        };
        let entry = if let [only] = &pieces[..] {
            grid(only, &time)
        } else {
            let pieces: String = pieces.iter().map(|piece| grid(piece, "")).collect();
            format!(
                "<Grid Name=\"blocks\" GridType=\"Collection\" CollectionType=\"Spatial\">\n{time}{pieces}</Grid>\n"
            )
        };
        self.file.seek(SeekFrom::End(-(TAIL.len() as i64))).writing(&self.path)?;
        self.file.write_all((entry + TAIL).as_bytes()).writing(&self.path)
    }
}

pub(super) struct Index {
    fields: Document,
    surface: Option<Document>,
}

impl Index {
    pub fn create(folder: &Path, has_surface: bool) -> Result<Self> {
        let surface = has_surface.then(|| Document::create(folder.join(SURFACE_INDEX))).transpose()?;
        Ok(Self { fields: Document::create(folder.join(INDEX))?, surface })
    }

    /// Lists a save whose files are all complete. The initial state has no surface values yet.
    pub fn add(&mut self, header: &Header) -> Result<()> {
        let file = |rank: usize| Series::Saves.piece(header.saves - 1, rank, header.blocks.len());
        let blocks = header.blocks.iter().enumerate().map(|(rank, &block)| (rank, cells(&file(rank), block, header)));
        self.fields.add(header.clock.time, blocks.collect())?;
        let walled = header.patches.iter().enumerate().filter(|&(_, &count)| count > 0 && header.clock.step > 0);
        let pieces: Vec<_> = walled.map(|(rank, &count)| (rank, points(&file(rank), count))).collect();
        self.surface
            .as_mut()
            .filter(|_| !pieces.is_empty())
            .map_or(Ok(()), |surface| surface.add(header.clock.time, pieces))
    }
}

fn item(file: &str, dataset: &str, shape: &str, kind: &str, bytes: usize) -> String {
    format!(
        "<DataItem Format=\"HDF\" Dimensions=\"{shape}\" NumberType=\"{kind}\" Precision=\"{bytes}\">{file}:/{}</DataItem>",
        escape(dataset)
    )
}

fn cells(file: &str, block: Region, header: &Header) -> String {
    let [nx, ny, nz] = block.extent;
    let faces: String =
        (0..3).map(|axis| item(file, FACES[axis], &(block.extent[axis] + 1).to_string(), "Float", 8)).collect();
    let mut text = format!(
        "<Topology TopologyType=\"3DRectMesh\" Dimensions=\"{} {} {}\"/>\n\
         <Geometry GeometryType=\"VXVYVZ\">{faces}</Geometry>\n",
        nz + 1,
        ny + 1,
        nx + 1
    );
    let fraction = (!header.patches.is_empty()).then_some(FLUID_FRACTION);
    let reals = header.fields.iter().map(String::as_str).chain(fraction);
    for (name, kind, bytes) in
        reals.map(|name| (name, "Float", if header.single_precision { 4 } else { 8 })).chain([(SOLID, "UChar", 1)])
    {
        let values = item(file, &dataset_name(name), &format!("{nz} {ny} {nx}"), kind, bytes);
        _ = writeln!(text, "<Attribute Name=\"{}\" Center=\"Cell\">{values}</Attribute>", escape(name));
    }
    text
}

fn points(file: &str, count: usize) -> String {
    let mut text =
        format!("<Topology TopologyType=\"Polyvertex\" NumberOfElements=\"{count}\" NodesPerElement=\"1\"/>\n");
    for (place, (name, _, values)) in surface::QUANTITIES.iter().enumerate() {
        let (kind, shape) = if let Values::Vector(_) = values {
            ("Vector", format!("{count} 3"))
        } else {
            ("Scalar", count.to_string())
        };
        let values = item(file, &format!("{}/{name}", surface::GROUP), &shape, "Float", 8);
        _ = match place {
            0 => writeln!(text, "<Geometry GeometryType=\"XYZ\">{values}</Geometry>"),
            _ => writeln!(
                text,
                "<Attribute Name=\"{name}\" AttributeType=\"{kind}\" Center=\"Node\">{values}</Attribute>"
            ),
        };
    }
    text
}
