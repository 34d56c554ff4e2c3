//! Charts as SVG. The page's style sheet colours their text, and the other colours suit both themes.

use plotters::coord::Shift;
use plotters::coord::combinators::LogCoord;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::sections::escape;

const WIDTH: u32 = 760;
const FONT: (&str, u32) = ("system-ui, sans-serif", 15);
const GREY: RGBColor = RGBColor(0x88, 0x91, 0x9a);
const COLOURS: [RGBColor; 6] = [
    RGBColor(0x1f, 0x7a, 0xc4),
    RGBColor(0xdd, 0x70, 0x12),
    RGBColor(0x1a, 0x9a, 0x72),
    RGBColor(0xcc, 0x3d, 0x5a),
    RGBColor(0x91, 0x67, 0xcf),
    RGBColor(0xb8, 0xa2, 0x00),
];

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A logarithmic axis with its ticks at powers of its base.
pub struct Axis {
    pub title: &'static str,
    pub base: f64,
    pub spell: fn(f64) -> String,
}

impl Axis {
    /// From just below a power of the base to just above another.
    fn around(&self, values: impl Iterator<Item = f64> + Clone) -> LogCoord<f64> {
        let powers = values.map(|value| value.log(self.base));
        let low = powers.clone().fold(f64::INFINITY, f64::min).floor();
        let high = powers.fold(low + 1.0, f64::max).ceil();
        let range = self.base.powf(low - 0.1)..self.base.powf(high + 0.1);
        range.log_scale().base(self.base).into()
    }
}

/// Points, and their name in the legend.
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// A line through dots.
    Curve,
    /// A grey line.
    Limit,
    /// Large dots.
    Mark,
}

/// A plot with two logarithmic axes.
pub fn plot(x: &Axis, y: &Axis, series: &[Series]) -> String {
    // A logarithmic axis has no place for a rate that a coarse clock has made zero or infinite.
    let is_placeable = |(x, y): &(f64, f64)| (x.ln() + y.ln()).is_finite();
    let all = series.iter().flat_map(|series| &series.points);
    let all = all.copied().filter(is_placeable);
    if all.clone().next().is_none() {
        return String::new();
    }
    let (across, up) = (
        x.around(all.clone().map(|p| p.0)),
        y.around(all.map(|p| p.1)),
    );
    figure(380, &format!("{} against {}", y.title, x.title), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .margin_right(24)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(across, up)?;
        (chart.configure_mesh().label_style(FONT))
            .axis_style(GREY)
            .bold_line_style(GREY.mix(0.3))
            .light_line_style(TRANSPARENT)
            .x_labels(9)
            .y_labels(9)
            .x_label_formatter(&|&value| (x.spell)(value))
            .y_label_formatter(&|&value| (y.spell)(value))
            .x_desc(x.title)
            .y_desc(y.title)
            .draw()?;
        let mut colours = COLOURS.into_iter().cycle();
        for series in series {
            let (colour, radius) = match series.style {
                Style::Curve => (colours.next().unwrap_or(GREY), 2),
                Style::Limit => (GREY, 0),
                Style::Mark => (colours.next().unwrap_or(GREY), 5),
            };
            let points = series.points.iter().copied().filter(is_placeable);
            let line = LineSeries::new(points, colour.filled().stroke_width(2));
            (chart
                .draw_series(line.point_size(radius))?
                .label(&series.name))
            .legend(move |(x, y)| Circle::new((x + 10, y), 5, colour.filled()));
        }
        (chart.configure_series_labels().label_font(FONT))
            .position(SeriesLabelPosition::LowerRight)
            .draw()
    })
}

/// One bar of [`bars`].
pub struct Bar {
    pub name: String,
    pub value: f64,
    pub note: String,
    pub is_chosen: bool,
}

/// Bars from zero. One that is many times the first is cut short.
pub fn bars(title: &str, bars: &[Bar]) -> String {
    let longest = bars.iter().map(|bar| bar.value).fold(0.0, f64::max);
    let longest = longest.min(bars.first().map_or(1.0, |bar| 4.0 * bar.value));
    figure(20 * (bars.len() as u32 + 1), title, |area| {
        let chart = ChartBuilder::on(area)
            .margin_left(250)
            .margin_right(150)
            .build_cartesian_2d(0.0..1.0, 0..bars.len() + 1)?;
        let (area, font) = (chart.plotting_area(), TextStyle::from(FONT));
        for (row, bar) in (1..=bars.len()).rev().zip(bars) {
            let (start, end) = ((0.0, row), ((bar.value / longest).min(1.0), row));
            let colour = if bar.is_chosen { COLOURS[0] } else { GREY };
            area.draw(&PathElement::new([start, end], colour.stroke_width(14)))?;
            let cut = if bar.value > longest { "… " } else { "" };
            for (place, offset, side, words) in [
                (start, -8, HPos::Right, bar.name.clone()),
                (end, 6, HPos::Left, format!("{cut}{}", bar.note)),
            ] {
                let text = Text::new(words, (offset, 0), font.pos(Pos::new(side, VPos::Center)));
                area.draw(&(EmptyElement::at(place) + text))?;
            }
        }
        Ok(())
    })
}

fn figure(
    height: u32,
    title: &str,
    draw: impl FnOnce(&DrawingArea<SVGBackend<'_>, Shift>) -> Drawn,
) -> String {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    (draw(&area).and_then(|()| area.present())).expect("drawing into a string cannot fail");
    drop(area);
    format!(
        r#"<figure role="img" aria-label="{}">{svg}</figure>"#,
        escape(title)
    )
}
