//! Line and scatter charts, as SVG.

use super::escape;

/// Okabe and Ito's colours, which stay apart under colour blindness.
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c"];
const WIDTH: f64 = 500.0;
/// The plot's edges.
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 32.0;
const BOTTOM: f64 = 290.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    Dots,
    LineAndDots,
    /// A grey dashed line to compare with.
    Guide,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    Log,
}

struct Series {
    name: String,
    style: Style,
    points: Vec<[f64; 2]>,
}

pub struct Chart {
    /// The title, then the labels of x and y.
    texts: [String; 3],
    scales: [Scale; 2],
    series: Vec<Series>,
}

impl Scale {
    fn of(self, value: f64) -> f64 {
        if self == Self::Log { value.log10() } else { value }
    }

    /// Round places on the axis that span `places`, each with its label.
    fn ticks(self, places: impl Iterator<Item = f64>) -> Vec<(f64, String)> {
        let span = places.map(|place| (place, place)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = span
            .map_or((0.0, 1.0), |(low, high)| if high - low < 1e-9 { (low - 0.5, high + 0.5) } else { (low, high) });
        let rough = (high - low) / 6.0;
        let decade = 10_f64.powf(rough.log10().floor());
        let step = match self {
            Self::Log => rough.ceil(),
            Self::Linear => {
                decade * [1.0, 2.0, 5.0].into_iter().find(|&factor| decade * factor >= rough).unwrap_or(10.0)
            }
        };
        let tick = |index| {
            let place = index as f64 * step;
            let (value, size) = if self == Self::Log { (10_f64.powf(place), place) } else { (place, step.log10()) };
            (place, format!("{value:.*}", (-size).ceil().max(0.0) as usize))
        };
        ((low / step + 1e-9).floor() as i64..=(high / step - 1e-9).ceil() as i64).map(tick).collect()
    }
}

impl Chart {
    pub fn new(title: &str, x: &str, y: &str) -> Self {
        Self { texts: [title, x, y].map(escape), scales: [Scale::Linear; 2], series: Vec::new() }
    }

    /// Call this before adding any series.
    pub fn scales(self, x: Scale, y: Scale) -> Self {
        Self { scales: [x, y], ..self }
    }

    /// A series with no name is left out of the legend. Points that the scales cannot show are dropped.
    pub fn series(mut self, name: &str, style: Style, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let places = points.into_iter().map(|(x, y)| [self.scales[0].of(x), self.scales[1].of(y)]);
        let points = places.filter(|place| place.iter().all(|value| value.is_finite())).collect();
        self.series.push(Series { name: escape(name), style, points });
        self
    }

    pub fn svg(&self) -> String {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let ticks = [0, 1].map(|axis| self.scales[axis].ticks(points().map(|point| point[axis])));
        let share = |axis: usize, place: f64| {
            (place - ticks[axis][0].0) / (ticks[axis][ticks[axis].len() - 1].0 - ticks[axis][0].0)
        };
        let (x, y) =
            (|place| LEFT + (RIGHT - LEFT) * share(0, place), |place| BOTTOM - (BOTTOM - TOP) * share(1, place));
        let text = |x: f64, y: f64, anchor: &str, text: &str| {
            format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
        };
        let [title, x_label, y_label] = &self.texts;
        let mut parts = vec![
            format!(r#"<g font-weight="600" font-size="14">{}</g>"#, text(LEFT, 18.0, "start", title)),
            text((LEFT + RIGHT) / 2.0, BOTTOM + 36.0, "middle", x_label),
            format!(r#"<g transform="rotate(-90)">{}</g>"#, text(-(TOP + BOTTOM) / 2.0, 14.0, "middle", y_label)),
        ];
        for (place, label) in &ticks[0] {
            parts.push(format!(r##"<path d="M{:.1} {TOP}V{BOTTOM}" stroke="#e4e7ec"/>"##, x(*place)));
            parts.push(text(x(*place), BOTTOM + 17.0, "middle", label));
        }
        for (place, label) in &ticks[1] {
            parts.push(format!(r##"<path d="M{LEFT} {:.1}H{RIGHT}" stroke="#e4e7ec"/>"##, y(*place)));
            parts.push(text(LEFT - 6.0, y(*place) + 4.0, "end", label));
        }
        let (mut colours, mut legend) = (COLOURS.iter().cycle(), (LEFT, BOTTOM + 58.0));
        for Series { name, style, points } in &self.series {
            let colour = if *style == Style::Guide { "#8c8c8c" } else { colours.next().expect("they cycle") };
            parts.push(draw(points.iter().map(|point| (x(point[0]), y(point[1]))), *style, colour));
            if !name.is_empty() {
                let width = 40.0 + 6.6 * name.chars().count() as f64;
                if legend.0 > LEFT && legend.0 + width > WIDTH {
                    legend = (LEFT, legend.1 + 18.0);
                }
                let mark = if *style == Style::Dots { &[12.0][..] } else { &[0.0, 18.0] };
                parts.push(draw(mark.iter().map(|along| (legend.0 + along, legend.1 - 4.0)), *style, colour));
                parts.push(text(legend.0 + 24.0, legend.1, "start", name));
                legend.0 += width;
            }
        }
        let (height, parts) = (legend.1 + 10.0, parts.join("\n"));
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="system-ui,sans-serif" font-size="12" fill="#1c2330"><rect width="100%" height="100%" fill="#fff"/>{parts}</svg>"##
        )
    }
}

fn draw(points: impl Iterator<Item = (f64, f64)>, style: Style, colour: &str) -> String {
    let points: Vec<String> = points.map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
    let mut paths = String::new();
    if style != Style::Dots && !points.is_empty() {
        let look = if style == Style::Guide { r#"stroke-dasharray="4 3""# } else { r#"stroke-width="1.8""# };
        paths += &format!(r#"<path d="M{}" fill="none" stroke="{colour}" {look}/>"#, points.join("L"));
    }
    if matches!(style, Style::Dots | Style::LineAndDots) && !points.is_empty() {
        // A dot is a line of no length with round ends.
        paths += &format!(
            r#"<path d="M{}h0" stroke="{colour}" stroke-width="6" stroke-linecap="round"/>"#,
            points.join("h0M")
        );
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_span_the_data() {
        let labels = |scale: Scale, values: &[f64]| {
            let ticks = scale.ticks(values.iter().map(|&value| scale.of(value)));
            ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(labels(Scale::Linear, &[0.03, 0.97]), "0.0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(labels(Scale::Linear, &[-120.0, 130.0]), "-150 -100 -50 0 50 100 150");
        assert_eq!(labels(Scale::Log, &[0.5, 900.0]), "0.1 1 10 100 1000");
        assert_eq!(labels(Scale::Linear, &[]), labels(Scale::Linear, &[0.5]));
    }
}
