use super::{is_in, mask_json as json, mask_text as text, scrub_text};

#[test]
fn secrets_are_known_by_their_look() {
    let key = format!("-----BEGIN PRIVATE KEY-----\n{0}\n{0}\nAB==\n-----END PRIVATE KEY-----", "Mc4C".repeat(16));
    for (plain, masked) in [
        (format!("use sk-{} now", "a1".repeat(12)).as_str(), "use [masked] now"),
        (&format!("ghp_{}", "Z9".repeat(18)), "[masked]"),
        (&format!("AKIA{}", "Q7".repeat(8)), "[masked]"),
        ("postgres://app:hunter2@db.example/x", "postgres://app:[masked]@db.example/x"),
        ("curl -H 'Authorization: Bearer abc.def-123456' x", "curl -H 'Authorization: Bearer [masked]' x"),
        ("DB_PASSWORD=hunter2 make", "DB_PASSWORD=[masked] make"),
        (r#"{\"apiKey\": \"hunter2\"}"#, r#"{\"apiKey\": \"[masked]\"}"#),
        ("login --api-key hunter2 -v", "login --api-key [masked] -v"),
        ("https://a.example/?token=hunter2&page=2", "https://a.example/?token=[masked]&page=2"),
        ("card 4242 4242 4242 4242, ssn 078-05-1120", "card [masked], ssn [masked]"),
        (&key, "-----BEGIN PRIVATE KEY-----[masked]\n-----END PRIVATE KEY-----"),
    ] {
        assert_eq!(text(plain), masked);
    }
}

#[test]
fn one_mark_does_not_shield_a_secret_from_another() {
    let line = "Mc4C".repeat(16);
    let key = |headers: &str, gap: &str| {
        format!(
            "-----BEGIN RSA PRIVATE KEY-----{headers}{gap}{line}{gap}{line}{gap}Mc4C{gap}-----END RSA PRIVATE KEY-----"
        )
    };
    for plain in [
        format!("PRIVATE_KEY=\"{}\"", key("", "\n")),
        format!(r#"{{"private_key": "{}"}}"#, key("", r"\n")),
        key("", "\r\n    "),
        key("\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n", "\n"),
        format!("https://ghp_{line}:x-oauth-basic@git.example"),
        "postgres://app:a@Mc4C@db.example".into(),
        "authorization: bearer Mc4C".into(),
        "Authorization: ApiKey Mc4C".into(),
        format!("API_TOKEN=bearer {line}"),
        "Server=db;Pwd=Mc4C;".into(),
    ] {
        assert!(!text(&plain).contains("Mc4C"), "{}", text(&plain));
    }
    assert_eq!(text("card_number: 4242 4242 4242 4242"), "card_number: [masked]");
    assert_eq!(text(&format!("Authorization: Bearer sk-{line}")), "Authorization: Bearer [masked]");
}

#[test]
fn ordinary_text_stays() {
    for plain in ["order 4242424242424241", "max_tokens=4096", "the task-runner-configuration-file", "bypass: true"] {
        assert_eq!(text(plain), plain);
    }
}

#[test]
fn a_mask_hides_no_command_from_an_approver() {
    assert_eq!(text("TOKEN=abcd;make clean"), "TOKEN=[masked];make clean");
    assert_eq!(text("TOKEN=token make"), "TOKEN=[masked] make");
    for plain in ["TOKEN= make", "PASSWORD=$(make clean)", "TOKEN=`make`", "-----BEGIN PRIVATE KEY-----\nmake clean"] {
        assert_eq!(text(plain), plain);
    }
}

#[test]
fn fields_are_known_by_their_name_at_any_depth() {
    assert_eq!(
        json(r#"{"a": [{"accessToken": "x", "pin": 1234, "shipping": 9007199254740993}], "credentials": {"u": "v"}}"#),
        r#"{"a":[{"accessToken":"[masked]","pin":"[masked]","shipping":9007199254740993}],"credentials":{"u":"[masked]"}}"#
    );
}

#[test]
fn a_repeated_key_stays_and_its_secret_does_not() {
    assert_eq!(json(r#"{"token":"hunter2","token":"hunter3"}"#), r#"{"token":"[masked]","token":"[masked]"}"#);
}

#[test]
fn a_scrub_covers_the_whole_value() {
    for (plain, scrubbed) in [
        (r#"password = "open (sesame) \" now" # set"#, r#"password = "[masked]" # set"#),
        ("{'pin': '1;2', 'user': 'ada'}", "{'pin': '[masked]', 'user': 'ada'}"),
        ("HOST=db\r\nexport DB_PASSWORD=a$b&c;d\r\nPORT=1", "HOST=db\r\nexport DB_PASSWORD=[masked]\r\nPORT=1"),
        (".env:3:PASSWORD=a$b&c API_TOKEN=bearer a|b|c d", ".env:3:PASSWORD=[masked] API_TOKEN=bearer [masked] d"),
        ("db:\n  password: (x) or y\n", "db:\n  password: [masked]\n"),
        ("postgres://app:a$b#c@db.example/x", "postgres://app:[masked]@db.example/x"),
        (r#"{"log": "{\"otp\": 123}", "n": 1.0}"#, r#"{"log":"{\"otp\":\"[masked]\"}","n":1.0}"#),
    ] {
        assert_eq!(scrub_text(plain), scrubbed);
        assert!(is_in(plain) && !is_in(scrubbed), "{plain}");
    }
}

#[test]
fn a_name_marks_its_secret_in_the_usual_formats() {
    for plain in [
        r#"[{"name": "DB_PASSWORD", "value": "HIDDEN"}, {"Value": "HIDDEN", "Key": "Authorization"}]"#,
        r#"{"dbPass": "HIDDEN", "SecretString": "HIDDEN", "password_hash": "HIDDEN"}"#,
        "env:\n- name: DB_PASSWORD\n  value: HIDDEN\n",
        "<server><wsse:Password>is HIDDEN</wsse:Password></server>",
        "SECRET_KEY_BASE=HIDDEN",
    ] {
        let scrubbed = scrub_text(plain);
        assert!(!scrubbed.contains("HIDDEN") && !is_in(&scrubbed), "{scrubbed}");
    }
    assert_eq!(scrub_text(r#"sent {"pin":1234}"#), r#"sent {"pin":[masked]}"#);
    assert!(!is_in(r#"{"name": "PORT", "value": "80", "bypass": "a"}"#) && !is_in("login <token> <user>"));
}

#[test]
fn text_without_a_secret_keeps_its_layout() {
    for plain in
        ["{ \"nextPageToken\": \"abcdef\",\n  \"n\": \"\\u0061\" }", "TOKEN=$FROM_CI", "Reset your password today."]
    {
        assert!(!is_in(plain) && scrub_text(plain) == plain, "{plain}");
    }
}
