//! Line and scatter charts, as SVG.

use super::axis::{Axis, Scale};
use super::escape;

/// Okabe and Ito's colours, which stay apart under colour blindness.
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c"];
const GUIDE_COLOUR: &str = "#8c8c8c";
const GRID_COLOUR: &str = "#e4e7ec";

const WIDTH_PX: f64 = 500.0;
/// The plot's edges.
const LEFT_PX: f64 = 76.0;
const RIGHT_PX: f64 = WIDTH_PX - 24.0;
const TOP_PX: f64 = 32.0;
const BOTTOM_PX: f64 = 290.0;

const LEGEND_TOP_PX: f64 = BOTTOM_PX + 60.0;
const LEGEND_LINE_PX: f64 = 18.0;
/// An entry's mark and the space around it.
const LEGEND_MARK_PX: f64 = 40.0;
/// A generous guess, since the browser chooses the font.
const CHARACTER_PX: f64 = 7.2;
const TITLE_PX: f64 = 14.0;
/// The same guess for the bold title, as a share of its size.
const TITLE_CHARACTER_WIDTH: f64 = 0.7;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    Dots,
    LineAndDots,
    /// A grey dashed line to compare with.
    Guide,
}

struct Series {
    name: String,
    style: Style,
    /// As places on the two axes.
    points: Vec<[f64; 2]>,
}

/// Its texts are escaped already.
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    x_scale: Scale,
    y_scale: Scale,
    series: Vec<Series>,
}

impl Chart {
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        Self {
            title: escape(title),
            x_label: escape(x_label),
            y_label: escape(y_label),
            x_scale: Scale::Linear,
            y_scale: Scale::Linear,
            series: Vec::new(),
        }
    }

    /// Call this before adding any series.
    pub fn scales(self, x_scale: Scale, y_scale: Scale) -> Self {
        Self { x_scale, y_scale, ..self }
    }

    /// A series with no name is left out of the legend. Points that the scales cannot show are dropped.
    pub fn series(mut self, name: &str, style: Style, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let places = points.into_iter().map(|(x, y)| [self.x_scale.place(x), self.y_scale.place(y)]);
        let points = places.filter(|[x, y]| x.is_finite() && y.is_finite()).collect();
        self.series.push(Series { name: escape(name), style, points });
        self
    }

    pub fn svg(&self) -> String {
        let points = self.series.iter().flat_map(|series| &series.points);
        let plot = Plot {
            x_axis: Axis::spanning(points.clone().map(|&[x, _]| x), self.x_scale),
            y_axis: Axis::spanning(points.map(|&[_, y]| y), self.y_scale),
        };
        let mut parts = self.labels();
        parts.extend(plot.grid());

        let mut colours = COLOURS.iter().cycle();
        let mut legend = Legend { x_px: LEFT_PX, y_px: LEGEND_TOP_PX };
        for series in &self.series {
            let colour = if series.style == Style::Guide { GUIDE_COLOUR } else { colours.next().expect("they cycle") };
            let points_px = series.points.iter().map(|&[x, y]| (plot.x_px(x), plot.y_px(y)));
            parts.push(draw(points_px, series.style, colour));
            if !series.name.is_empty() {
                parts.extend(legend.add(series, colour));
            }
        }

        let height_px = legend.y_px + 10.0;
        let size = format!(r#"width="{WIDTH_PX}" height="{height_px}" viewBox="0 0 {WIDTH_PX} {height_px}""#);
        let font = r##"font-family="system-ui,sans-serif" font-size="12" fill="#1c2330""##;
        let background = r##"<rect width="100%" height="100%" fill="#fff"/>"##;
        let parts = parts.join("\n");
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{background}{parts}</svg>"#)
    }

    fn labels(&self) -> Vec<String> {
        let title = text(LEFT_PX, 18.0, "start", &self.title);
        // A title may hold a name of the user's, of any length.
        let fitting_px = (WIDTH_PX - LEFT_PX) / (TITLE_CHARACTER_WIDTH * self.title.chars().count() as f64);
        let title_px = TITLE_PX.min(fitting_px);
        let x_label = text((LEFT_PX + RIGHT_PX) / 2.0, BOTTOM_PX + 38.0, "middle", &self.x_label);
        let y_label = text(-(TOP_PX + BOTTOM_PX) / 2.0, 14.0, "middle", &self.y_label);
        vec![
            format!(r#"<g font-weight="600" font-size="{title_px:.1}">{title}</g>"#),
            x_label,
            format!(r#"<g transform="rotate(-90)">{y_label}</g>"#),
        ]
    }
}

/// The two axes, laid on the page.
struct Plot {
    x_axis: Axis,
    y_axis: Axis,
}

impl Plot {
    fn x_px(&self, place: f64) -> f64 {
        LEFT_PX + (RIGHT_PX - LEFT_PX) * self.x_axis.share(place)
    }

    fn y_px(&self, place: f64) -> f64 {
        BOTTOM_PX - (BOTTOM_PX - TOP_PX) * self.y_axis.share(place)
    }

    /// A line and a label for each tick.
    fn grid(&self) -> Vec<String> {
        let mut parts = Vec::new();
        for tick in &self.x_axis.ticks {
            let x_px = self.x_px(tick.place);
            parts.push(format!(r#"<path d="M{x_px:.1} {TOP_PX}V{BOTTOM_PX}" stroke="{GRID_COLOUR}"/>"#));
            parts.push(text(x_px, BOTTOM_PX + 20.0, "middle", &tick.label));
        }
        for tick in &self.y_axis.ticks {
            let y_px = self.y_px(tick.place);
            parts.push(format!(r#"<path d="M{LEFT_PX} {y_px:.1}H{RIGHT_PX}" stroke="{GRID_COLOUR}"/>"#));
            parts.push(text(LEFT_PX - 6.0, y_px + 4.0, "end", &tick.label));
        }
        parts
    }
}

/// Where the legend's next entry goes.
struct Legend {
    x_px: f64,
    y_px: f64,
}

impl Legend {
    /// Returns the entry's mark and its name.
    fn add(&mut self, series: &Series, colour: &str) -> [String; 2] {
        let width_px = LEGEND_MARK_PX + CHARACTER_PX * series.name.chars().count() as f64;
        let needs_new_line = self.x_px > LEFT_PX && self.x_px + width_px > WIDTH_PX;
        if needs_new_line {
            self.x_px = LEFT_PX;
            self.y_px += LEGEND_LINE_PX;
        }
        let offsets_px: &[f64] = if series.style == Style::Dots { &[12.0] } else { &[0.0, 18.0] };
        let points_px = offsets_px.iter().map(|offset| (self.x_px + offset, self.y_px - 4.0));
        let mark = draw(points_px, series.style, colour);
        let name = text(self.x_px + 24.0, self.y_px, "start", &series.name);
        self.x_px += width_px;
        [mark, name]
    }
}

fn text(x_px: f64, y_px: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x_px:.1}" y="{y_px:.1}" text-anchor="{anchor}">{text}</text>"#)
}

fn draw(points_px: impl Iterator<Item = (f64, f64)>, style: Style, colour: &str) -> String {
    let points: Vec<String> = points_px.map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
    let mut paths = String::new();
    if points.is_empty() {
        return paths;
    }
    if style != Style::Dots {
        let line = points.join("L");
        let stroke = if style == Style::Guide { r#"stroke-dasharray="4 3""# } else { r#"stroke-width="1.8""# };
        paths += &format!(r#"<path d="M{line}" fill="none" stroke="{colour}" {stroke}/>"#);
    }
    if matches!(style, Style::Dots | Style::LineAndDots) {
        // A dot is a line of no length with round ends.
        let dots = points.join("h0M");
        paths += &format!(r#"<path d="M{dots}h0" stroke="{colour}" stroke-width="6" stroke-linecap="round"/>"#);
    }
    paths
}
