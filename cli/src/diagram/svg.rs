//! Diagrams as SVG, side by side. `layout` places the boxes and routes the arrows, and they are drawn here.

use anyhow::{Result, ensure};
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::{Diagram, Edge, MARKED, Node};

/// Nobody could read more boxes and arrows, and the layout slows down steeply.
const MAX_PARTS: usize = 200;
/// With more arrows than these, the search for fewer crossings would take most of the time.
const MAX_UNTANGLED: usize = 40;

/// In pixels. The font is of fixed width, so that the size of a text is known.
const FONT_SIZE: f64 = 13.;
const CHARACTER_WIDTH: f64 = FONT_SIZE * 0.61;
const LINE_HEIGHT: f64 = 17.;
const MARGIN: f64 = 20.;
const ARROW: &str = "#555555";

/// The whole picture.
pub fn svg(diagrams: &[Diagram]) -> Result<String> {
    let (mut body, mut width, mut height) = (String::new(), 0., 0_f64);
    for diagram in diagrams {
        ensure!(
            diagram.nodes.len() + diagram.edges.len() <= MAX_PARTS,
            "`{}` has over {MAX_PARTS} boxes and arrows, which is too many for SVG: use `--format dot` with Graphviz",
            diagram.title
        );
        let Canvas { elements, low, high, .. } = draw(diagram);
        let title = text_size(std::slice::from_ref(&diagram.title));
        let inner = (high.x - low.x).max(title.x);
        let (left, top) = (width + MARGIN + (inner - (high.x - low.x)) / 2. - low.x, 2. * MARGIN + title.y - low.y);
        let heading =
            text(Point::new(width + MARGIN + inner / 2., MARGIN + title.y / 2.), std::slice::from_ref(&diagram.title));
        body += &format!(
            "<g font-weight=\"bold\">{heading}</g>\n<g transform=\"translate({left:.0} {top:.0})\">\n{elements}</g>\n"
        );
        (width, height) = (width + inner + 2. * MARGIN, height.max(top + high.y + MARGIN));
    }
    let heads = [("plain", ARROW), ("marked", MARKED)].map(|(id, color)| {
        let size = r#"markerWidth="10" markerHeight="8" refX="10" refY="4" markerUnits="userSpaceOnUse""#;
        format!(
            r#"<marker id="{id}" {size} orient="auto-start-reverse"><path d="M0 0L10 4L0 8z" fill="{color}"/></marker>"#
        )
    });
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" \
         font-family=\"monospace\" font-size=\"{FONT_SIZE}\" text-anchor=\"middle\">\n<defs>{}</defs>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n{body}</svg>\n",
        heads.concat()
    ))
}

fn draw(diagram: &Diagram) -> Canvas<'_> {
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    let place = |node: &Node| {
        let size = text_size(&node.lines).add(Point::new(24., 14.));
        graph.add_node(Element::create(ShapeKind::new_box(""), StyleAttr::simple(), Orientation::LeftToRight, size))
    };
    let boxes: Vec<_> = diagram.nodes.iter().map(place).collect();
    for (at, edge) in diagram.edges.iter().enumerate() {
        // `layout` gives each character a square, and these are about twice as high as wide.
        let look = StyleAttr { font_size: CHARACTER_WIDTH.ceil() as usize, ..StyleAttr::simple() };
        let arrow = Arrow { text: edge.lines.join("\n\n"), look, properties: Some(at.to_string()), ..Arrow::default() };
        graph.add_edge(arrow, boxes[edge.from], boxes[edge.to]);
    }
    let (low, high) = (Point::splat(f64::MAX), Point::splat(f64::MIN));
    let mut canvas = Canvas { edges: &diagram.edges, elements: String::new(), low, high };
    graph.do_it(false, diagram.edges.len() > MAX_UNTANGLED, false, &mut canvas);

    for (node, handle) in diagram.nodes.iter().zip(boxes) {
        let ((_, fill, border), (corner, far)) = (node.style.look(), graph.pos(handle).bbox(false));
        let (size, radius) = (far.sub(corner), if node.style.is_round() { 15 } else { 3 });
        let frame = format!(r#"x="{:.0}" y="{:.0}" width="{:.0}" height="{:.0}""#, corner.x, corner.y, size.x, size.y);
        canvas.elements += &format!("<rect {frame} rx=\"{radius}\" fill=\"{fill}\" stroke=\"{border}\"/>\n");
        canvas.write(corner, far, &node.lines);
    }
    // An arrow's words stand to the left of the point that was made for them on its way.
    for handle in graph.iter_nodes() {
        if let ShapeKind::Connector(Some(words)) = &graph.element(handle).shape {
            let lines: Vec<_> = words.split("\n\n").map(String::from).collect();
            let size = text_size(&lines);
            let far = graph.pos(handle).center().add(Point::new(-CHARACTER_WIDTH, size.y / 2.));
            canvas.write(far.sub(size), far, &lines);
        }
    }
    canvas
}

fn text_size(lines: &[String]) -> Point {
    // Beyond these code points lie the scripts whose characters take two cells.
    let cells = |line: &String| line.chars().map(|char| if char < '\u{2e80}' { 1 } else { 2 }).sum::<usize>();
    Point::new(lines.iter().map(cells).max().unwrap_or(0) as f64 * CHARACTER_WIDTH, lines.len() as f64 * LINE_HEIGHT)
}

fn text(middle: Point, lines: &[String]) -> String {
    let top = middle.y - text_size(lines).y / 2. + FONT_SIZE;
    let line = |(at, line): (usize, &String)| {
        let line = line
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        format!("<text x=\"{:.0}\" y=\"{:.0}\">{line}</text>\n", middle.x, top + at as f64 * LINE_HEIGHT)
    };
    lines.iter().enumerate().map(line).collect()
}

/// One diagram's elements, and the corners of the space that they take.
struct Canvas<'a> {
    edges: &'a [Edge],
    elements: String,
    low: Point,
    high: Point,
}

impl Canvas<'_> {
    fn include(&mut self, point: Point) {
        self.low = Point::new(self.low.x.min(point.x), self.low.y.min(point.y));
        self.high = Point::new(self.high.x.max(point.x), self.high.y.max(point.y));
    }

    fn write(&mut self, corner: Point, far: Point, lines: &[String]) {
        self.include(corner);
        self.include(far);
        self.elements += &text(corner.add(far).scale(0.5), lines);
    }
}

impl RenderBackend for Canvas<'_> {
    /// `path` starts with a point and its handle. Each further pair is a handle and its point.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        position: Option<String>,
        _: &str,
    ) {
        let Some(edge) = position.and_then(|position| self.edges.get(position.parse::<usize>().ok()?)) else { return };
        let mut curve = String::new();
        for (at, (one, other)) in path.iter().enumerate() {
            let (before, between) = [("M", "C"), (" ", " ")].get(at).copied().unwrap_or(("S", " "));
            curve += &format!("{before}{:.0} {:.0}{between}{:.0} {:.0}", one.x, one.y, other.x, other.y);
            self.include(*one);
            self.include(*other);
        }
        let (head, color, width) = if edge.is_marked { ("marked", MARKED, 2) } else { ("plain", ARROW, 1) };
        let mut look = format!("fill=\"none\" stroke=\"{color}\" stroke-width=\"{width}\"");
        look.extend(edge.is_dashed.then_some(" stroke-dasharray=\"5 4\""));
        look.extend(heads.0.then(|| format!(" marker-start=\"url(#{head})\"")));
        look.extend(heads.1.then(|| format!(" marker-end=\"url(#{head})\"")));
        self.elements += &format!("<path d=\"{curve}\" {look}/>\n");
    }

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
