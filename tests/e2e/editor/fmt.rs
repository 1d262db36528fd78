//! `aura fmt`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::Scratch;

const UNTIDY: &str = "policy p node a( x:int )// why\n";
const TIDY: &str = "policy p\n\nnode a(x: int) // why\n";

#[test]
fn check_lists_what_would_change_and_writes_nothing() {
    let scratch = Scratch::with(&[("a.aura", UNTIDY), ("b.aura", TIDY)]);
    assert_eq!(scratch.run(&["fmt", "--check", "a.aura", "b.aura"]).exits(1).stdout, "a.aura is not formatted\n");
    assert_eq!(scratch.read("a.aura"), UNTIDY.as_bytes());
    assert_eq!(scratch.run(&["fmt", "a.aura", "b.aura"]).exits(0).transcript(), "");
    assert_eq!(scratch.read("a.aura"), TIDY.as_bytes());
    scratch.run(&["fmt", "--check", "a.aura", "b.aura"]).exits(0);
}

#[test]
fn a_folder_stands_for_its_policies_and_their_parts() {
    let files =
        [("a.aura", UNTIDY), ("in/part.aura", "const  A=1"), ("node_modules/b.aura", UNTIDY), ("c.txt", UNTIDY)];
    let run = Scratch::with(&files).run(&["fmt", "--check", "."]).exits(1);
    assert_eq!(run.stdout, "a.aura is not formatted\nin/part.aura is not formatted\n");
    Scratch::new().run(&["fmt", "--check", "."]).exits(2);
}

#[test]
fn a_dash_is_standard_input() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run_with_input(&["fmt", "-"], UNTIDY).exits(0).stdout, TIDY);
    assert_eq!(scratch.run_with_input(&["fmt", "--check", "-"], TIDY).exits(0).stdout, "");
    assert_eq!(scratch.run_with_input(&["fmt", "-"], "node a(").exits(1).stdout, "");
}

#[test]
fn a_file_that_cannot_be_formatted_is_left_alone_and_stops_no_other() {
    let broken = "\u{feff}policy p\r\nnode a() { requre r: true }";
    let scratch = Scratch::with(&[("broken.aura", broken), ("a.aura", UNTIDY)]);
    let run = scratch.run(&["fmt", "broken.aura", "a.aura"]).exits(1);
    assert!(run.stderr.starts_with("broken.aura:2:12: error[misspelt_keyword]"), "{}", run.stderr);
    assert_eq!([scratch.read("broken.aura"), scratch.read("a.aura")], [broken.as_bytes(), TIDY.as_bytes()]);

    scratch.write("latin.aura", b"// caf\xe9");
    assert!(scratch.run(&["fmt", "latin.aura"]).exits(2).stderr.contains("not UTF-8"));
    assert!(scratch.run(&["fmt", "missing.aura"]).exits(2).stderr.contains("cannot read `missing.aura`"));
    fs::set_permissions(scratch.write("locked.aura", UNTIDY), Permissions::from_mode(0o444)).unwrap();
    assert!(scratch.run(&["fmt", "locked.aura"]).exits(2).stderr.contains("read-only"));
}

#[test]
fn a_file_keeps_its_links_permissions_mark_and_line_ends() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let scratch = Scratch::new();
    let path = scratch.write("a.aura", windows(UNTIDY));
    fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    symlink(&path, scratch.path("link.aura")).unwrap();
    scratch.run(&["fmt", "link.aura"]).exits(0);
    assert_eq!(scratch.read("a.aura"), windows(TIDY).as_bytes());
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}
