//! Probes that are bound to files.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::rig::{assert_fails, bound, probe};

const BINDINGS: &str = "[file_facts]\nfolder = 'out'\nfile = '{path}'\nmax_bytes = 10
[file_text]\nfolder = 'out'\nfile = '{path}'\nmax_bytes = 10
[score]\nfile = 'out/score.json'\nanswer = 'json'";

#[test]
fn a_file_gives_its_presence_size_and_text() {
    let scratch = bound(BINDINGS);
    let inside = scratch.write("out/a/note.txt", "ready");
    scratch.write("out/large", "x".repeat(11));
    for name in ["a/note.txt", "./a//note.txt", inside.to_str().unwrap()] {
        assert_eq!(probe(&scratch, "file_text", name), Ok(json!({"exists": true, "text": "ready"})));
    }
    assert_eq!(probe(&scratch, "file_facts", "b/none"), Ok(json!({"exists": false, "size": 0})));
    assert_eq!(probe(&scratch, "file_facts", "large"), Ok(json!({"exists": true, "size": 11})));
    assert_fails(probe(&scratch, "file_text", "large"), "`max_bytes`");

    scratch.write("out/marked", "\u{feff}ready");
    assert_eq!(probe(&scratch, "file_text", "marked").unwrap()["text"], "ready");
    scratch.write("out/wide", b"\xff\xfeb\0a\0d\0");
    assert_fails(probe(&scratch, "file_text", "wide"), "UTF-8");

    assert_fails(probe(&scratch, "score", ""), "there is no file");
    scratch.write("out/score.json", "\u{feff}{\"score\": 1}\r\n");
    assert_eq!(probe(&scratch, "score", ""), Ok(json!({"score": 1})));
}

#[test]
fn no_name_leads_out_of_the_folder() {
    let scratch = bound(BINDINGS);
    let outside = scratch.write("outer/note.txt", "ready");
    scratch.write("out/a", "");
    symlink(&outside, scratch.path("out/link")).unwrap();
    symlink("../outer", scratch.path("out/door")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(scratch.path("out/pipe")).status().unwrap().success());
    for (name, cause) in [
        ("../outer/note.txt", "not below"),
        ("../outer/none", "not below"),
        (outside.to_str().unwrap(), "not below"),
        ("link", "symbolic link"),
        ("door/note.txt", "symbolic link"),
        ("pipe", "not a regular file"),
        ("", "not a regular file"),
    ] {
        assert_fails(probe(&scratch, "file_text", name), cause);
    }
}
