use super::{MAX_CHAIN, MAX_DEPTH, parse};
use crate::Value;

/// The field as words; `None` if the text or the field cannot be read.
fn field(text: &str, name: &str) -> Option<String> {
    let json = parse(text).ok()?.field(name).filter(|field| field.is_readable()).map(Value::to_json)?;
    Some(json.replace(['[', ']', '"'], "").replace(',', " "))
}

#[test]
fn ordinary_queries_are_read_only() {
    for text in [
        "select 1; SELECT 2;",
        "SELECT 'it''s; DROP TABLE a', E'\\'; DROP TABLE a', $x$ $$; DROP TABLE a $x$, 'a\\d' -- DELETE",
        "/* /* nested */ DELETE FROM a; */ SELECT 1.5e-3, .5, $1",
        "SELECT count(*), pg_catalog.lower(o.name), coalesce(max(total), 0)::numeric(9, 2) FROM orders o GROUP BY 2",
        "SELECT extract(year FROM at), now() - interval '1 day', DATE '2026-01-01', data->>'a' FROM orders",
        "SELECT rank() OVER (ORDER BY id), CASE WHEN id = ANY(ARRAY[1]) THEN 1 END, substring(a FROM 1 FOR 2) FROM a",
        "SELECT g.n, e.value FROM generate_series(1, 3) g(n), jsonb_each('{}') e",
        "WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT * FROM r",
        "SELECT \"update\", \"into\" FROM \"Orders\"",
        "EXPLAIN ANALYZE SELECT 1",
        "VALUES (1)",
        "TABLE orders",
        "SHOW search_path",
    ] {
        assert_eq!(field(text, "read_only").as_deref(), Some("true"), "{text}");
    }
}

#[test]
fn hidden_writes_are_seen() {
    for text in [
        "SELECT 1; DROP TABLE a",
        "SELECT 1 --\r; DROP TABLE a",
        "SELECT 1 +-- '\n1; DROP TABLE a --'",
        "SELECT a$b$; DROP TABLE a; SELECT c$b$",
        "SELECT '\\\\'; DROP TABLE a; --'",
        "WITH d AS (DELETE FROM a RETURNING *) SELECT * FROM d",
        "WITH d AS (UPDATE a SET b = 1 RETURNING *) SELECT 1",
        "WITH s AS (SELECT 1) INSERT INTO a SELECT * FROM s",
        "EXPLAIN ANALYZE DELETE FROM a",
        "EXPLAIN (ANALYZE) UPDATE a SET b = 1",
        "SELECT * INTO b FROM a",
        "SELECT * FROM a FOR UPDATE",
        "SELECT * FROM a FOR NO KEY UPDATE",
        "SELECT * FROM a FOR KEY SHARE",
        "SELECT * FROM (SELECT * FROM a FOR SHARE) b",
        "COPY a TO '/tmp/a'",
        "COPY (SELECT 1) TO PROGRAM 'true'",
        "CALL tidy()",
        "SET ROLE admin",
        "COMMIT; SELECT 1",
        "CREATE TABLE b AS SELECT 1",
        "SELECT nextval('s')",
        "SELECT set_config('a', 'b', false)",
        "SELECT 1 FROM a ORDER BY pg_sleep(1)",
        "SELECT 1 LIMIT tidy()",
        "SELECT count(*) FILTER (WHERE tidy()) FROM a",
        "SELECT * FROM tidy()",
        "SELECT * FROM a, LATERAL tidy(a.id) t",
        "SELECT public.lower('a')",
        "SELECT \"LOWER\"('a')",
        "SELECT ('s'::regclass).nextval",
        "SELECT g.pg_sleep FROM generate_series(1, 1) g",
        "SELECT unnest.\"pg_sleep\" FROM unnest(ARRAY[1])",
    ] {
        assert_eq!(field(text, "read_only").as_deref(), Some("false"), "{text}");
    }
}

#[test]
fn other_writes_are_never_read_only() {
    for text in [
        "DO $$ BEGIN DELETE FROM a; END $$",
        "SELECT INTO b FROM a",
        "SELECT * FROM ROWS FROM (tidy())",
        "SELECT * FROM a TABLESAMPLE SYSTEM (tidy())",
        "SELECT tidy(1) 'a'",
        "SELECT 1 END; DROP TABLE a",
        "EXPLAIN ANALYZE EXECUTE plan",
        "EXPLAIN ANALYSE DELETE FROM a",
        "EXPLAIN ANALYZE CREATE TABLE b AS SELECT 1",
    ] {
        assert_ne!(field(text, "read_only").as_deref(), Some("true"), "{text}");
    }
}

#[test]
fn refuses_what_depends_on_the_reader() {
    for text in [
        "",
        "; -- nothing",
        "SELEKT 1",
        "SELECT 'a\\'; DROP TABLE a; --'",
        "SELECT E'a'\n'\\'; DROP TABLE a; --'",
        "SELECT * FROM U&\"\\0061\"",
        "SELECT 1into b",
        "SELECT `a`",
        "SELECT 1 \\gexec",
        "SELECT 1\0; DROP TABLE a",
        "SELECT 1\u{a0}FROM a",
        "SELECT 1 /* /* */",
        "SELECT $a$ text $b$",
        "SELECT \"a",
        "SELECT 1 SELECT 2",
        &format!("SELECT * FROM {}", "a".repeat(64)),
    ] {
        assert!(parse(text).is_err(), "{text:?}");
    }
}

#[test]
fn lists_tables() {
    for (text, expected) in [
        ("SELECT * FROM A JOIN Public.\"B\" ON true, a WHERE 1 IN (SELECT 1 FROM c)", Some("a public.b c")),
        ("SELECT * FROM generate_series(1, 2), unnest(ARRAY(SELECT 1 FROM a))", Some("a")),
        ("WITH b AS (SELECT * FROM a), c AS (SELECT * FROM b) SELECT * FROM c, (SELECT * FROM b) d", Some("a")),
        ("WITH a AS (SELECT * FROM a) SELECT * FROM a", Some("a")),
        ("WITH a AS (SELECT * FROM (SELECT 1) x, b), b AS (SELECT 1) SELECT * FROM a", Some("b")),
        ("WITH RECURSIVE a AS (SELECT * FROM a) SELECT * FROM a", Some("")),
        ("SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a) b, a", Some("a")),
        ("WITH a AS (SELECT 1) SELECT 1; SELECT * FROM a", Some("a")),
        ("WITH \"A\" AS (SELECT 1) SELECT * FROM A", Some("a")),
        ("WITH a AS (SELECT 1) SELECT * FROM public.a", Some("public.a")),
        ("WITH a AS (SELECT 1) DELETE FROM a USING b", Some("a b")),
        ("WITH a AS (SELECT 1) UPDATE a SET x = 1 FROM b", Some("a b")),
        ("WITH a AS (SELECT 1) INSERT INTO a SELECT * FROM b", Some("a b")),
        ("MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE", Some("a b")),
        ("SELECT 1 WHERE 1 IN (TABLE a) UNION TABLE b", Some("a b")),
        ("DROP TABLE a, b; TRUNCATE c; COPY d TO STDOUT; CREATE TABLE e (x int)", Some("a b c d e")),
        ("SELECT * INTO b FROM a", None),
        ("SELECT * FROM \"public.a\"", None),
        ("SELECT query_to_xml('SELECT * FROM b', true, true, '') FROM a", None),
        ("CREATE TABLE a (LIKE b)", None),
        ("SET search_path = other; SELECT * FROM a", None),
        ("GRANT ALL ON a TO b", None),
        ("DROP SCHEMA public CASCADE", None),
    ] {
        assert_eq!(field(text, "tables").as_deref(), expected, "{text}");
    }
    for text in ["SELECT * FROM ONLY b", "SELECT * FROM ONLY (b)", "DELETE FROM ONLY b", "INSERT INTO a TABLE b"] {
        assert!(field(text, "tables").is_none_or(|tables| tables.ends_with('b')), "{text}");
    }
}

#[test]
fn lists_verbs() {
    for (text, expected) in [
        ("(SELECT 1); Insert INTO a SELECT 1; DROP TABLE a; BEGIN", "select insert drop begin"),
        ("WITH s AS (SELECT 1) UPDATE a SET b = 1", "update"),
        ("WITH d AS (DELETE FROM a RETURNING *) INSERT INTO b SELECT * FROM d", "delete insert"),
        ("WITH d AS (DELETE FROM a RETURNING *) SELECT 1", "select delete"),
        ("EXPLAIN ANALYZE DELETE FROM a", "explain delete"),
    ] {
        assert_eq!(field(text, "kinds").as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn size_and_nesting_are_bounded() {
    let nested = |open: &str, close: &str, depth| format!("SELECT {}1{}", open.repeat(depth), close.repeat(depth));
    assert!(parse(&nested("(", ")", MAX_DEPTH)).is_ok());
    assert!(parse(&nested("(", ")", MAX_DEPTH + 1)).is_err());
    assert!(parse(&nested("", " !", MAX_CHAIN - 2)).is_ok());
    assert!(parse(&format!("INSERT INTO a VALUES {}(1)", "(NULL, 'a'), ".repeat(3000))).is_ok());
    for (open, close) in [("", "+1"), ("", "::a"), ("", "[1]"), ("", " UNION SELECT 1, 1"), ("- ", ""), ("not ", "")] {
        assert!(parse(&nested(open, close, 10_000)).is_err(), "{open}{close}");
    }
    // These fit a thread's usual stack.
    assert!(parse(&format!("SELECT * FROM a{}", " JOIN a".repeat(MAX_CHAIN / 2 - 10))).is_ok());
    for name in ["+ f(a.end, a.case)", "+ a.case"] {
        assert!(parse(&nested("", &format!("{name}{}", "+ 1".repeat(900)), MAX_DEPTH - 1)).is_err(), "{name}");
    }
    assert!(parse("SELECT max(a.end), min(a.case), CASE WHEN a.end THEN 1 END FROM a").is_ok());
    // A parser that tries two readings at each level would never finish these.
    for open in ["cast(", "array[", "position(", "case ", "not ", "interval ", "trim(", "f(a ", "* FROM (", "(SELECT "]
    {
        assert!(parse(&format!("SELECT {} ,,", open.repeat(MAX_DEPTH))).is_err(), "{open}");
    }
}
