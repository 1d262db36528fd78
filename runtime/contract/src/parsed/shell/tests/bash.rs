//! Compares generated lines with what real bash does. They can run only stubs that log their arguments, and they name
//! no file outside a temporary folder.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::super::parse;
use super::{list, shown, texts};
use crate::Value;

const LINES: u64 = 300;

/// Each stub, and what it does once it has logged. `cat` copies its input, and `bash` is the real one.
const STUBS: &[(&str, &str)] = &[
    ("pass", "exit 0"),
    ("fail", "exit 1"),
    ("say", "echo said"),
    ("cat", r#"while IFS= read -r line; do printf '%s\n' "$line"; done"#),
    ("bash", r#"exec "$REAL_BASH" --norc "$@""#),
];

const FRAGMENTS: &[&str] = &[
    "x",
    "-y",
    "é",
    "k=v",
    "''",
    "\"\"",
    "'a b'",
    "'$(say)'",
    "'\\'",
    "'\"'",
    "\"a'b\"",
    r#""\$\x\\\"""#,
    "\\ ",
    "\\;",
    "\\'",
    "\\\\",
    "x\\\ny",
    "'\\\n'",
    "\"\\\n\"",
    "$'\\x41\\t\\''",
    "$'\\101\\q'",
    "x#",
    "\"#\"",
    "{a,b}",
    "{,c}",
    "{}",
    "{a}",
    "x{",
    "x}",
    ",",
    "{1..2}",
    "\\{a,b}",
    "'{'a,b}",
    "{a','b}",
    "*",
    "[s]ub",
    "]",
    "'*'",
    "x~",
    "$v",
    "\"$v\"",
    "${v:-z}",
    "$((1 + 2))",
    "\"$\"",
    "\\$v",
    "if",
    "done",
    "!",
    "2",
    "\"$(cat <<'E'\nit's $v)\n\nE\n)\"",
];

struct Generator(fastrand::Rng);

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.0.usize(..choices.len())]
    }

    /// Fills a template: `L` is a list, `C` a simple command, `W` a word, `Q` a quoted list and `F` a file.
    fn fill(&mut self, templates: &[&'static str], depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        let template = self.pick(templates);
        let part = |letter| match letter {
            'L' => self.list(inner),
            'C' => self.simple(inner),
            'W' => self.word(inner),
            'Q' => format!("'{}'", self.list(inner).replace('\'', r"'\''")),
            'F' => self.pick(&["f", "'g h'", "sub/f", "\\i", "j$v", "\"k\"2"]).to_owned(),
            other => other.to_string(),
        };
        template.chars().map(part).collect()
    }

    fn word(&mut self, depth: u32) -> String {
        if depth > 0 && self.0.u8(..4) == 0 {
            let substitutions = [
                "$( L )",
                "\"$( L\n)\"",
                "`say x`",
                "\"`say \\\"x\\\"`\"",
                "`say \\`pass\\``",
                "<( L )",
                "${u:-$( C )}",
                "\"${u:-$( C )}\"",
                "$( C # )\n)",
                "$\\\n( C )",
            ];
            return self.fill(&substitutions, depth);
        }
        (0..self.0.u8(1..3)).map(|_| self.pick(FRAGMENTS)).collect()
    }

    fn simple(&mut self, depth: u32) -> String {
        let prefix = self.fill(&["", "", "", "v=w ", "w=W ", "command ", "time ", ">F "], depth);
        let program = self.pick(&["pass", "fail", "say", "'pa'ss", "f\\ail", "$'s\\141y'", "pa\\\nss", "{pass,x}"]);
        let words = self.fill(&["", " W", " W W", " W \\\n W"], depth);
        let redirect =
            self.fill(&["", "", "", " >F", " 2>>F", " &>F", " >|F", " <>F", " >&f", " 2>&1", " <<< W"], depth);
        format!("{prefix}{program}{words}{redirect}")
    }

    fn list(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.simple(0);
        }
        let lists = [
            "C",
            "C",
            "L; L",
            "L\nL",
            "L && L",
            "L || L",
            "C | C",
            "C |& C",
            "C & L",
            "{ ! C; }",
            "( L )",
            "{ L; } >F",
            "if L; then L; else L; fi",
            "for i in 1 W; do L; done",
            "while fail W; do L; done",
            "case W in y) L;; *) L;; esac",
            "{ n() { C; }; n; }",
            "[[ -n x$( C ) ]] && L",
            "C # ; fail\nL",
            "cd sub && L",
            "cd sub; L",
            "cd none; L",
            "cd sub || exit; L",
            "( cd sub; L ); L",
            "L || cd sub && L",
            "bash -c Q",
            "bash <<< Q",
            "( trap Q EXIT )",
            "( exec pass W )",
            "{ pass <<D\n'$(say 1)' \\$(say 2)\nD\n}",
            "{ pass <<-'D' && say\n$(say 1)\n\tD\n}",
        ];
        self.fill(&lists, depth)
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn install_stubs(folder: &Path) {
    for (name, action) in STUBS {
        let log = format!(r#"printf '%s\0' {name} "$PWD" "$@" > "$LOG/$$""#);
        fs::write(folder.join(name), format!("#!/bin/sh\n{log}\n{action}\n")).unwrap();
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn is_listed(line: &Value, work: &Path, name: &str, folder: &str, arguments: &[&str]) -> bool {
    list(line, "commands").unwrap().iter().any(|command| {
        shown(command, "name") == name
            && texts(command, "args").is_none_or(|args| args == arguments)
            && texts(command, "dirs").is_none_or(|dirs| dirs.iter().any(|dir| work.join(dir) == Path::new(folder)))
    })
}

#[test]
fn whatever_bash_runs_or_writes_is_listed() {
    let path = std::env::var_os("PATH").unwrap();
    let bash = std::env::split_paths(&path).map(|folder| folder.join("bash")).find(|file| file.is_file()).unwrap();
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path().canonicalize().unwrap();
    install_stubs(&root);
    let (mut runs, mut writes, mut refusals) = (0, 0, 0);
    for seed in 0..LINES {
        let line = Generator(fastrand::Rng::with_seed(seed)).list(1 + (seed % 3) as u32);
        let Ok(value) = parse(&line) else {
            refusals += 1;
            continue;
        };
        let (work, log) = (root.join(format!("work{seed}")), root.join(format!("log{seed}")));
        fs::create_dir_all(work.join("sub/sub")).unwrap();
        fs::create_dir(&log).unwrap();
        // Every process inherits descriptor 9, so the output ends only when background commands have too.
        Command::new(&bash)
            .args(["--norc", "-c", &format!("exec 9>&1\n{line}")])
            .env_clear()
            .envs([("PATH", &root), ("HOME", &work), ("TMPDIR", &root), ("LOG", &log), ("REAL_BASH", &bash)])
            .current_dir(&work)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        for entry in files(&log) {
            let entry = fs::read_to_string(entry).unwrap();
            let logged: Vec<_> = entry.split_terminator('\0').collect();
            let [name, folder, arguments @ ..] = logged.as_slice() else { panic!("{logged:?}") };
            // The `cat` of a literal message is not listed.
            assert!(*name == "cat" || is_listed(&value, &work, name, folder, arguments), "{line}\nran {logged:?}");
            runs += 1;
        }
        if let Some(listed) = texts(&value, "writes") {
            let listed: BTreeSet<_> = listed.iter().map(|file| work.join(file)).collect();
            for file in files(&work) {
                assert!(listed.contains(&file), "{line}\nwrote {file:?}");
                writes += 1;
            }
        }
    }
    assert!(runs > LINES && writes > LINES / 4 && refusals < LINES / 10, "{runs}, {writes}, {refusals}");
}
