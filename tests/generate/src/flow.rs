//! Flows. Each is built around one path from `start`, so that no node of it is unreachable or a dead end.

use crate::policy::{Writer, block};
use crate::toolbox::Tool;

impl Writer<'_> {
    pub fn flow(&mut self) -> String {
        let mut tools = self.toolbox.declared();
        self.dice.shuffle(&mut tools);
        tools.truncate(1 + self.dice.below(3));
        // `None` is `start` at the beginning of an edge, and `end` at its other end.
        let stops: Vec<_> = tools.into_iter().map(Some).collect();
        let sources = [&[None], &stops[..]].concat();
        let targets = [&stops[..], if self.dice.percent(60) { &[None] } else { &[] }].concat();

        let mut pairs: Vec<_> = sources.iter().copied().zip(targets.iter().copied()).collect();
        for _ in 0..stops.len() + self.dice.below(3 * stops.len()) {
            pairs.push((self.dice.pick(&sources), self.dice.pick(&targets)));
        }
        self.dice.shuffle(&mut pairs);
        let edges: Vec<_> = pairs.into_iter().map(|(from, to)| self.edge(from, to)).collect();
        format!("flow {} {}", self.fresh("steps"), block(&edges))
    }

    fn edge(&mut self, from: Option<&Tool>, to: Option<&Tool>) -> String {
        let (source, target) = (from.map_or("start", |tool| tool.name), to.map_or("end", |tool| tool.name));
        let mut edge = format!("{source} -> {target}");
        if from.is_some() && source != target {
            edge += self.dice.maybe(25, " on failure");
        }
        if self.dice.percent(35) {
            edge += &format!(" at most {} times", 1 + self.dice.below(3));
        }
        if self.dice.percent(25) {
            edge += &format!(" if {}", self.side_condition(&self.of_call(to.map_or(&[], |tool| &tool.args))));
        }
        edge
    }
}
