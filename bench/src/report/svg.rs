//! Draws line and bar charts as SVG that stands alone or sits in a page, with a tooltip on each point.

use maud::{Markup, html};

use crate::words;

const WIDTH: f64 = 540.0;
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 26.0;
const TOP: f64 = 46.0;
const BOTTOM: f64 = 256.0;
const LEGEND_TOP: f64 = BOTTOM + 58.0;
const LEGEND_ROW: f64 = 18.0;
const BAR_ROW: f64 = 30.0;

const INK: &str = "#1b2430";
const MUTED: &str = "#5b6676";
const GRID: &str = "#e6e9ee";

/// Values that span more than this factor get a logarithmic axis.
const LOGARITHMIC_SPAN: f64 = 30.0;

/// Past this many points, a line is clearer without markers.
const MOST_MARKERS: usize = 30;

pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The lowest and the highest repetition.
    pub spread: (f64, f64),
    pub hollow: bool,
    pub tooltip: String,
}

pub struct Series {
    pub name: String,
    pub color: &'static str,
    /// Tells lines apart where colour cannot, and where they lie on one another.
    pub dashed: bool,
    pub points: Vec<Point>,
}

pub struct Bar {
    pub name: String,
    pub color: &'static str,
    pub value: f64,
    pub label: String,
}

pub struct Axis {
    low: f64,
    high: f64,
    logarithmic: bool,
    ticks: Vec<f64>,
}

impl Axis {
    /// From zero to a round number, with marks at least `finest` apart.
    pub fn linear(largest: f64, finest: f64) -> Self {
        let largest = if largest > 0.0 { largest } else { 1.0 };
        let wanted = (largest / 5.0).max(finest);
        let spacing =
            round_numbers(wanted, &[1.0, 2.0, 5.0]).find(|&spacing| spacing >= wanted).unwrap_or(wanted);
        let intervals = (largest / spacing).ceil().max(1.0) as u32;
        let ticks = (0..=intervals).map(|index| f64::from(index) * spacing).collect();
        Self { low: 0.0, high: f64::from(intervals) * spacing, logarithmic: false, ticks }
    }

    pub fn logarithmic(smallest: f64, largest: f64) -> Self {
        let (low, high) = (smallest / 1.25, largest * 1.25);
        let digits: &[f64] = if high / low > 2000.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let ticks =
            round_numbers(low, digits).skip_while(|&tick| tick < low).take_while(|&tick| tick <= high);
        let ticks =
            Some(ticks.collect::<Vec<_>>()).filter(|ticks| !ticks.is_empty()).unwrap_or(vec![smallest]);
        Self { low, high, logarithmic: true, ticks }
    }

    fn fitting(series: &[Series]) -> Self {
        let points = || series.iter().flat_map(|series| &series.points);
        let smallest = points().map(|point| point.y).fold(f64::INFINITY, f64::min);
        let largest = points().map(|point| point.spread.1).fold(0.0, f64::max);
        if smallest > 0.0 && largest / smallest > LOGARITHMIC_SPAN {
            Self::logarithmic(smallest, largest)
        } else {
            Self::linear(largest, 0.0)
        }
    }

    /// Where `value` falls between two coordinates, to a tenth of a pixel.
    fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.ln() } else { value };
        let share = (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low));
        ((from + share.clamp(0.0, 1.0) * (to - from)) * 10.0).round() / 10.0
    }

    fn caption(&self, name: &str) -> String {
        if self.logarithmic { format!("{name}, log scale") } else { name.into() }
    }
}

/// Each of `digits` times each power of ten, from the power at or below `start`.
fn round_numbers(start: f64, digits: &[f64]) -> impl Iterator<Item = f64> {
    let powers = (start.log10().floor() as i32..=f64::MAX_10_EXP).map(|exponent| 10_f64.powi(exponent));
    powers.flat_map(move |power| digits.iter().map(move |digit| digit * power))
}

fn tick_label(value: f64) -> String {
    let label = words::number(value);
    if label.contains('.') { label.trim_end_matches('0').trim_end_matches('.').into() } else { label }
}

fn frame(title: &str, unit: &str, height: f64, content: Markup) -> Markup {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (WIDTH) " " (height) }
            width=(WIDTH) height=(height) role="img" aria-label=(title)
            font-family="system-ui, sans-serif" font-size="12" fill=(MUTED) {
            rect width=(WIDTH) height=(height) rx="8" fill="#fff" {}
            text x="16" y="26" {
                tspan font-size="15" font-weight="600" fill=(INK) { (title) } tspan dx="8" { (unit) }
            }
            (content)
        }
    }
}

pub fn lines(title: &str, unit: &str, x_name: &str, x_axis: &Axis, series: &[Series]) -> Markup {
    let y_axis = Axis::fitting(series);
    let x = |value| x_axis.place(value, LEFT, RIGHT);
    let y = |value| y_axis.place(value, BOTTOM, TOP);
    let content = html! {
        @for &tick in &y_axis.ticks {
            line x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) stroke=(GRID) {}
            text x=(LEFT - 8.0) y=(y(tick)) dy="4" text-anchor="end" { (tick_label(tick)) }
        }
        line x1=(LEFT) x2=(RIGHT) y1=(BOTTOM) y2=(BOTTOM) stroke=(MUTED) {}
        @for &tick in &x_axis.ticks {
            line x1=(x(tick)) x2=(x(tick)) y1=(BOTTOM) y2=(BOTTOM + 4.0) stroke=(MUTED) {}
            text x=(x(tick)) y=(BOTTOM + 18.0) text-anchor="middle" { (tick_label(tick)) }
        }
        text x=(LEFT.midpoint(RIGHT)) y=(BOTTOM + 35.0) text-anchor="middle" { (x_axis.caption(x_name)) }
        // In reverse, so that the first series lies on top.
        @for (index, series) in series.iter().enumerate().rev() {
            g stroke=(series.color) stroke-width="2" { (line(series, x, y)) }
            (legend_entry(index, series))
        }
    };
    frame(title, &y_axis.caption(unit), LEGEND_TOP + LEGEND_ROW * series.len().div_ceil(2) as f64, content)
}

fn line(series: &Series, x: impl Fn(f64) -> f64, y: impl Fn(f64) -> f64) -> Markup {
    let corners: Vec<String> =
        series.points.iter().map(|point| format!("{},{}", x(point.x), y(point.y))).collect();
    html! {
        polyline points=(corners.join(" ")) fill="none" stroke-linejoin="round"
            stroke-dasharray=[dashes(series)] {}
        @for point in series.points.iter().filter(|_| series.points.len() <= MOST_MARKERS) {
            line x1=(x(point.x)) x2=(x(point.x)) y1=(y(point.spread.0)) y2=(y(point.spread.1))
                opacity="0.45" {}
            circle cx=(x(point.x)) cy=(y(point.y)) r="3"
                fill=(if point.hollow { "#fff" } else { series.color }) {
                title { (point.tooltip) }
            }
        }
    }
}

fn dashes(series: &Series) -> Option<&'static str> {
    series.dashed.then_some("6 3")
}

fn legend_entry(index: usize, series: &Series) -> Markup {
    let x = 16.0 + (index % 2) as f64 * (WIDTH / 2.0 - 12.0);
    let y = LEGEND_TOP + (index / 2) as f64 * LEGEND_ROW;
    html! {
        line x1=(x) x2=(x + 15.0) y1=(y - 4.0) y2=(y - 4.0) stroke=(series.color) stroke-width="3"
            stroke-dasharray=[dashes(series)] {}
        text x=(x + 21.0) y=(y) fill=(INK) { (series.name) }
    }
}

pub fn bars(title: &str, unit: &str, bars: &[Bar]) -> Markup {
    const START: f64 = 250.0;
    const END: f64 = WIDTH - 120.0;
    let largest = bars.iter().map(|bar| bar.value).fold(1.0, f64::max);
    let content = html! {
        @for (index, bar) in bars.iter().enumerate() {
            @let (y, length) = (TOP + BAR_ROW * index as f64, (bar.value / largest * (END - START)).round());
            text x=(START - 8.0) y=(y + 14.0) text-anchor="end" fill=(INK) { (bar.name) }
            rect x=(START) y=(y) width=(length) height="20" rx="2" fill=(bar.color) {}
            text x=(START + length + 6.0) y=(y + 14.0) fill=(INK) font-weight="600" { (bar.label) }
        }
    };
    frame(title, unit, TOP + BAR_ROW * bars.len() as f64 + 6.0, content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_have_round_ticks_even_for_flat_or_single_values() {
        assert_eq!(Axis::linear(87.0, 0.0).ticks, [0.0, 20.0, 40.0, 60.0, 80.0, 100.0]);
        assert_eq!(Axis::linear(2.0, 1.0).ticks, [0.0, 1.0, 2.0]);
        assert_eq!(Axis::linear(0.0, 0.0).place(0.0, 10.0, 20.0), 10.0);
        assert_eq!(Axis::logarithmic(1.0, 50.0).ticks, [1.0, 2.0, 5.0, 10.0, 20.0, 50.0]);
        assert_eq!(Axis::logarithmic(3.0, 3.0).place(3.0, 10.0, 20.0), 15.0);
    }
}
