//! Triangles of simple solids, and their files.

use std::f64::consts::{PI, TAU};

use fluxwall::geometry::Triangle;

use super::*;

pub fn flipped([a, b, c]: Triangle) -> Triangle {
    [a, c, b]
}

fn halves([a, b, c, d]: [Vector; 4]) -> [Triangle; 2] {
    [[a, b, c], [a, c, d]]
}

pub fn cuboid(low: Vector, high: Vector) -> Vec<Triangle> {
    let face = |(axis, side): (usize, usize)| {
        let corner =
            |ends: [usize; 2]| std::array::from_fn(|a| [low, high][[side, ends[0], ends[1]][(3 + a - axis) % 3]][a]);
        halves([[0, 0], [1, 0], [1, 1], [0, 1]].map(corner)).map(|half| if side == 1 { half } else { flipped(half) })
    };
    (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]).flat_map(face).collect()
}

/// It has 4·rings² triangles, of which those at the poles are half degenerate.
pub fn sphere(centre: Vector, radius: f64, rings: usize) -> Vec<Triangle> {
    let point = |[ring, step]: [usize; 2]| {
        let (polar, around) = (PI * ring as f64 / rings as f64, TAU * (step % (2 * rings)) as f64 / (2 * rings) as f64);
        let across = if ring % rings == 0 { 0.0 } else { polar.sin() };
        displaced(centre, radius, [across * around.cos(), across * around.sin(), polar.cos()])
    };
    let places = (0..rings).flat_map(|i| (0..2 * rings).map(move |j| [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]]));
    places.flat_map(|corners| halves(corners.map(point))).collect()
}

pub fn shuffled(triangles: Vec<Triangle>) -> Vec<Triangle> {
    let mut next = random();
    let mut keyed: Vec<(f64, Triangle)> = triangles.into_iter().map(|triangle| (next(), triangle)).collect();
    keyed.iter_mut().for_each(|(_, triangle)| triangle.rotate_left((2.99 * next()) as usize));
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    keyed.into_iter().map(|(_, triangle)| triangle).collect()
}

/// Its normals are zero, as some exporters leave them.
pub fn text_stl(triangles: &[Triangle]) -> String {
    let facet = |triangle: &Triangle| {
        let corners = triangle.map(|[x, y, z]| format!("   vertex {x:e} {y:e} {z:e}\n")).concat();
        format!(" facet normal 0 0 0\n  outer loop\n{corners}  endloop\n endfacet\n")
    };
    format!("solid part\n{}endsolid part\n", triangles.iter().map(facet).collect::<String>())
}

/// Its header begins with `solid`.
pub fn binary_stl(triangles: &[Triangle]) -> Vec<u8> {
    let record = |triangle: &Triangle| {
        let numbers = [0.0; 3].iter().chain(triangle.as_flattened()).flat_map(|&x| (x as f32).to_le_bytes());
        numbers.chain([0; 2]).collect::<Vec<u8>>()
    };
    let header = format!("{:80}", "solid part").into_bytes().into_iter().chain((triangles.len() as u32).to_le_bytes());
    header.chain(triangles.iter().flat_map(record)).collect()
}
