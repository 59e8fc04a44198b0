//! Curves on shared axes.

use plotters::prelude::*;

use super::canvas::{Area, Drawn, TEXT, TITLE, tick};
use super::span;

pub(super) const SIZE: (u32, u32) = (1000, 620);

pub(super) struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

pub(super) struct LinePlot {
    pub title: String,
    pub labels: [String; 2],
    pub lines: Vec<Line>,
    pub range: [f64; 2],
}

impl LinePlot {
    pub fn draw(&self, area: &Area) -> Drawn {
        let across = span(self.lines.iter().flat_map(|line| &line.points).map(|point| point.0));
        let up = [-0.04, 1.04].map(|share| self.range[0] + share * (self.range[1] - self.range[0]));
        let mut builder = ChartBuilder::on(area);
        builder.caption(&self.title, TITLE).margin(15).margin_right(40).x_label_area_size(55).y_label_area_size(120);
        let mut chart = builder.build_cartesian_2d(across[0]..across[1], up[0]..up[1])?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(TEXT)
            .x_labels(8)
            .x_desc(&self.labels[0])
            .y_desc(&self.labels[1]);
        mesh.x_label_formatter(&|x| tick(*x, across)).y_label_formatter(&|y| tick(*y, up)).draw()?;
        let colours = &colorous::CATEGORY10;
        for (line, colour) in self.lines.iter().zip(colours.iter().cycle()) {
            let style = RGBColor(colour.r, colour.g, colour.b).stroke_width(2);
            let points = line.points.iter().filter(|(_, y)| y.is_finite()).map(|&(x, y)| (x, y.clamp(up[0], up[1])));
            let sample = move |(x, y): (i32, i32)| PathElement::new([(x, y), (x + 20, y)], style);
            chart.draw_series(LineSeries::new(points, style))?.label(&line.name).legend(sample);
        }
        if (2..=colours.len()).contains(&self.lines.len()) {
            let mut legend = chart.configure_series_labels();
            legend
                .position(SeriesLabelPosition::UpperRight)
                .label_font(TEXT)
                .background_style(WHITE.mix(0.8))
                .draw()?;
        }
        Ok(())
    }
}
