//! Known bypasses, each with its right value. These lines are only parsed.

#[cfg(unix)]
mod bash;
mod refusals;

use super::{FieldType, Record, fields, parse};
use crate::Value;

/// A list's elements; `None` if it is unreadable.
fn list<'a>(record: &'a Value, field: &str) -> Option<&'a [Value]> {
    match record.field(field).unwrap() {
        Value::List(elements) => Some(elements),
        Value::Unreadable => None,
        other => panic!("`{field}` is {other:?}"),
    }
}

fn text(value: &Value) -> &str {
    let Value::String(text) = value else { panic!("{value:?} is no string") };
    text
}

fn texts<'a>(record: &'a Value, field: &str) -> Option<Vec<&'a str>> {
    Some(list(record, field)?.iter().map(text).collect())
}

/// A field in short: commas between elements, and `?` for what is unreadable.
fn shown(record: &Value, field: &str) -> String {
    match record.field(field).unwrap() {
        Value::Bool(value) => value.to_string(),
        Value::String(text) => text.to_string(),
        _ => texts(record, field).map_or("?".to_owned(), |texts| texts.join(",")),
    }
}

fn check(table: &[(&str, &str)], show: impl Fn(&Value) -> String) {
    let wrong = table.iter().filter_map(|(line, expected)| {
        let actual = parse(line).map_or("refused".to_owned(), |value| show(&value));
        (actual != *expected).then(|| format!("{line:?} gave {actual:?}, not {expected:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// Checks one field of every command, shown as `name(field)`.
fn check_commands(field: &str, table: &[(&str, &str)]) {
    check(table, |line| {
        let show = |command| format!("{}({})", shown(command, "name"), shown(command, field));
        list(line, "commands").unwrap().iter().map(show).collect::<Vec<_>>().join(" ")
    });
}

#[test]
fn commands_are_found_in_every_construct() {
    check_commands(
        "args",
        &[
            ("", ""),
            ("a; b & c && d || e | f |& g\nh", "a() b() c() d() e() f() g() h()"),
            ("( (a) ); { b; }; ! c", "a() b() c()"),
            ("if a; then b; elif c; then d; else e; fi", "a() b() c() d() e()"),
            ("for x in $(a) do; do b; done; for y do c; done", "a() b() c()"),
            ("for ((i = 0; i < 2; i++)); do a; done", "a()"),
            ("while a; do b; done; until c; do d; done", "a() b() c() d()"),
            ("case $(a) in done|$(b)) c;; (y) d;& *) e; esac", "a() b() c() d() e()"),
            ("f() { a; }; function g { b; }; function h() (c)", "a() b() c()"),
            ("a $(b `c`) <(d) >(e)", "c() b(?) d() e() a(?)"),
            ("x=$(a) y=(1 $(b)) c > $(d) <<< $(e)", "a() b() d() e() c()"),
            (r#"a ${x:-$(b)} "${x/y/`c`}" "${x:-"$(d)"}""#, "b() c() d() a(?)"),
            ("a ${x:- #$(b)}", "b() a(?)"),
            ("a $(( $(wc -l < f) + 1 ))", "wc(-l) a(?)"),
            ("[[ -n $(a) && ( x < $(b) ) ]] && c", "a() b() c()"),
            ("[[ x =~ ( #) ]]; a", "a()"),
            ("a [[ x || b ]]", "a([[,x) b(]])"),
            ("a <<E\n'$(b)' \\$(c) `d`\nE\ne", "b() d() a() e()"),
            ("a <<'E' <<-F\n$(b)\nE\n\t$(c)\n\tF\nd", "c() a() d()"),
            ("a <<E\nx\\\nE\nb\nE", "a()"),
            ("a <<'E'\nx\\\nE\nb", "a() b()"),
            ("a $(b # )\nc)", "b() c() a(?)"),
            ("a $(case x in x) b;; esac\n)", "b() a(?)"),
            ("a # x \\\nb", "a() b()"),
            ("a x#y; b", "a(x#y) b()"),
            ("a \"$\\\n(b)\" &\\\n& c", "b() a(?) c()"),
            (r"a \$'\'; b #'", "a($\\) b()"),
            (r"a `b \`c\``", "c() b(?) a(?)"),
            ("trap 'a x' EXIT", "trap(a x,EXIT) a(x)"),
            ("alias l='a x'", "alias(l=a x) a(?)"),
            ("time (a)", "time() a()"),
        ],
    );
}

#[test]
fn quotes_are_removed_and_expansions_are_unreadable() {
    check_commands(
        "args",
        &[
            (r#"/bin/r\m 'a'"b" c\ d "\$\x" '' $"#, r"rm(ab,c d,$\x,,$)"),
            (r"$'\x72\155' $'a\'\tb\z'", "rm(a'\tb\\z)"),
            ("r\\\nm a\\\nb 'c\\\nd'", "rm(ab,c\\\nd)"),
            ("{rm,-rf} a{b,c}{,d} {} @{u}", "rm(-rf,ab,abd,ac,acd,{},@{u})"),
            ("a {1..3}; a {x,{y,z}}; a {x},y}", "a(?) a(?) a(?)"),
            ("a *; a x?; a [xy]; a '*' \\? [", "a(?) a(?) a(?) a(*,?,[)"),
            ("a $x; a \"$1\"; a '$x'", "a(?) a(?) a($x)"),
            ("a ~ ~/x x~; a ~root; a ~+; a x=~", "a(~,~/x,x~) a(?) a(?) a(?)"),
            ("a ~; HOME=/etc", "a(?)"),
            ("a 2>x 3 >y b=c", "a(3,b=c)"),
            ("a x\r\n", "a(x\r)"),
        ],
    );
}

#[test]
fn wrappers_are_listed_with_what_they_run() {
    check(
        &[
            ("sudo -Eu root -- timeout -s KILL 5 rm x", "sudo timeout rm(x)"),
            ("sudo -urm --group rm X=1 a x", "sudo a(x)"),
            ("env -i -u rm X=\"$y\" nice -5 nohup a", "env nice nohup a()"),
            ("env -S 'X=1 rm -r' x", "env rm(-r,x)"),
            ("time X=1 command -p builtin exec -a ls rm x", "time command builtin exec rm(x)"),
            ("/usr/bin/time -f rm stdbuf -oL setsid a", "time stdbuf setsid a()"),
            ("command -v rm", "command(-v,rm)"),
            ("SUDO busybox rm", "SUDO busybox rm()"),
            ("xargs", "xargs echo(?)"),
            ("xargs -0 -n 1 -P4 rm", "xargs rm(?)"),
            ("xargs -i rm {}", "xargs rm(?)"),
            ("xargs -I % a x", "xargs a(x)"),
            ("xargs -I % -L 1 a x", "xargs a(?)"),
            ("xargs sh -c 'rm \"$@\"' _", "xargs sh rm(?)"),
            (r"find . -exec a {} + -o -okdir b + x \;", "find a b(+,x)"),
            (r"find . -name -exec -o -exec rm x \;", "find rm(x)"),
            (r#"find src/* -name "$x" -exec rm {} ';'"#, "find rm(?)"),
            ("watch -n 1 'a; b'", "watch a b()"),
            ("flock f -c 'a x'", "flock a(x)"),
            ("bash --norc -euo pipefail -lc 'a x' name", "bash a(x)"),
            ("sh -c -- 'zsh -c \"rm x\"'", "sh zsh rm(x)"),
            ("bash script -c rm", "bash(script,-c,rm)"),
            ("sudo bash <<'E'\nrm x\nE", "sudo bash rm(x)"),
            ("sh -s y <<< 'rm x'", "sh rm(x)"),
        ],
        |line| {
            let (last, others) = list(line, "commands").unwrap().split_last().unwrap();
            let names: String = others.iter().map(|command| shown(command, "name") + " ").collect();
            format!("{names}{}({})", shown(last, "name"), shown(last, "args"))
        },
    );
    check_commands("text", &[("/bin/a -m 'b c\nd' '' \"$e\" > f", "a(a -m b␣c␣d ␣ $e)")]);
    check_commands("is_wrapper", &[("nice a; env", "nice(true) a(false) env(false)")]);
    check_commands("is_piped", &[("a | (b; nice c); d", "a(false) b(true) nice(true) c(true) d(false)")]);
    check_commands("runs_input", &[("curl x | sudo sh; sh f", "curl(false) sudo(false) sh(true) sh(false)")]);
}

#[test]
fn only_a_bare_cat_of_a_quoted_document_is_a_literal_word() {
    check_commands(
        "args",
        &[
            ("a \"$(cat <<'E'\nit's (1) $x \"\n\nE\n)\"", "a(it's (1) $x \")"),
            ("a \"$(cat <<\"E\"\nx\nE)\"", "a(x)"),
            ("sh -c \"$(cat <<'E'\nrm x\nE\n)\"", "sh(-c,rm x) rm(x)"),
            ("a $(cat <<'E'\nx\nE\n)", "cat() a(?)"),
            ("a \"$(cat <<E\nx\nE\n)\"", "cat() a(?)"),
            ("a \"$(cat <<'E' f\nx\nE\n)\"", "cat(f) a(?)"),
            ("a \"$(cat 3<<'E'\nx\nE\n)\"", "cat() a(?)"),
            ("a \"$(./cat <<'E'\nx\nE\n)\"", "cat() a(?)"),
            ("a \"$(cat <<'E'\nx\nE\nb\n)\"", "cat() b() a(?)"),
            ("cat() { b; }; a \"$(cat <<'E'\nx\nE\n)\"", "b() cat() a(?)"),
            ("a \"$(cat <<'E'\nx\nE\n)\"; read PATH", "cat() a(?) read(PATH)"),
        ],
    );
}

#[test]
fn redirected_files_are_listed() {
    check(
        &[
            ("a <r >w >>x 2>y &>z &>>v >|u <>t >&s", "r,t / w,x,y,z,v,u,t,s"),
            ("a 2>&1 >&2 <&3 4>&- 5>&1- <<<x", " / "),
            ("{ a; } >w; f() { b; } <r; >x; [[ y ]] >z", "r / w,x,z"),
            ("a $(b >w); sh -c 'c <r'; time -o t d", "r / w,t"),
            ("a >$x <*", "? / ?"),
            ("a > >(b)", " / ?"),
            ("a >~/x <'~'/y", "./~/y / ~/x"),
            ("cd /etc && a >motd <../x", "/etc/../x / /etc/motd"),
            ("cd x >w; a >y", " / w,y,x/y"),
            ("cd $x && a </r >w", "/r / ?"),
            ("cd /etc && a >/proc/self/cwd/x", " / ?"),
        ],
        |line| format!("{} / {}", shown(line, "reads"), shown(line, "writes")),
    );
}

#[test]
fn every_folder_that_a_command_may_run_in_is_known() {
    check(
        &[
            ("a", "."),
            ("cd x && cd ../y/ && a", "y"),
            ("cd .. && cd .. && a", "../.."),
            ("cd && cd .. && a", "~/.."),
            ("cd x; a", ".,x"),
            ("cd x || a", "."),
            ("! cd x || a", "x"),
            ("b || cd x && a", ".,x"),
            ("cd x || exit 1; a", "x"),
            ("cd x || exit 1 2; a", ".,x"),
            ("cd x || exit >/; a", ".,x"),
            ("cd x || (exit); a", ".,x"),
            ("exit() { b; }; cd x || exit; a", "?"),
            ("(cd x); cd y & b $(cd z); a", "."),
            ("{ cd x; } && a", "x"),
            ("b | cd x && a", ".,x"),
            ("if cd x; then a; fi", "x"),
            ("if b; then cd x; fi && a", ".,x"),
            ("case b in b) cd x;& c) a;; esac", ".,x"),
            ("command cd x && sh -c 'cd y && a'", "x/y"),
            ("env cd x && /bin/cd y && a", "."),
            ("pushd x && a", "x"),
            ("env -C x a", "x"),
            ("time cd x && a", "?"),
            ("cd - && a", "?"),
            ("cd -P x && a", "?"),
            ("cd x* && a", "?"),
            ("cd $x && cd /y && a", "/y"),
            ("for i in 1 2; do a; cd ..; done", "?"),
            ("for i in 1 2; do a; (cd ..); done", "."),
            ("f() { a; }; cd x && f", "?"),
            ("trap a EXIT; cd x", "?"),
            ("CDPATH=/ cd etc && a", "?"),
            (r"find . -execdir a \;", "?"),
            ("sudo -i a", "?"),
        ],
        |line| shown(list(line, "commands").unwrap().iter().find(|it| shown(it, "name") == "a").unwrap(), "dirs"),
    );
    check_commands("paths", &[("cd x; a y /z; a *", "cd(x) a(y,x/y,/z) a(?)")]);
    check_commands("unmoved_args", &[("a '~'; a y; cd x && a y; a /z", "a(?) a(y) cd(x) a(?) a(/z)")]);
}

#[test]
fn words_describe_arguments_that_are_not_literal() {
    check(
        &[
            ("cd x && a 'b'", "b true false x/b "),
            ("cd x && a .en*", ".en* false true x/.en* "),
            ("a .*/y", ".*/y false true ? "),
            ("a \"$b/\"*", "$b/* false false ? ?"),
            ("cd x && a f=@y", "f=@y true false x/f=@y x/y"),
        ],
        |line| {
            let word = &list(list(line, "commands").unwrap().last().unwrap(), "words").unwrap()[0];
            ["text", "is_literal", "is_glob", "paths", "value_paths"].map(|field| shown(word, field)).join(" ")
        },
    );
}

#[test]
fn assigned_names_are_listed() {
    check(
        &[
            ("A=1 B+=2 a C=3; D=(x); A=2", "A,B,D"),
            ("env A=1 sudo B=2 a", "A,B"),
            ("export A=$x 'B=1'; declare -x C=1; local D=$(a); readonly E=1", "A,B,C,D,E"),
            ("for A in x; do read -r B C; printf -v D x; mapfile E; getopts x F; done", "A,B,C,D,E,F"),
            ("a ${A:=x} $((B = 1)); let C++; sh -c 'D=1'", "A,B,C,D"),
            ("export $(a)", "refused"),
        ],
        |line| shown(line, "env"),
    );
}

#[test]
fn a_simple_line_is_one_command_whose_status_is_the_lines() {
    let simple = ["a x", "a;", "X=1 a >y 2>&1\n", "a $x # y", "a \"$(cat <<'E'\nx\nE\n)\""];
    let others =
        ["", "X=1", "X=$(a)", "a &", "! a", "a | b", "a || b", "a; X=1", "(a)", "a $(b)", "sh -c a", "[[ $(a) ]]"];
    check(&simple.map(|line| (line, "true")), |line| shown(line, "is_simple"));
    check(&others.map(|line| (line, "false")), |line| shown(line, "is_simple"));
}

#[test]
fn records_have_the_fields_that_are_described() {
    fn check_record(value: &Value, record: Record) {
        let Value::Record(entries) = value else { panic!("{value:?} is no record") };
        assert_eq!(entries.len(), fields(record).len());
        for (name, field_type) in fields(record) {
            match (field_type, value.field(name).unwrap()) {
                (FieldType::Bool, Value::Bool(_)) | (FieldType::String, Value::String(_)) => {}
                (FieldType::Strings, _) => assert!(texts(value, name).is_some()),
                (FieldType::Records(inner), Value::List(elements)) => check_record(&elements[0], *inner),
                mismatch => panic!("`{name}`: {mismatch:?}"),
            }
        }
    }
    check_record(&parse("a x").unwrap(), Record::Line);
}

#[test]
fn a_variable_is_expanded_only_where_its_value_is_certain() {
    let table = [
        ("f=x; a $f \"${f}/y\" >$f.log", "a(x,x/y) >x.log"),
        ("d=/tmp\nf=$d/x\na $f", "a(/tmp/x) >"),
        ("cd s && f=x && a $f", "cd(s) a(s/x) >"),
        ("d=s; cd $d && a x", "cd(s) a(s/x) >"),
        ("for f in x y; do a $f; done; b $f", "a(x) a(y) b(?) >"),
        ("for f in *.c; do a \"$f\" $f; done", "a(*.c,?) >"),
        ("f='x y'; a \"$f\" $f", "a(x y,?) >"),
        ("f='*'; a $f", "a(?) >"),
        ("f=; a $f", "a(?) >"),
        ("f='~'; a $f", "a(./~) >"),
        ("a \"$HOME/x\" ${HOME}x x$HOME", "a(~/x,?,?) >"),
        ("HOME=$x; a $HOME", "a(?) >"),
        ("a $f; f=x", "a(?) >"),
        ("f=x a $f; b $f", "a(?) b(?) >"),
        ("a && f=x; b $f", "a() b(?) >"),
        ("a && f=x || b $f", "a() b(?) >"),
        ("a || f=x && b $f", "a() b(?) >"),
        ("f=x & a $f", "a(?) >"),
        ("f=x | a; b $f", "a() b(?) >"),
        ("(f=x); a $f", "a(?) >"),
        ("a $(f=x) $f", "a(?,?) >"),
        ("if a; then f=x; fi; b $f", "a() b(?) >"),
        ("f+=x; a $f", "a(?) >"),
        ("f=x; a $f; f=y", "a(?) >"),
        ("f=x; read f; a $f", "read(f) a(?) >"),
        ("f=x; unset f; a $f", "unset(f) a(?) >"),
        ("declare -u f; f=x; a $f", "declare(-u,f) a(?) >"),
        ("for f in x; do f=y; a $f; done", "a(?) >"),
        ("for f in x $y; do a $f; done", "a(?) >"),
        ("f=x; a ${f%x} ${f:-y} ${#f}", "a(?,?,?) >"),
        ("f=x; sh -c 'a $f'", "sh(-c,a $f) a(?) >"),
        ("f=x; . s; a $f", ".(s) a(?) >"),
        ("IFS=/; f=x/y; a $f", "a(?) >"),
        ("_=x; a $_", "a(?) >"),
        ("f=$(a); b >$f", "a() b() >?"),
    ];
    check(&table, |line| {
        let show = |command| {
            let words: Vec<_> = list(command, "words").unwrap().iter().map(|word| shown(word, "paths")).collect();
            format!("{}({}) ", shown(command, "name"), words.join(","))
        };
        let commands: String = list(line, "expanded_commands").unwrap().iter().map(show).collect();
        format!("{commands}>{}", shown(line, "expanded_writes"))
    });
    check_commands("args", &[("f=x; a $f", "a(?)")]);
}
