//! A field in colour, with its bodies and its scale.

use plotters::prelude::*;

use super::canvas::{Area, Drawn, TEXT, TITLE, tick};
use super::slice::Slice;

/// In pixels: the field's largest and smallest size, and the room for what surrounds it.
const LARGEST: [f64; 2] = [900.0, 720.0];
const SMALLEST: f64 = 200.0;
const LEFT: u32 = 100;
const SCALE: u32 = 170;
const TOP: u32 = 50;
const BOTTOM: u32 = 60;
const BODY: RGBColor = RGBColor(128, 128, 128);

fn ends(faces: &[f64]) -> [f64; 2] {
    [faces[0], faces[faces.len() - 1]]
}

/// Both axes have one scale, unless the field would be a thin strip.
pub(super) fn size(slice: &Slice) -> (u32, u32) {
    let lengths = slice.faces.each_ref().map(|faces| ends(faces)[1] - faces[0]);
    let scale = (LARGEST[0] / lengths[0]).min(LARGEST[1] / lengths[1]);
    let [width, height] = lengths.map(|length| (length * scale).max(SMALLEST).round() as u32);
    (LEFT + width + SCALE, TOP + height + BOTTOM)
}

/// Per pixel along an axis, the two cells whose centres enclose it, and the second one's weight.
fn pixels(slice: &Slice, side: usize, count: u32) -> Vec<([usize; 2], f64)> {
    let (centres, [low, high]) = (slice.centres(side), ends(&slice.faces[side]));
    let place = |pixel: u32| {
        let at = low + (high - low) * (f64::from(pixel) + 0.5) / f64::from(count);
        let next = centres.partition_point(|&centre| centre < at);
        let pair = [next.max(1) - 1, next.min(centres.len() - 1)];
        let weight =
            if pair[0] == pair[1] { 0.0 } else { (at - centres[pair[0]]) / (centres[pair[1]] - centres[pair[0]]) };
        (pair, weight)
    };
    (0..count).map(place).collect()
}

pub(super) struct Map<'a> {
    pub slice: &'a Slice,
    pub title: String,
    pub range: [f64; 2],
}

impl Map<'_> {
    /// All of these maps are even in lightness. A field of both signs gets one that is white at zero.
    fn colour(&self, value: f64) -> RGBColor {
        let ([low, high], name) = (self.range, self.slice.name.as_str());
        let share = (value - low) / (high - low);
        let colour = match name {
            "schlieren" => colorous::GREYS.eval_continuous(1.0 - share),
            _ if (-low).min(high) > 0.1 * (high - low) => {
                colorous::RED_BLUE.eval_continuous(0.5 - 0.5 * value / high.max(-low))
            }
            "temperature" | "heat_release" => colorous::INFERNO.eval_continuous(share),
            _ => colorous::VIRIDIS.eval_continuous(share),
        };
        RGBColor(colour.r, colour.g, colour.b)
    }

    /// Values are interpolated over the fluid, and a body is where less than half is fluid.
    fn paint(&self, area: &Area) -> Drawn {
        let (slice, (width, height)) = (self.slice, area.dim_in_pixel());
        let (columns, row_length) = (pixels(slice, 0, width), slice.faces[0].len() - 1);
        for (y, (rows, up)) in (0..height as i32).rev().zip(pixels(slice, 1, height)) {
            for (x, (pair, right)) in (0..).zip(&columns) {
                let corner = |[i, j]: [usize; 2]| {
                    let cell = rows[j] * row_length + pair[i];
                    let weight = [1.0 - right, *right][i] * [1.0 - up, up][j] * slice.fluid[cell];
                    [weight, if weight > 0.0 { weight * slice.values[cell] } else { 0.0 }]
                };
                let [fluid, sum] = [[0, 0], [1, 0], [0, 1], [1, 1]]
                    .map(corner)
                    .into_iter()
                    .fold([0.0; 2], |[a, b], [c, d]| [a + c, b + d]);
                area.draw_pixel((x, y), &if fluid < 0.5 { BODY } else { self.colour(sum / fluid) })?;
            }
        }
        Ok(())
    }

    fn draw_scale(&self, area: &Area) -> Drawn {
        let [low, high] = self.range;
        let mut builder = ChartBuilder::on(area);
        builder.margin_left(25).margin_right(5).margin_bottom(BOTTOM).right_y_label_area_size(SCALE - 52);
        let mut chart = builder.build_cartesian_2d(0.0..1.0, low..high)?;
        let (bar, label) = (chart.plotting_area().strip_coord_spec(), self.slice.label());
        let (width, height) = bar.dim_in_pixel();
        for y in 0..height as i32 {
            let value = high - (high - low) * (f64::from(y) + 0.5) / f64::from(height);
            bar.draw(&PathElement::new([(0, y), (width as i32 - 1, y)], self.colour(value)))?;
        }
        let mut mesh = chart.configure_mesh();
        Ok(mesh
            .disable_mesh()
            .label_style(TEXT)
            .y_labels(7)
            .y_desc(label)
            .y_label_formatter(&|y| format!(" {}", tick(*y, self.range)))
            .draw()?)
    }

    pub fn draw(&self, area: &Area) -> Drawn {
        area.draw_text(&self.title, &TITLE.into_text_style(area), (LEFT as i32, 14))?;
        let (field, scale) = area.margin(TOP, 0, 0, 0).split_horizontally(area.dim_in_pixel().0 - SCALE);
        let [across, up] = self.slice.faces.each_ref().map(|faces| ends(faces));
        let mut builder = ChartBuilder::on(&field);
        let mut chart = builder
            .x_label_area_size(BOTTOM)
            .y_label_area_size(LEFT)
            .build_cartesian_2d(across[0]..across[1], up[0]..up[1])?;
        self.paint(&chart.plotting_area().strip_coord_spec())?;
        let (width, height) = chart.plotting_area().dim_in_pixel();
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().label_style(TEXT).x_labels(2 + width as usize / 110).y_labels(2 + height as usize / 80);
        mesh.x_desc(self.slice.axis_label(0)).y_desc(self.slice.axis_label(1));
        mesh.x_label_formatter(&|x| tick(*x, across)).y_label_formatter(&|y| tick(*y, up)).draw()?;
        self.draw_scale(&scale)
    }
}
