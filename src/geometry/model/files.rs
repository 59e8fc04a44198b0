//! STL files, as text or binary, and OBJ files.

use std::path::Path;

use super::facet::Triangle;
use super::polygon::{MOST_CORNERS, triangulate};
use crate::geometry::Vector;
use crate::input;

const MOST_TRIANGLES: usize = 30_000_000;
const MOST_BYTES: u64 = 4 << 30;
/// A binary STL file has 80 bytes of any text, the count, and then a record for each triangle.
const HEADER_BYTES: usize = 84;
const RECORD_BYTES: usize = 50;

pub fn read_triangles(path: &Path) -> Result<Vec<Triangle>, String> {
    let parse = match input::extension(path).as_str() {
        "stl" => stl,
        "obj" => obj,
        _ => return Err("a model's name must end in .stl or .obj".to_owned()),
    };
    let triangles = parse(&input::read_bytes(path, MOST_BYTES).map_err(|error| error.to_string())?)?;
    match triangles.iter().position(|triangle| !triangle.as_flattened().iter().all(|x| x.abs() < 1e30)) {
        Some(place) => Err(format!("triangle {} has a corner that is not finite; export the model again", place + 1)),
        None if triangles.is_empty() => Err("it holds no triangles; export the model as a mesh".to_owned()),
        None => check_count(triangles.len()).map(|()| triangles),
    }
}

fn check_count(count: usize) -> Result<(), String> {
    if count > MOST_TRIANGLES {
        return Err(format!("{count} triangles are over the limit of {MOST_TRIANGLES}; export a coarser mesh"));
    }
    Ok(())
}

/// Binary files may begin with `solid` too. But the high byte of their count is a control character, which text lacks.
fn stl(bytes: &[u8]) -> Result<Vec<Triangle>, String> {
    let is_binary = bytes.iter().take(HEADER_BYTES + RECORD_BYTES).any(|&byte| byte < b'\t');
    if is_binary { binary_stl(bytes) } else { text_stl(&String::from_utf8_lossy(bytes)) }
}

fn binary_stl(bytes: &[u8]) -> Result<Vec<Triangle>, String> {
    let (header, records) = bytes.split_at_checked(HEADER_BYTES).ok_or("it is cut short within its header")?;
    let count = u32::from_le_bytes(*header.last_chunk().expect("the header ends in the count")) as usize;
    let records = records.as_chunks::<RECORD_BYTES>().0;
    if records.len() != count {
        return Err(format!(
            "its header counts {count} triangles but it holds {}, so it is truncated or damaged; \
             export it again, as binary STL or as UTF-8 text",
            records.len()
        ));
    }
    check_count(count)?;
    // Each record begins with a normal, which the corners make needless.
    let triangle = |record: &[u8; RECORD_BYTES]| {
        let numbers = record.as_chunks().0;
        [3, 6, 9].map(|corner| [0, 1, 2].map(|axis| f64::from(f32::from_le_bytes(numbers[corner + axis]))))
    };
    Ok(records.iter().map(triangle).collect())
}

fn vertex<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<Vector> {
    let mut number = || words.next()?.parse().ok();
    Some([number()?, number()?, number()?]).filter(|_| words.next().is_none())
}

/// A file may hold several solids, one after another.
fn text_stl(text: &str) -> Result<Vec<Triangle>, String> {
    let (mut triangles, mut corners, mut is_complete) = (Vec::new(), Vec::new(), false);
    for (number, line) in input::lines(text) {
        let mut words = line.split_whitespace();
        let Some(first) = words.next() else { continue };
        let is = |keyword: &str| first.eq_ignore_ascii_case(keyword);
        let fault = |need: &str| format!("line {number}: `{line:.60}` {need}; the file is truncated or damaged");
        is_complete = is("endsolid") || is("end");
        if is("vertex") {
            corners.push(vertex(words).ok_or_else(|| fault("needs three numbers, such as -1.5e-3"))?);
        } else if is("endloop") || !corners.is_empty() {
            triangles.push(Triangle::try_from(&corners[..]).map_err(|_| fault("must follow three vertices"))?);
            corners.clear();
        } else if !(is_complete || ["facet", "outer", "endfacet", "solid", "color"].into_iter().any(is)) {
            return Err(fault("is not STL"));
        }
    }
    if !is_complete && !text.trim().is_empty() {
        return Err("it has no `endsolid` at its end, so it is truncated; export or copy it again".to_owned());
    }
    Ok(triangles)
}

fn obj(bytes: &[u8]) -> Result<Vec<Triangle>, String> {
    let text = String::from_utf8_lossy(bytes);
    // Only corners and faces matter, so a missing material or an odd name cannot stop the reading.
    let is_needed = |line: &&str| matches!(line.split_whitespace().next(), Some("v" | "vt" | "vn" | "f"));
    let lines = input::lines(&text).filter_map(|(_, line)| line.split('#').next()).filter(is_needed);
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();
    let (models, _) = tobj::load_obj_buf(&mut text.as_bytes(), &Default::default(), |_| Ok(Default::default()))
        .map_err(|error| format!("{error}; the file is truncated or damaged, so export it again"))?;
    let mut triangles = Vec::new();
    for mesh in models.iter().map(|model| &model.mesh) {
        let mut corners = mesh.indices.iter().map(|&index| mesh.positions.as_chunks().0[index as usize]);
        // The list of counts is empty if all faces are triangles.
        let mut counts = mesh.face_arities.iter().map(|&count| count as usize);
        while corners.len() > 0 {
            let face: Vec<Vector> = corners.by_ref().take(counts.next().unwrap_or(3)).collect();
            if face.len() > MOST_CORNERS {
                return Err(format!("a face has over {MOST_CORNERS} corners; export the model as triangles"));
            }
            triangles.extend(triangulate(&face));
        }
    }
    Ok(triangles)
}
