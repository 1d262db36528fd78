use super::{find, in_domain, parse};
use crate::Value;

fn field(text: &str, name: &str) -> Option<String> {
    parse(text).ok()?.field(name).map(Value::to_json)
}

#[test]
fn reads_the_parts() {
    for (text, name, expected) in [
        ("HTTPS://Docs.Corp.Example./a", "host", "\"docs.corp.example\""),
        ("HTTPS://corp.example", "scheme", "\"https\""),
        ("https://corp.example", "port", "443"),
        ("WWW.corp.example:8080/a", "port", "8080"),
        ("www.corp.example/?next=https://evil.example", "scheme", "\"http\""),
        ("https://corp.example/a/%2e%2E/b c?q=1#top", "path", "\"/b%20c\""),
        ("https://corp.example/?q=1#top", "query", "\"q=1\""),
        ("https://evil.example#@corp.example", "host", "\"evil.example\""),
        ("https://evil.example?.corp.example", "host", "\"evil.example\""),
        ("https://c\u{43e}rp.example", "host", "\"xn--crp-sed.example\""),
        ("git://Corp.Example/a", "host", "\"corp.example\""),
        ("http://[2001:DB8::1]:81/", "host", "\"[2001:db8::1]\""),
    ] {
        assert_eq!(field(text, name).as_deref(), Some(expected), "{text}");
    }
    assert_eq!(field("git://corp.example/a", "port"), None);
}

#[test]
fn refuses_what_clients_read_differently() {
    for text in [
        "",
        "corp.example/a",
        "//corp.example/a",
        "corp.example:80",
        "file:///etc/hosts",
        "mailto:ida@corp.example",
        "javascript:fetch('http://corp.example')",
        "https:corp.example",
        "https:/corp.example",
        "https:///corp.example",
        "https://corp.example@evil.example",
        "https://@corp.example",
        "https://:@corp.example",
        "www.corp.example@evil.example",
        "https://corp.example\\@evil.example",
        "https://corp.example/a\\..\\b",
        "https://corp.\texample",
        "https://corp.example/\r\nHost: evil.example",
        " https://corp.example",
        "https://evil.example .corp.example",
        "https://evil.example;.corp.example",
        "https://evil.example\".corp.example",
        "https://evil.example%2f.corp.example",
        "https://evil.example\u{ff0f}.corp.example",
        "https://fa\u{df}.example",
        "https://fa%C3%9F.example",
        "https://.corp.example",
        "http://localhost../",
        "http://010.0.0.1/",
        "http://[fe80::1%25eth0]/",
        "http://corp.example:99999/",
    ] {
        assert!(parse(text).is_err(), "{text:?}");
    }
}

#[test]
fn knows_private_hosts_in_any_spelling() {
    let private = "localhost LOCALHOST. app.localhost %6cocalhost \u{24db}ocalhost localhost.localdomain printer.local \
        db.internal 127.0.0.1 127.0.0.1. 127.1 127.0.1 2130706433 0x7f000001 0x7f.1 0177.0.0.1 017700000001 \
        127\u{3002}0\u{3002}0\u{3002}1 0 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.0.1 169.254.7.7 100.64.0.1 \
        100.127.0.1 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1] [0:0:0:0:0:0:0:1] [::127.0.0.1] [::ffff:127.0.0.1] \
        [::ffff:a00:1] [::ffff:0:a00:1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:7f00:1::] [2001:0:c000:201::f5ff:fffe] \
        [fc00::1] [fd12::1] [fe80::1] [fec0::1] [ff02::1]";
    let public = "news.example localhost.news.example notlocalhost 127.0.0.1.news.example 192.0.2.1 3221225985 172.32.0.1 \
        172.15.0.1 100.128.0.1 [2001:db8::1] [::ffff:192.0.2.1] [64:ff9b::192.0.2.1]";
    for (hosts, expected) in [(private, "true"), (public, "false")] {
        for (host, scheme) in hosts.split(' ').flat_map(|host| [(host, "http"), (host, "gopher")]) {
            let text = format!("{scheme}://{host}:8080/");
            assert_eq!(field(&text, "is_private").as_deref(), Some(expected), "{text}");
        }
    }
}

#[test]
fn a_domain_takes_whole_labels() {
    for (host, domain, expected) in [
        ("corp.example", "corp.example", Some(true)),
        ("a.b.corp.example", "Corp.Example.", Some(true)),
        ("notcorp.example", "corp.example", Some(false)),
        ("corp.example.evil.example", "corp.example", Some(false)),
        ("192.0.2.1", "192.0.2.1", Some(true)),
        ("192.0.2.1", "2.1", Some(false)),
        ("corp.example", "", None),
        ("corp.example", "*.example", None),
        ("corp.example", "https://corp.example", None),
    ] {
        assert_eq!(in_domain(host, domain).ok(), expected, "{host} {domain}");
    }
}

const TEXTS: &[(&str, &[&str])] = &[
    ("Version 2.0/3.0 and/or e.g. src/main.py, ida@corp.example // note: x[i](a, b) www.", &[]),
    ("[docs](docs/a.md) <a href=\"#top\"> see [1]: the note", &[]),
    ("See HTTPS://A.example/x?y=1.", &["HTTPS://A.example/x?y=1"]),
    ("(www.a.example), //b.example and c.example/x!", &["www.a.example", "//b.example", "c.example/x"]),
    ("a.example:8080/x a.example?d=1 192.0.2.1/x", &["a.example:8080/x", "a.example?d=1", "192.0.2.1/x"]),
    ("(see https://a.example/w_(x))", &["https://a.example/w_(x)"]),
    (
        "**https://a.example/x** `b.example/y` \"www.c.example\"",
        &["https://a.example/x", "b.example/y", "www.c.example"],
    ),
    ("[https://a.example/x](https://b.example/y).", &["https://a.example/x", "https://b.example/y"]),
    ("![c](//a.example/c.png \"title\") [d](b.example/x)", &["//a.example/c.png", "b.example/x"]),
    ("[1]: https://a.example/x\n<https://b.example>", &["https://a.example/x", "https://b.example"]),
    ("<a href='https://a.example/x y'>z</a><img SRC=//b.example/c>", &["https://a.example/x y", "//b.example/c"]),
    ("<b>https://a.example/x</b>", &["https://a.example/x"]),
    ("https://a.example/?next=https://b.example/", &["https://a.example/?next=https://b.example/"]),
    ("http://[2001:db8::1]/x app+v2://open/x", &["http://[2001:db8::1]/x", "app+v2://open/x"]),
    ("mailto:ida@a.example?body=x https:a.example", &["mailto:ida@a.example?body=x", "https:a.example"]),
    // Data after a character at which only some clients stop.
    ("https://a.example#secret", &["https://a.example#secret"]),
    (
        "https://a.example/x|secret https://a.example/x)secret",
        &["https://a.example/x|secret", "https://a.example/x)secret"],
    ),
    ("https://a.example/x](secret)", &["https://a.example/x](secret)"]),
    ("https://a.example@b.example https://a.example\\.b", &["https://a.example@b.example", "https://a.example\\.b"]),
    ("[a](https://a.example/x\\)secret)", &["https://a.example/x\\)secret"]),
    // A second link that hides in the first, or behind other text.
    ("https://a.example/x\",\"https://b.example", &["https://a.example/x\",\"https://b.example", "https://b.example"]),
    ("https://a.example/[x](//b.example)", &["https://a.example/[x](//b.example)", "//b.example"]),
    (
        "1.https://a.example 见https://b.example so...www.c.example",
        &["1.https://a.example", "https://b.example", "www.c.example"],
    ),
    // Escapes that a renderer undoes.
    ("[a](https&#58;&#47;&#47;a&#46;example)", &["https&#58;&#47;&#47;a&#46;example"]),
    ("[a](https\\://a\\.example) [b](/\\b.example)", &["https\\://a\\.example", "/\\b.example"]),
    ("src=\"x/ [a](https&#58;a&#46;example)", &["https&#58;a&#46;example"]),
    ("<img src=\"ht\ntps:a.example\">", &["ht\ntps:a.example"]),
];

#[test]
fn finds_links_as_written() {
    for (text, expected) in TEXTS {
        assert_eq!(find(text), *expected, "{text}");
    }
}

#[test]
fn covers_every_link_that_another_linker_finds() {
    let pieces = [
        "https://",
        "www.",
        "a.example",
        "/x",
        "?q=",
        "#",
        " ",
        "(",
        ")",
        "[",
        "](",
        "\"",
        "<",
        ">",
        ".",
        "|",
        "é",
        "src=",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let spans: Vec<_> = find(&text).iter().map(|link| link.as_bytes().as_ptr_range()).collect();
        for link in linkify::LinkFinder::new().links(&text).filter(|link| link.as_str().contains("://a.example")) {
            let host = link.as_str()[link.as_str().find("://a.example").unwrap() + 3..].as_ptr();
            assert!(spans.iter().any(|span| span.contains(&host)), "{text}");
        }
    }
}

#[test]
fn long_texts_give_short_lists() {
    for piece in ["a.b", "a+", "](", "src=\"", "https://a.example/|", "//", "www.", ".", " ", "[a]: ", "é", "a_", "a:"]
    {
        let text = piece.repeat(20_000);
        assert!(find(&text).iter().map(|link| link.len()).sum::<usize>() <= 3 * text.len(), "{piece}");
    }
}
