//! What a compiled kernel takes on a GPU, read from its object file. No GPU is needed.

use std::collections::HashSet;

use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, Object, ObjectSection};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::build::{build, identity};
use super::{SourceOptions, Vendor};
use crate::backend::Launch;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Resources {
    /// Of 32 bits, per thread. On AMD, the vector registers.
    #[serde(rename(deserialize = ".vgpr_count"))]
    pub registers: u64,
    /// Per thread, in device memory: local arrays and spilled registers.
    #[serde(rename(deserialize = ".private_segment_fixed_size"))]
    pub scratch_bytes: u64,
    /// Per block.
    #[serde(rename(deserialize = ".group_segment_fixed_size"))]
    pub shared_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    pub name: String,
    #[serde(flatten)]
    pub resources: Resources,
    #[serde(skip)]
    pub source: String,
}

impl Vendor {
    /// The vendor of an architecture such as `sm_90` or `gfx942`.
    pub fn of_target(target: &str) -> Result<Self> {
        let is_model = |rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric());
        match (target.strip_prefix("sm_"), target.strip_prefix("gfx")) {
            (Some(model), _) if is_model(model) => Ok(Self::Cuda),
            (_, Some(model)) if is_model(model) => Ok(Self::Hip),
            _ => Err(Error::Input(format!("--target {target}: name an architecture such as sm_90, gfx90a or gfx942"))),
        }
    }
}

impl Resources {
    pub(super) fn of(image: &[u8], vendor: Vendor) -> Option<Self> {
        let file = ElfFile64::parse(image).ok()?;
        if vendor == Vendor::Cuda { nvidia_resources(&file) } else { amd_resources(&file) }
    }
}

fn stated(resources: Option<Resources>, target: &str) -> Result<Resources> {
    resources.ok_or_else(|| Error::Run(format!("the object file for {target} does not state its resources")))
}

/// Compiles the source of one kernel.
pub fn resources(source: &str, target: &str) -> Result<Resources> {
    let vendor = Vendor::of_target(target)?;
    stated(Resources::of(&vendor.compiler()?.image(source, target)?, vendor), target)
}

/// Each distinct kernel among some launches, as a run would compile it. Variants of one kernel get numbered names.
pub fn audit<'a>(launches: impl Iterator<Item = &'a Launch>, target: &str, strict: bool) -> Result<Vec<Audit>> {
    let options = SourceOptions { vendor: Vendor::of_target(target)?, strict, checked: false };
    let (compiler, mut seen) = (options.vendor.compiler()?, HashSet::new());
    let distinct: Vec<&Launch> = launches.filter(|launch| seen.insert(identity(launch, options))).collect();
    let compile = |(place, launch): (usize, &&Launch)| {
        let (name, built) = (&launch.kernel.name, build(launch, compiler.as_ref(), target, options)?);
        let earlier = distinct[..place].iter().filter(|other| other.kernel.name == *name).count();
        let name = if earlier == 0 { name.clone() } else { format!("{name}.{}", earlier + 1) };
        Ok(Audit { name, resources: stated(built.resources, target)?, source: built.source })
    };
    distinct.par_iter().enumerate().with_max_len(1).map(compile).collect()
}

/// A cubin's `.nv.info` holds records of a format, an attribute and a length. Those wanted hold a symbol and a value.
fn nvidia_resources(file: &ElfFile64) -> Option<Resources> {
    const WITH_LENGTH: u8 = 4;
    const REGISTERS: u8 = 0x2f;
    const FRAME_SIZE: u8 = 0x11;
    const STACK_SIZE: u8 = 0x12;
    let (mut records, mut found) = (file.section_by_name(".nv.info")?.data().ok()?, Resources::default());
    while let Some((&[format, attribute, low, high], rest)) = records.split_first_chunk() {
        let length = if format == WITH_LENGTH { u16::from_le_bytes([low, high]).into() } else { 0 };
        let (payload, rest) = rest.split_at_checked(length)?;
        let value = payload.last_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes).into());
        match attribute {
            REGISTERS => found.registers = found.registers.max(value),
            FRAME_SIZE | STACK_SIZE => found.scratch_bytes = found.scratch_bytes.max(value),
            _ => {}
        }
        records = rest;
    }
    let is_shared = |name: &str| name.starts_with(".nv.shared.") && !name.contains(".reserved.");
    found.shared_bytes = file.sections().filter(|section| section.name().is_ok_and(is_shared)).map(|s| s.size()).sum();
    (found.registers > 0).then_some(found)
}

/// A code object's note holds MessagePack (LLVM's AMDGPU guide, "Code Object Metadata").
fn amd_resources(file: &ElfFile64<Endianness>) -> Option<Resources> {
    #[derive(Deserialize)]
    struct Metadata {
        #[serde(rename = "amdhsa.kernels")]
        kernels: Vec<Resources>,
    }
    let section = file.section_by_name(".note")?;
    let notes = section.elf_section_header().notes(file.endian(), file.data()).ok()??;
    notes.flatten().find_map(|note| rmp_serde::from_slice::<Metadata>(note.desc()).ok()?.kernels.pop())
}
