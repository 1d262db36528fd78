//! Which server a tool or prompt belongs to: the one with the longest prefix that its name starts with.

/// What the protocol's logic needs to know of a server.
#[derive(Clone, Debug)]
pub struct Route {
    /// What its tools' and prompts' names get in front. No two servers have the same.
    pub prefix: String,
    /// Whether it runs on this machine.
    pub is_local: bool,
}

/// One for each server, in order.
#[derive(Clone, Debug)]
pub struct Routes(pub Vec<Route>);

impl Routes {
    /// The server's position, and its own name for the tool or prompt.
    pub fn find<'a>(&self, name: &'a str) -> Option<(usize, &'a str)> {
        let fitting =
            self.0.iter().enumerate().filter_map(|(server, route)| Some((server, name.strip_prefix(&route.prefix)?)));
        fitting.min_by_key(|(_, rest)| rest.len())
    }

    /// The name that the client sees, unless that leads to another server. So no server can stand in for another.
    pub fn publish(&self, server: usize, name: &str) -> Option<String> {
        let public = format!("{}{name}", self.0.get(server)?.prefix);
        (self.find(&public)?.0 == server).then_some(public)
    }

    /// Whether the tool runs on this machine or, without one, whether any server does.
    pub fn is_local(&self, tool: Option<&String>) -> bool {
        let server = tool.and_then(|tool| self.0.get(self.find(tool)?.0));
        server.map_or_else(|| self.0.iter().any(|route| route.is_local), |route| route.is_local)
    }

    /// Whether there is one server, whose names stay as they are.
    pub fn is_plain(&self) -> bool {
        matches!(self.0.as_slice(), [only] if only.prefix.is_empty())
    }
}
