//! What `aura init` starts from.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use aura_contract::json;
use aura_contract::trace::Step;
use aura_driver::files;
use aura_driver::trace::Trace;
use aura_import::starter::{self, AGENTS, Toolset};
use aura_sidecar::proxy::survey::{Server, survey};

/// Where the tools are known from.
pub enum Source {
    /// A coding agent, whose tools `std:coding` declares.
    Agent(&'static str),
    /// Tools whose signatures the policy spells out.
    Declared(Toolset),
    /// Tools that the policy imports.
    Listed {
        tools: Toolset,
        /// Their list.
        text: String,
        /// The file that holds that list, if one does.
        file: Option<PathBuf>,
        /// What the file or server is called.
        name: Option<String>,
        is_remote: bool,
    },
}

impl Source {
    /// Reads the files, or asks the server.
    pub fn read(sources: &[PathBuf], command: &[OsString], patience: Duration) -> Result<Self> {
        match sources {
            [] if command.is_empty() => Toolset::example().map(Self::Declared),
            [] => Self::of_server(Server::Command(command.to_vec()), patience),
            [source] => {
                let text = source.to_string_lossy();
                if let Some(agent) = AGENTS.iter().find(|agent| agent.eq_ignore_ascii_case(&text)) {
                    Ok(Self::Agent(agent))
                } else if text.contains("://") {
                    Self::of_server(Server::Url(text.into_owned()), patience)
                } else if source.symlink_metadata().is_err() {
                    bail!(
                        "`{text}` is no file, URL or coding agent ({}); a server's command goes after `--`",
                        AGENTS.join(", ")
                    )
                } else {
                    Self::of_file(source).with_context(|| format!("cannot start from `{text}`"))
                }
            }
            traces => {
                let traces = traces.iter().map(|path| Trace::read(path)).collect::<Result<Vec<_>>>();
                let traces =
                    traces.context("several sources must all be traces; a server's command goes after `--`")?;
                let steps = traces.iter().flat_map(|trace| &trace.steps).map(|(_, step)| step);
                Toolset::recorded(steps).map(Self::Declared).context("cannot start from these traces")
            }
        }
    }

    fn of_server(server: Server, patience: Duration) -> Result<Self> {
        let is_remote = matches!(server, Server::Url(_));
        let survey = survey(server, patience)?;
        let text = format!("{{\"tools\": [\n{}\n]}}\n", survey.tools.join(",\n"));
        let tools = Toolset::listed(&text).context("cannot start from the server's list")?;
        Ok(Self::Listed { tools, text, file: None, name: survey.name, is_remote })
    }

    fn of_file(path: &Path) -> Result<Self> {
        let text = &*files::read_text(path)?;
        ensure!(!text.trim().is_empty(), "it is empty");
        let is_document = json::check(text).is_ok();
        let first_line = text.trim_start().split(['\n', '\r']).next().unwrap_or_default();
        if Step::parse(first_line).is_ok() || !is_document && files::has_extension(path, "jsonl") {
            return Toolset::recorded(Trace::parse(path, text)?.steps.iter().map(|(_, step)| step)).map(Self::Declared);
        }
        let first_element = json::elements(text).ok().and_then(|elements| elements.first().copied());
        let is_event = first_element.is_some_and(|element| Step::parse(element).is_ok());
        ensure!(!is_event, "it is an array of events, and a trace has one event to a line");
        let name = path.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
        let (text, file) =
            starter::tool_list(text, &name).map_or_else(|| (text.into(), Some(path.into())), |it| (it, None));
        Ok(Self::Listed { tools: Toolset::listed(&text)?, text, file, name: Some(name), is_remote: false })
    }
}
