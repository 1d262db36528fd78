//! Lines that must not be read, and the limits. These lines are only parsed.

use super::super::{MAX_BYTES, MAX_DEPTH, parse};

fn assert_refused(lines: &[&str]) {
    let accepted: Vec<_> = lines.iter().filter(|line| parse(line).is_ok()).collect();
    assert!(accepted.is_empty(), "{accepted:#?}");
}

#[test]
fn malformed_and_ambiguous_lines_are_refused() {
    assert_refused(&[
        "a 'x",
        "a \"x",
        "a `x",
        "a $(x",
        "a ${x",
        "a \\",
        "a &&",
        "| a",
        "a )",
        "(a",
        "if a; then b",
        "fi",
        "a; }",
        "a <<E\nx",
        "a >",
        "a\0b",
        "a $'\\0'",
        "a $\"x\"",
        "a $[1]",
        "!(a)",
        "a @(x)",
        "((a) )",
        "a $((b) )",
        "a 99999999999>x",
        "a {fd}>x",
        ">&-rm x",
        "a $$'\\'; b #'",
        "a \"${x:-'$(b)'}\"",
        "a ${x:-<(b)}",
        "x[ #]=1; a",
        "a <<E\nE\\\n\nb\nE",
        "a $(b <<'E'\nEx)\nc\nE\n)",
        "a <<$x\n$x",
        "a <<E $(\nb\nE\n)\nE",
        "coproc a",
        "a ((1))",
        "[[ -n =~ ]] && a && [[ x ]]",
        "[[ -n =~ ||(x)]] && a && [[ x ]]",
        "sh -c 'a &>x b'",
        "sh -c \"a $'\\\\'; b #'\"",
        "sh -c '[[ x || b ]]'",
        "sh -c '((a))'",
        "zsh -c '=rm x'",
    ]);
}

#[test]
fn computed_programs_are_refused() {
    assert_refused(&[
        "$x",
        "\"$x\" y",
        "$(a)",
        "/bin/r?",
        "r[m]",
        "{a..c}",
        "eval a",
        "builtin eval a",
        "'eval' a",
        "time ! a",
        "sudo $x",
        "timeout $t a",
        "timeout \"$t\" a",
        "sudo -u $u a",
        "sudo --new a",
        "sudo X=1 -u y a",
        "env X=$y a",
        "sudo -s '$x'",
        "env -S 'a\\_b'",
        "env -iS a",
        "xargs env",
        "xargs sh -c",
        "xargs -I a a",
        "su -c a",
        "xargs -I{} sh -c 'a {}'",
        "find . -exec {} ';'",
        "find . -exec sh -c 'a {}' ';'",
        "find $x",
        "find *",
        "find \"$x\" a ';'",
        "find . -new x -exec a ';'",
        "find . -exec a \"$x\" -exec b ';'",
        "sh -c \"a $x\"",
        "sh $x",
        "sh <(a)",
        "sh < <(a)",
        "source <(a)",
        ". /dev/stdin <<< a",
        "sh <<E\n$x\nE",
        "sh /dev/fd/3 3<<<a",
        "sh 3<<<a <&3",
        "exec <<<a; sh",
        "f() { sh; }; f <<<a",
        "{ sh; } <<<a",
        "echo a | sh",
        "b <<<a | c | sh",
        "echo a > >(sh)",
        "sh <<<'read x'",
        "trap \"$x\" EXIT",
        "alias l=nice; l a",
        "hash -p /bin/rm ls",
        "mapfile -C a",
        "jobs -x a",
        "set -k",
        "env 'BASH_FUNC_a%%=() { b; }' bash -c a",
    ]);
}

#[test]
fn text_that_bash_would_expand_again_is_refused() {
    assert_refused(&[
        "x='y[$(a)]'; b $((x))",
        "read x; b $(($x))",
        "x=$(a); [[ $x -eq 1 ]]",
        "x=$(a); b ${y[x]}",
        "x=$(a); b ${y:x}",
        "b 'y[$(a)]'; ((_))",
        "b $(( $(a) ))",
        "b $(($1))",
        "n=1; b $((x$n))",
        "b ${!x}",
        "b ${x@P}",
        "[[ 'y[$(a)]' -eq 1 ]]",
        "[[ -v 'y[$(a)]' ]]",
        "test -v 'y[$(a)]'",
        "printf -v 'y[$(a)]' x",
        "read 'y[$(a)]'",
        "unset 'y[$(a)]'",
        "let 'y[$(a)]'",
        "declare 'y[$(a)]=1'",
        "declare -a y='($(a))'",
        "declare -i y='z[$(a)]'",
        "declare -n y=PATH",
        "RANDOM='y[$(a)]'",
        "PS4='$(a)'; set -x; b",
        "BASH_ENV='$(a)' bash -c b",
        "b >&'$(a)'",
        "b >&$x",
        "b {$,}{x@P}",
        "b {Z..a}",
        "x='-v y[$(a)]'; [ $x ]",
        "x=$(a); wait $x",
        "export \"$x\"",
    ]);
    for line in [
        "a & p=$!; wait $p; [ $? -eq 0 ]",
        "x=$(a); [ -n \"$x\" ]",
        "n=0; n=$((n + 1))",
        "for i in 1 {2..4}; do a $((i)); done",
        "n=$(a | wc -l); [[ $n -gt 1 ]]",
    ] {
        assert!(parse(line).is_ok(), "{line}");
    }
}

#[test]
fn nesting_is_limited() {
    let nestings = [
        ("(\n", ")"),
        ("{ ", "; }"),
        ("a $(", ")"),
        ("a \"$(", ")\""),
        ("a <(", ")"),
        ("nice ", ""),
        ("if a fi; then ", "; fi"),
        ("f() { ", "; }"),
        ("while a; do ", "; done"),
    ];
    for (open, close) in nestings {
        let nested = |depth: usize| format!("{}a{}", open.repeat(depth), close.repeat(depth));
        assert!(parse(&nested(MAX_DEPTH - 1)).is_ok(), "{open}");
        assert_refused(&[&nested(MAX_DEPTH + 1), &nested(10_000), &open.repeat(10_000)]);
    }
    for open in ["${x:-", "$((", "(", "case x in x) ", "case x in x) a;; esac|y) ", "x=(", "a <<E\n$("] {
        assert_refused(&[&open.repeat(9000)]);
    }
}

#[test]
fn size_is_limited() {
    assert!(parse(&"a x;".repeat(5000)).is_ok());
    assert!(parse(&format!("a <<'E'\n{}E", "x\n".repeat(MAX_BYTES / 2 - 8))).is_ok());
    let multiplied = format!("{}a{}", "nice ".repeat(20), format!(" {}", "{a,b}".repeat(6)).repeat(100));
    assert_refused(&[&"a".repeat(MAX_BYTES + 1), &multiplied]);
}

#[test]
fn no_soup_of_tokens_panics() {
    let tokens: Vec<_> =
        r#"a é 1 x= ' " \ $ ` ( ) { } [ ] [[ ]] =~ < > << & | ; # , .. ~ - * if then fi case in esac for do done time"#
            .split(' ')
            .chain([" ", " ", " ", "\n", "sh -c ", "find ", "env ", "cd "])
            .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut soup = || (0..rng.usize(1..12)).map(|_| tokens[rng.usize(..tokens.len())]).collect::<String>();
    assert!((0..10_000).filter(|_| parse(&soup()).is_ok()).count() > 500);
}
