//! One kept-alive HTTP connection, for the checks around a load.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Result, ensure};

pub const TOKEN: &str = "the-benchmark-is-the-harness";
const LONGEST_ANSWER: Duration = Duration::from_secs(60);

pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn connect(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_read_timeout(Some(LONGEST_ANSWER))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// The body of an answer with status 200.
    pub fn send(&mut self, method: &str, path: &str, body: &str) -> Result<String> {
        let request = format!(
            "{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        self.0.get_mut().write_all(request.as_bytes())?;
        let lines = self.0.by_ref().lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let head = lines.collect::<Result<Vec<_>, _>>()?;
        let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut answer = String::new();
        self.0.by_ref().take(length.unwrap_or(0)).read_to_string(&mut answer)?;
        ensure!(head.first().is_some_and(|status| status.contains(" 200 ")), "{path} answered {head:?} {answer}");
        Ok(answer)
    }

    /// Whether Aura allows this call of `pay0`.
    pub fn call(&mut self, session: &str, id: &str, args: &str) -> Result<bool> {
        self.allows(&format!(r#"{{"session":"{session}","type":"call","id":"{id}","tool":"pay0","args":{args}}}"#))
    }

    /// A call that must be allowed, and then its result.
    pub fn complete(&mut self, session: &str, args: &str) -> Result<()> {
        let result = format!(r#"{{"session":"{session}","type":"result","id":"1","value":{{"paid":true}}}}"#);
        ensure!(self.call(session, "1", args)? && self.allows(&result)?, "a payment of `{session}` was refused");
        Ok(())
    }

    fn allows(&mut self, event: &str) -> Result<bool> {
        Ok(serde_json::from_str::<serde_json::Value>(&self.send("POST", "/v1/events", event)?)?["verdict"] == "allow")
    }

    /// How many of Aura's decisions so far have all of these labels, such as `type="call"`.
    pub fn decisions(&mut self, labels: &[&str]) -> Result<f64> {
        let metrics = self.send("GET", "/metrics", "")?;
        let series = metrics.lines().filter_map(|line| line.strip_prefix("aura_decisions_total")?.rsplit_once(' '));
        let picked = series.filter(|(own, _)| labels.iter().all(|label| own.contains(label)));
        picked.map(|(_, count)| Ok(count.parse::<f64>()?)).sum()
    }
}
