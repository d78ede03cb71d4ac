//! Line plots as inline SVG.

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

/// Its text is ours, never a server's: the SVG goes into the page unescaped.
pub(crate) struct Plot {
    pub(crate) title: &'static str,
    pub(crate) x_label: &'static str,
    pub(crate) x_end: f64,
    pub(crate) y_label: &'static str,
    pub(crate) lines: Vec<Line>,
}

pub(crate) struct Line {
    pub(crate) name: &'static str,
    pub(crate) color: RGBColor,
    pub(crate) points: Vec<(f64, f64)>,
}

impl Plot {
    pub(crate) fn render(&self) -> Markup {
        let lines: Vec<_> = self.lines.iter().filter(|line| line.points.iter().any(|&(_, y)| y > 0.0)).collect();
        let mut svg = String::new();
        let is_drawn = !lines.is_empty() && self.draw(&lines, &mut svg).is_ok();
        html! {
            figure {
                figcaption {
                    h2 { (self.title) }
                    @for Line { name, color: RGBColor(red, green, blue), .. } in &lines {
                        span.key { i style={ "background:rgb(" (red) "," (green) "," (blue) ")" } {} (name) }
                    }
                }
                @if is_drawn { (PreEscaped(svg)) } @else { p.quiet { "There is nothing to plot." } }
            }
        }
    }

    fn draw(&self, lines: &[&Line], svg: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let top = lines.iter().flat_map(|line| &line.points).fold(0.0, |top, &(_, y)| y.max(top));
        let area = SVGBackend::with_string(svg, (920, 290)).into_drawing_area();
        let mut chart = (ChartBuilder::on(&area).margin(10).margin_right(24))
            .x_label_area_size(42)
            .y_label_area_size(66)
            .build_cartesian_2d(0.0..self.x_end.max(0.001) * 1.02, 0.0..top * 1.1)?;
        let tick = |value: &f64| ((value * 1e4).round() / 1e4).to_string();
        (chart.configure_mesh().disable_x_mesh().max_light_lines(0).y_labels(7))
            .bold_line_style(RGBColor(228, 231, 236))
            .axis_style(RGBColor(160, 168, 180))
            .label_style(("sans-serif", 15).into_font().color(&RGBColor(85, 95, 110)))
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .draw()?;
        for line in lines {
            let dots = if line.points.len() <= MOST_DOTS { 3 } else { 0 };
            let style = line.color.filled().stroke_width(2);
            chart.draw_series(LineSeries::new(line.points.iter().copied(), style).point_size(dots))?;
        }
        Ok(area.present()?)
    }
}

const MOST_DOTS: usize = 40;
