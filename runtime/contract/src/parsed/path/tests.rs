use super::{Elsewhere, FileSystem, below, glob, name, resolve};
use crate::builtin::EvalError;
use crate::{Text, Value};

struct Links(&'static [(&'static str, &'static str)]);

impl FileSystem for Links {
    fn home(&mut self) -> Option<Text> {
        Some("/home/ida".into())
    }

    fn link(&mut self, path: &str) -> Result<Option<Text>, EvalError> {
        Ok(self.0.iter().find(|(link, _)| *link == path).map(|(_, target)| Text::new(target)))
    }
}

#[test]
fn resolves_text() {
    for (text, expected) in [
        ("a", Some("/work/a")),
        (".", Some("/work")),
        ("a//b/./c/", Some("/work/a/b/c")),
        ("../../../etc/hosts", Some("/etc/hosts")),
        ("//etc/..", Some("/")),
        ("..notes/...", Some("/work/..notes/...")),
        ("%2e%2e/a", Some("/work/%2e%2e/a")),
        ("./~/a~", Some("/work/~/a~")),
        ("", None),
        ("a\0.txt", None),
        ("..\\a", None),
        ("~", None),
        ("~/a", None),
        ("~root/a", None),
    ] {
        assert_eq!(resolve(text, &"/work".into(), &mut Elsewhere).ok().as_deref(), expected, "{text:?}");
    }
    assert!(resolve(&"a/".repeat(super::MAX_BYTES), &"/work".into(), &mut Elsewhere).is_err());
}

#[test]
fn a_relative_path_needs_an_absolute_folder() {
    for folder in [Value::Null, false.into(), "".into(), "work".into(), "~".into(), "C:\\work".into()] {
        assert!(resolve("a", &folder, &mut Links(&[])).is_err(), "{folder:?}");
        assert_eq!(resolve("/a", &folder, &mut Links(&[])).as_deref(), Ok("/a"));
    }
    assert!(resolve("~/a", &false.into(), &mut Links(&[])).is_err());
}

#[test]
fn follows_links() {
    let mut links = Links(&[
        ("/work/out", "/etc"),
        ("/work/up", ".."),
        ("/work/chain", "out/ssh"),
        ("/work/deep", "a/b"),
        ("/work/twin", "a"),
        ("/work/loop", "loop"),
    ]);
    for (text, expected) in [
        ("out/new/file", Some("/etc/new/file")),
        ("up/work/chain/key", Some("/etc/ssh/key")),
        ("missing/../out", Some("/etc")),
        ("twin/../b", Some("/work/b")),
        ("~/.ssh", Some("/home/ida/.ssh")),
        ("~root", None),
        ("out/../a", None),
        ("deep/../../etc/hosts", None),
        ("loop/a", None),
    ] {
        assert_eq!(resolve(text, &"/work".into(), &mut links).ok().as_deref(), expected, "{text:?}");
    }
}

#[test]
fn compares_whole_components() {
    assert_eq!(below("/srv/share/a", "/srv/share"), Some("/a"));
    assert_eq!(below("/srv/share", "/srv/share"), Some(""));
    assert_eq!(below("/srv", "/"), Some("/srv"));
    assert_eq!(below("/srv/share-secret", "/srv/share"), None);
    assert_eq!([name("/a/b.txt"), name("/")], ["b.txt", ""]);
}

#[test]
fn globs_match_the_whole_path() {
    for (pattern, path, expected) in [
        ("**/.env*", "/.env", true),
        ("**/.env*", "/etc/.hidden/.env.local", true),
        ("**/.env*", "/a\nb/.env", true),
        ("**/.env*", "/w[1]/sample.env", false),
        ("**/.env", "/a/.env", true),
        ("**/*.pem", "/a/.pem", true),
        ("**/*.pem", "/a.pem/b", false),
        ("**/key*", "/a/key.", true),
        ("**/key.", "/a/key.", true),
        ("**/*.txt*", "/a/b.txt.", true),
        ("**/.git/**", "/a/.git/hooks/x", true),
        ("**", "/a/b", true),
        ("*.sh", "/w[1]/.a.sh", true),
        ("*.sh", "/w[1]/sub/a.sh", false),
        ("*.sh", "/w1/a.sh", false),
        ("src/**", "/w[1]/src/a/b", true),
        ("src/**", "/other/src/a", false),
        ("./src/../*.{rs,toml}", "/w[1]/a.toml", true),
        ("{src,docs}/**/?.md", "/w[1]/docs/a.md", true),
        (".env{,.local}", "/w[1]/.env", true),
        ("/etc/hosts", "/etc/hosts", true),
        ("/etc", "/etc/hosts", false),
        ("/*", "/etc", true),
    ] {
        let start = resolve(glob::split(pattern).0, &"/w[1]".into(), &mut Elsewhere).unwrap();
        assert_eq!(glob::matches(below(path, &start), pattern), Ok(expected), "{pattern} {path}");
    }
}

#[test]
fn globs_that_cannot_match_are_refused() {
    for pattern in ["", "a[", "{a", "*/../a", "*/", "*//a", "a\\*", "{/etc,/var}/**", "{a,**/b}", &"*".repeat(2000)] {
        assert!(glob::matches(None, pattern).is_err(), "{pattern}");
    }
}
