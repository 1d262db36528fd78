//! `path(s)`: the absolute name of a file, with no `.`, `..` or doubled slash in it.

pub mod glob;
#[cfg(test)]
mod tests;

use crate::builtin::EvalError;
use crate::{Text, Value};

/// Bytes of a path together with its folder. No system opens a longer one.
pub const MAX_BYTES: usize = 16 << 10;

/// Symbolic links on the way to one file, as on Linux.
pub const MAX_LINKS: usize = 40;

/// What is known of the machine on which a tool runs.
pub trait FileSystem {
    /// The folder that `~` stands for.
    fn home(&mut self) -> Option<Text>;

    /// Where the symbolic link at this resolved path points. `None` if there is no link, or nothing at all.
    fn link(&mut self, path: &str) -> Result<Option<Text>, EvalError>;
}

/// A machine of which nothing is known, so that paths are read as text alone.
pub struct Elsewhere;

impl FileSystem for Elsewhere {
    fn home(&mut self) -> Option<Text> {
        None
    }

    fn link(&mut self, _: &str) -> Result<Option<Text>, EvalError> {
        Ok(None)
    }
}

/// The file that `text` names from `folder`, whose values [`crate::Builtin::Path`] describes.
pub fn resolve(text: &str, folder: &Value, files: &mut dyn FileSystem) -> Result<Text, EvalError> {
    let whole = match (text.as_bytes(), folder) {
        ([], _) => return Err(EvalError),
        ([b'/', ..], _) => text.to_owned(),
        ([b'~'] | [b'~', b'/', ..], Value::String(_) | Value::Null) => {
            format!("{}{}", files.home().ok_or(EvalError)?, &text[1..])
        }
        ([first, ..], Value::String(folder)) if *first != b'~' && !folder.is_empty() => format!("{folder}/{text}"),
        _ => return Err(EvalError),
    };
    if !whole.starts_with('/') || whole.len() > MAX_BYTES || whole.contains(['\0', '\\']) {
        return Err(EvalError);
    }
    let resolved = follow(&whole, files)?;
    // The kernel takes `..` from where a link leads, while many tools first cancel it against the link's name.
    if whole.split('/').any(|part| part == "..") && follow(&follow(&whole, &mut Elsewhere)?, files)? != resolved {
        return Err(EvalError);
    }
    Ok(resolved.into())
}

fn follow(whole: &str, files: &mut dyn FileSystem) -> Result<String, EvalError> {
    let mut pending: Vec<Text> = whole.rsplit('/').map(Text::new).collect();
    let (mut resolved, mut links) = (String::new(), 0);
    while let Some(part) = pending.pop() {
        match part.as_str() {
            "" | "." => {}
            ".." => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
            name => {
                let parent = resolved.len();
                resolved.extend(["/", name]);
                let Some(target) = files.link(&resolved)? else { continue };
                links += 1;
                if links > MAX_LINKS {
                    return Err(EvalError);
                }
                resolved.truncate(if target.starts_with('/') { 0 } else { parent });
                pending.extend(target.rsplit('/').map(Text::new));
            }
        }
    }
    Ok(if resolved.is_empty() { "/".to_owned() } else { resolved })
}

/// The last component of a resolved path. That of the root is empty.
pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// What follows `folder` in `path`, from the slash on, if `path` is that folder or lies in it. Both are resolved.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.trim_end_matches('/')).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}
