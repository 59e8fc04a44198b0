//! Clouds of like circles or spheres: placed at random or on a lattice as MFC places them, or listed in a file.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::dictionary::Dictionary;
use crate::backend::{Cell, Region};
use crate::geometry::{AXES, Vector, displaced, norm};
use crate::input;

pub(super) const MOST_PARTICLES: usize = 1_000_000;
const TRIES_PER_PARTICLE: usize = 1000;

pub(super) struct Particle {
    pub centre: Vector,
    pub radius: f64,
    pub velocity: Option<Vector>,
}

/// The box that holds the centres.
struct Cloud {
    low: Vector,
    size: Vector,
    dims: usize,
    count: usize,
    /// The least distance between centres.
    spacing: f64,
}

impl Cloud {
    /// Draws centres with Marsaglia's 32-bit xorshift, and drops those that come too near an earlier one.
    fn random(&self, mut state: u32) -> Result<Vec<Vector>, String> {
        let mut draw = || {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            f64::from(state.cast_signed().unsigned_abs()) / f64::from(i32::MAX)
        };
        let (mut centres, mut bins) = (Vec::new(), FxHashMap::<Cell, Vec<Vector>>::default());
        let mut failures = 0;
        // A full box is given up long before the tries of a large cloud are spent.
        while centres.len() < self.count && failures < TRIES_PER_PARTICLE * self.count.min(10_000) {
            let centre: Vector =
                std::array::from_fn(|a| if a < self.dims { self.low[a] + draw() * self.size[a] } else { 0.0 });
            let bin: Cell = std::array::from_fn(|a| ((centre[a] - self.low[a]) / self.spacing).min(1e15) as i64);
            let around = Region { start: bin, extent: [1; 3] }.grown([1, 1, self.dims - 2]).cells();
            if around
                .filter_map(|bin| bins.get(&bin))
                .flatten()
                .all(|&other| norm(displaced(centre, -1.0, other)) >= self.spacing)
            {
                bins.entry(bin).or_default().push(centre);
                centres.push(centre);
            } else {
                failures += 1;
            }
        }
        let placed = centres.len();
        (placed == self.count)
            .then_some(centres)
            .ok_or(format!("only {placed} fit at random; ask for fewer, or use a `lattice`"))
    }

    /// Hexagonal rows in 2D, and face-centred cubes in 3D. The last axis is filled until all are placed.
    fn lattice(&self) -> Result<Vec<Vector>, String> {
        let (room, root_2, root_3) =
            (self.size[..self.dims].iter().product::<f64>() / self.count as f64, 2f64.sqrt(), 3f64.sqrt());
        let pitch = if self.dims == 2 { (2.0 * room / root_3).sqrt() } else { (root_2 * room).cbrt() };
        if pitch < self.spacing {
            return Err(format!(
                "their lattice would have a pitch of only {pitch:.4e}; ask for fewer, or enlarge the box"
            ));
        }
        let row = |j: usize| {
            let points = (0..)
                .map(move |i| [(f64::from(i) + (j % 2) as f64 / 2.0) * pitch, j as f64 * pitch * root_3 / 2.0, 0.0]);
            points.take_while(|point| point[0] <= self.size[0])
        };
        let side = root_2 * pitch;
        let cubes =
            Region::whole([(self.size[0] / side).ceil() as usize, (self.size[1] / side).ceil() as usize, self.count]);
        let basis = [[0.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.5, 0.0, 0.5], [0.0, 0.5, 0.5]];
        let cube = |cube: Cell| basis.map(|point| std::array::from_fn(|a| (cube[a] as f64 + point[a]) * side));
        let offsets: Box<dyn Iterator<Item = Vector>> =
            if self.dims == 2 { Box::new((0..).flat_map(row)) } else { Box::new(cubes.cells().flat_map(cube)) };
        Ok(offsets.take(self.count).map(|offset| displaced(self.low, 1.0, offset)).collect())
    }
}

/// The places of the wanted columns. Others may only label the rows, since a temperature, say, would be lost.
fn find_columns(header: &csv::StringRecord, wanted: &[&str]) -> Result<Vec<usize>, String> {
    let given: Vec<String> = header.iter().map(str::to_lowercase).collect();
    let places: Option<Vec<usize>> = wanted.iter().map(|name| given.iter().position(|column| column == name)).collect();
    let named = given.iter().filter(|name| !["", "id", "name"].contains(&name.as_str())).count();
    places.filter(|_| named == wanted.len()).ok_or_else(|| {
        let (wanted, cure) = (wanted.join(", "), "a `radius` is given either there or in the case");
        let found: String = given.join(", ").chars().take(80).collect();
        format!("its first row is `{found}`, but must name the columns {wanted}, and no others but `velocity_x`…, `id` or `name`; {cure}")
    })
}

/// A table with the columns x, y, in 3D z, perhaps velocities, and `radius` unless the cloud gives one for all.
fn read_list(path: &Path, dims: usize, common_radius: Option<f64>) -> Result<Vec<Particle>, String> {
    let bytes = input::read_bytes(path, input::MOST_BYTES).map_err(|error| error.to_string())?;
    let delimiter = bytes.iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut table =
        csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).flexible(true).from_reader(&bytes[..]);
    let header = table.headers().map_err(|error| error.to_string())?.clone();
    let has_velocities = header.iter().any(|name| name.to_lowercase().starts_with("velocity_"));
    let velocities = ["velocity_x", "velocity_y", "velocity_z"].into_iter().take(if has_velocities { dims } else { 0 });
    let wanted: Vec<&str> =
        AXES.into_iter().take(dims).chain(velocities).chain(common_radius.is_none().then_some("radius")).collect();
    let places = find_columns(&header, &wanted)?;
    let particle = |row: csv::Result<csv::StringRecord>| {
        let row = row.map_err(|error| error.to_string())?;
        let number = |&place: &usize| row.get(place)?.parse().ok().filter(|x: &f64| x.is_finite());
        let particle = places.iter().map(number).collect::<Option<Vec<f64>>>().map(|numbers| Particle {
            centre: std::array::from_fn(|axis| if axis < dims { numbers[axis] } else { 0.0 }),
            velocity: has_velocities
                .then(|| std::array::from_fn(|axis| if axis < dims { numbers[dims + axis] } else { 0.0 })),
            radius: common_radius.unwrap_or(numbers[numbers.len() - 1]),
        });
        let (line, fits) =
            (row.position().map_or(0, csv::Position::line), row.iter().skip(header.len()).all(str::is_empty));
        let cure = "must hold one number for each column, with decimal points, and a positive radius";
        particle.filter(|particle| fits && particle.radius > 0.0).ok_or(format!("line {line} {cure}"))
    };
    let rows = table.records().filter(|row| !row.as_ref().is_ok_and(|row| row.iter().all(str::is_empty)));
    let particles = rows.take(MOST_PARTICLES + 1).map(particle).collect::<Result<Vec<_>, _>>()?;
    let fits = (1..=MOST_PARTICLES).contains(&particles.len());
    fits.then_some(particles).ok_or(format!("it must list from 1 to {MOST_PARTICLES} particles"))
}

fn listed(d: &Dictionary, key: &dyn Fn(&str) -> String, dims: usize) -> Vec<Particle> {
    for name in
        ["num_particles", "packing_method", "min_spacing", "seed", "length_x", "x_centroid", "y_centroid", "z_centroid"]
            .map(key)
    {
        d.require(!d.is_given(&name), &name, "has no effect with a `list_file`; remove one of them");
    }
    let particles = d.read_file(&key("list_file"), |path| read_list(path, dims, d.optional_real(&key("radius"))));
    let mut sum = crc32fast::Hasher::new();
    let numbers = particles.iter().flatten().flat_map(|particle| {
        particle.centre.into_iter().chain([particle.radius]).chain(particle.velocity.into_iter().flatten())
    });
    numbers.for_each(|number| sum.update(&number.to_le_bytes()));
    particles.inspect(|_| d.check_sum(&key("list_checksum"), sum.finalize())).unwrap_or_default()
}

/// The particles of the cloud with some number; none if a problem was noted.
pub(super) fn read(d: &Dictionary, number: usize, dims: usize) -> Vec<Particle> {
    let key = &|name: &str| format!("particle_cloud({number})%{name}");
    d.require(dims > 1, "num_particle_clouds", "needs a 2D or 3D grid");
    if d.is_given(&key("list_file")) || dims == 1 {
        return listed(d, key, dims);
    }
    let (radius, size) = (d.real(&key("radius")), d.vector(&key("length_@"), dims));
    let (low, spacing) =
        (displaced(d.vector(&key("@_centroid"), dims), -0.5, size), 2.0 * radius + d.real(&key("min_spacing")));
    let cloud = Cloud { low, size, dims, count: d.count(&key("num_particles")), spacing };
    let seed = d.needed(&key("seed")).as_i64().filter(|&seed| seed != 0).unwrap_or(1 + 1_013_904_223 * number as i64);
    let centres = if d.text(&key("packing_method")) == "lattice" { cloud.lattice() } else { cloud.random(seed as u32) };
    let centres = centres.map_err(|message| d.problem(&key("num_particles"), message)).unwrap_or_default();
    centres.into_iter().map(|centre| Particle { centre, radius, velocity: None }).collect()
}
