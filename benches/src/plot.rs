//! Times against a size, as lines on logarithmic axes.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;

/// Told apart with any common kind of colour blindness.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(86, 180, 233), RGBColor(213, 94, 0), RGBColor(0, 158, 115)];
const FONT: (&str, u32) = ("sans-serif", 16);

pub struct Plot<'a> {
    pub title: &'a str,
    /// What the horizontal axis counts.
    pub size: &'a str,
    /// Each line's name, and its points as (size, seconds).
    pub lines: Vec<(String, Vec<(f64, f64)>)>,
}

impl Plot<'_> {
    pub fn svg(&self) -> Result<String> {
        let points = || self.lines.iter().flat_map(|(_, points)| points);
        let sizes = span(points().map(|point| point.0), 1.5);
        let times = span(points().map(|point| point.1 * 1e6), 3.0);
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (720, 420)).into_drawing_area();
            area.fill(&WHITE)?;
            let mut chart = ChartBuilder::on(&area)
                .caption(self.title, ("sans-serif", 20))
                .margin(16)
                .x_label_area_size(48)
                .y_label_area_size(72)
                .build_cartesian_2d(sizes.log_scale(), times.log_scale())?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.1))
                .label_style(FONT)
                .x_label_formatter(&|size| format!("{size:.0}"))
                .y_label_formatter(&|micros| format!("{}", *micros as f32))
                .x_desc(self.size)
                .y_desc("Microseconds")
                .draw()?;
            for ((name, points), colour) in self.lines.iter().zip(COLOURS.iter().cycle()) {
                let points = points.iter().map(|&(size, seconds)| (size, seconds * 1e6));
                chart
                    .draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?
                    .label(name)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2)));
            }
            chart.configure_series_labels().position(SeriesLabelPosition::UpperRight).label_font(FONT).draw()?;
            area.present()?;
        }
        Ok(svg)
    }
}

/// From the least value to the greatest, widened by a factor.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let (least, greatest) = values.fold((f64::MAX, f64::MIN), |(least, greatest), v| (least.min(v), greatest.max(v)));
    least / margin..greatest * margin
}
