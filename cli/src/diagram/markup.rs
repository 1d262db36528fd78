//! Diagrams as Mermaid and as Graphviz's DOT. Boxes go by number, so that a name is only ever text.

use super::{Diagram, MARKED, Style};

/// One flowchart, with a subgraph for each diagram.
pub fn mermaid(diagrams: &[Diagram]) -> String {
    let quoted = |lines: &[String]| {
        let lines: Vec<_> = lines.iter().map(|line| mermaid_text(line)).collect();
        format!("\"{}\"", if lines.is_empty() { " ".to_owned() } else { lines.join("<br>") })
    };
    let mut lines = vec!["flowchart TD".to_owned()];
    for (part, diagram) in diagrams.iter().enumerate() {
        lines.push(format!("  subgraph p{part}[{}]", quoted(std::slice::from_ref(&diagram.title))));
        lines.push("    direction TB".to_owned());
        for (at, node) in diagram.nodes.iter().enumerate() {
            let (open, close) = if node.style.is_round() { ("([", "])") } else { ("[", "]") };
            lines.push(format!("    p{part}n{at}{open}{}{close}:::{}", quoted(&node.lines), node.style.look().0));
        }
        for edge in &diagram.edges {
            let arrow = if edge.is_dashed { "-.->" } else { "-->" };
            let label = if edge.lines.is_empty() { String::new() } else { format!("|{}|", quoted(&edge.lines)) };
            lines.push(format!("    p{part}n{} {arrow}{label} p{part}n{}", edge.from, edge.to));
        }
        lines.push("  end".to_owned());
    }
    for (name, fill, border) in Style::ALL.map(Style::look) {
        lines.push(format!("  classDef {name} fill:{fill},stroke:{border},color:#000000"));
    }
    let edges = diagrams.iter().flat_map(|diagram| &diagram.edges).enumerate();
    let marked: Vec<_> = edges.filter(|(_, edge)| edge.is_marked).map(|(at, _)| at.to_string()).collect();
    lines.extend(
        (!marked.is_empty()).then(|| format!("  linkStyle {} stroke:{MARKED},stroke-width:2px", marked.join(","))),
    );
    lines.join("\n") + "\n"
}

/// Mermaid reads HTML, Markdown and icons such as `fa:fa-user` in a label.
fn mermaid_text(line: &str) -> String {
    let escape = |(at, char): (usize, char)| {
        let is_markup = match char {
            '"' | '#' | '$' | '%' | '&' | '<' | '>' | '\\' | '`' | '|' | '*' | '[' | '~' => true,
            ':' => line[at + 1..].starts_with(|next: char| next.is_alphabetic() || next == '/'),
            '_' => !line[..at].trim_end_matches('_').ends_with(char::is_alphanumeric),
            _ => false,
        };
        if is_markup { format!("#{};", u32::from(char)) } else { char.to_string() }
    };
    line.char_indices().map(escape).collect()
}

/// One directed graph, with a cluster for each diagram.
pub fn dot(diagrams: &[Diagram]) -> String {
    let quoted = |lines: &[String]| {
        let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
    };
    let mut lines = vec!["digraph policy {".to_owned()];
    lines.extend(["graph", "node", "edge"].map(|kind| format!("  {kind} [fontname=\"Helvetica\", fontsize=11];")));
    for (part, diagram) in diagrams.iter().enumerate() {
        lines.push(format!("  subgraph cluster_{part} {{"));
        lines.push(format!("    label={};", quoted(std::slice::from_ref(&diagram.title))));
        for (at, node) in diagram.nodes.iter().enumerate() {
            let ((_, fill, border), label) = (node.style.look(), quoted(&node.lines));
            let shape = if node.style.is_round() { "ellipse" } else { "box" };
            let look = format!("shape={shape}, style=filled, fillcolor=\"{fill}\", color=\"{border}\"");
            lines.push(format!("    p{part}n{at} [label={label}, {look}];"));
        }
        for edge in &diagram.edges {
            let mut attributes =
                Vec::from_iter((!edge.lines.is_empty()).then(|| format!("label={}", quoted(&edge.lines))));
            attributes.extend(edge.is_dashed.then(|| "style=dashed".to_owned()));
            attributes.extend(edge.is_marked.then(|| format!("color=\"{MARKED}\", penwidth=2")));
            let attributes =
                if attributes.is_empty() { String::new() } else { format!(" [{}]", attributes.join(", ")) };
            lines.push(format!("    p{part}n{} -> p{part}n{}{attributes};", edge.from, edge.to));
        }
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}
