//! The index through which ParaView and VisIt open all saves as one time series.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use quick_xml::escape::escape;

use super::folder::{INDEX, Series};
use super::header::Header;
use super::save::{FACES, SOLID, dataset_name};
use crate::Result;
use crate::backend::Region;
use crate::error::AtPath;

const HEAD: &str = "<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n\
                    <Grid Name=\"saves\" GridType=\"Collection\" CollectionType=\"Temporal\">\n";
const TAIL: &str = "</Grid>\n</Domain>\n</Xdmf>\n";

pub(super) struct Index {
    path: PathBuf,
    file: File,
}

impl Index {
    pub fn create(folder: &Path) -> Result<Self> {
        let path = folder.join(INDEX);
        let mut file = File::create(&path).writing(&path)?;
        file.write_all([HEAD, TAIL].concat().as_bytes()).writing(&path)?;
        Ok(Self { path, file })
    }

    /// Lists a save whose files are all complete. One write adds it and closes the document again.
    pub fn add(&mut self, header: &Header) -> Result<()> {
        let (number, ranks) = (header.saves - 1, header.blocks.len());
        let time = format!("<Time Value=\"{:e}\"/>\n", header.clock.time);
        let piece = |rank: usize, time: &str| {
            grid(&Series::Saves.piece(number, rank, ranks), rank, header.blocks[rank], time, header)
        };
        let entry = if ranks == 1 {
            piece(0, &time)
        } else {
            let pieces: String = (0..ranks).map(|rank| piece(rank, "")).collect();
            format!(
                "<Grid Name=\"blocks\" GridType=\"Collection\" CollectionType=\"Spatial\">\n{time}{pieces}</Grid>\n"
            )
        };
        self.file.seek(SeekFrom::End(-(TAIL.len() as i64))).writing(&self.path)?;
        self.file.write_all((entry + TAIL).as_bytes()).writing(&self.path)
    }
}

fn grid(file: &str, rank: usize, block: Region, time: &str, header: &Header) -> String {
    let [nx, ny, nz] = block.extent;
    let item = |shape: &str, kind: &str, bytes: usize, name: &str| {
        let name = escape(dataset_name(name));
        format!(
            "<DataItem Format=\"HDF\" Dimensions=\"{shape}\" NumberType=\"{kind}\" Precision=\"{bytes}\">\
             {file}:/{name}</DataItem>"
        )
    };
    let faces: String =
        (0..3).map(|axis| item(&(block.extent[axis] + 1).to_string(), "Float", 8, FACES[axis])).collect();
    let mut text = format!(
        "<Grid Name=\"block_{rank}\" GridType=\"Uniform\">\n{time}\
         <Topology TopologyType=\"3DRectMesh\" Dimensions=\"{} {} {}\"/>\n\
         <Geometry GeometryType=\"VXVYVZ\">{faces}</Geometry>\n",
        nz + 1,
        ny + 1,
        nx + 1
    );
    let reals = header.fields.iter().map(|name| (name.as_str(), "Float", if header.single_precision { 4 } else { 8 }));
    for (name, kind, bytes) in reals.chain([(SOLID, "UChar", 1)]) {
        let values = item(&format!("{nz} {ny} {nx}"), kind, bytes, name);
        _ = writeln!(text, "<Attribute Name=\"{}\" Center=\"Cell\">{values}</Attribute>", escape(name));
    }
    text + "</Grid>\n"
}
