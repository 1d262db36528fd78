//! The price of a lower risk: how many cases ask, or how wide an interval gets.

use std::fmt::{self, Display, Formatter};

use anyhow::{Context, Result};
use aura_contract::Decimal;
use plotters::prelude::{
    BLACK, BLUE, ChartBuilder, Circle, Color, IntoDrawingArea, LineSeries, RED, SVGBackend, WHITE,
};

use super::{Finding, Report, share};
use crate::threshold::Cut;
use crate::{Risk, float};

const COLUMNS: usize = 61;
const LINES: usize = 11;
/// More points than an image has pixels across add only bytes.
const MAX_POINTS: usize = 1000;

/// A risk in percent, as the rows show it.
pub struct Plot {
    risk_name: &'static str,
    price_name: &'static str,
    price_unit: &'static str,
    /// Price and risk, by rising price.
    points: Vec<(f64, f64)>,
    chosen: Option<(f64, f64)>,
    epsilon: f64,
}

impl Report {
    /// The plot as an SVG image.
    pub fn to_svg(&self) -> Result<String> {
        self.plot().context("there is nothing to plot")?.to_svg()
    }

    pub(super) fn plot(&self) -> Option<Plot> {
        let (rows, epsilon) = (self.rows(), 100.0 * self.epsilon.float());
        match &self.finding {
            _ if rows == 0 => None,
            Finding::Threshold { tally, chosen } => {
                let is_joint = self.risk() == Risk::ActAndWrong;
                let point = |cut: &Cut| {
                    let risk = share(cut.wrong, if is_joint { rows } else { cut.acted });
                    (100.0 * share(rows - cut.acted, rows), 100.0 * risk)
                };
                Some(Plot {
                    risk_name: if is_joint { "Acted on and wrong" } else { "Wrong among those acted on" },
                    price_name: "share that asks",
                    price_unit: "%",
                    points: tally.cuts().iter().rev().map(point).chain([(100.0, 0.0)]).collect(),
                    chosen: Some(chosen.as_ref().map_or((100.0, 0.0), point)),
                    epsilon,
                })
            }
            Finding::HalfWidth { residuals, chosen } => {
                let missed = |width: &Decimal| rows - residuals.partition_point(|residual| residual <= width);
                let point = |width: &Decimal| (float(*width), 100.0 * share(missed(width), rows));
                Some(Plot {
                    risk_name: "Truth outside the interval",
                    price_name: "half-width",
                    price_unit: "",
                    points: residuals.iter().map(point).collect(),
                    chosen: chosen.as_ref().map(point),
                    epsilon,
                })
            }
            Finding::Intervals(_) => None,
        }
    }
}

impl Plot {
    /// The greatest price and risk that the axes show.
    fn extent(&self) -> (f64, f64) {
        let price = self.points.last().map(|point| point.0).filter(|&price| price > 0.0).unwrap_or(1.0);
        (price, self.points.iter().map(|point| point.1).fold(self.epsilon, f64::max))
    }

    fn to_svg(&self) -> Result<String> {
        let (mut svg, (right, top)) = (String::new(), self.extent());
        {
            let area = SVGBackend::with_string(&mut svg, (720, 440)).into_drawing_area();
            area.fill(&WHITE)?;
            let mut chart = ChartBuilder::on(&area)
                .caption("Risk on the calibration rows (line), epsilon (red) and the choice (dot)", ("sans-serif", 18))
                .margin(20)
                .x_label_area_size(45)
                .y_label_area_size(60)
                .build_cartesian_2d(0.0..right, 0.0..top * 1.05)?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .label_style(("sans-serif", 14))
                .x_desc(self.price_name)
                .y_desc(self.risk_name)
                .x_label_formatter(&|price| format!("{}{}", brief(*price), self.price_unit))
                .y_label_formatter(&|risk| format!("{}%", brief(*risk)))
                .draw()?;
            let points = self.points.iter().step_by(self.points.len().div_ceil(MAX_POINTS)).chain(self.points.last());
            chart.draw_series(LineSeries::new(points.copied(), BLUE.stroke_width(2)))?;
            chart.draw_series(LineSeries::new([(0.0, self.epsilon), (right, self.epsilon)], RED))?;
            chart.draw_series(self.chosen.map(|point| Circle::new(point, 5, BLACK.filled())))?;
            area.present()?;
        }
        Ok(svg)
    }
}

impl Display for Plot {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (right, top) = self.extent();
        let place = |value: f64, limit: f64, cells: usize| (value / limit * (cells - 1) as f64).round() as usize;
        let mut grid = [[' '; COLUMNS]; LINES];
        grid[place(self.epsilon, top, LINES)] = ['-'; COLUMNS];
        for (&(price, risk), mark) in self.points.iter().map(|point| (point, '*')).chain(self.chosen.iter().zip(['O']))
        {
            grid[place(risk, top, LINES)][place(price, right, COLUMNS)] = mark;
        }
        writeln!(out, "{}, on these rows (- epsilon, O the choice)", self.risk_name)?;
        for (line, cells) in grid.iter().enumerate().rev() {
            let risk = top * line as f64 / (LINES - 1) as f64;
            writeln!(out, "{risk:6.1}% |{}", String::from_iter(cells).trim_end())?;
        }
        let (unit, middle) = (self.price_unit, COLUMNS - 16);
        let (least, most) = (format!("0{unit}"), format!("{}{unit}", brief(right)));
        writeln!(out, "{:8}+{}", "", "-".repeat(COLUMNS))?;
        writeln!(out, "{:9}{least:8}{:^middle$}{most:>8}", "", self.price_name)
    }
}

/// To four significant digits.
fn brief(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}
