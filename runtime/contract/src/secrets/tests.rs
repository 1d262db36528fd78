use super::{is_in, mask_json as json, mask_text as text, scrub_json, scrub_text};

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

/// Each has the secret `S3cr3tValue0fLength`, spelled `§`.
const CREDENTIALS: &[&str] = &[
    // Options.
    "curl -u ada:§ https://a.example",
    "curl -H 'A: b' \"https://a.example/?a&b\" \\\n  -sSu 'ada:§'",
    "curl -uada:§ --proxy-user bob:§ a.example; curl --user=ada:§",
    "curl -u §: https://a.example",
    "http -a ada:§ a.example",
    "skopeo copy --src-creds ada:§ a b",
    "mysqldump -u root -p§ shop",
    "sshpass -p § ssh db mysql -p'§'",
    "docker login -u ada -p § registry.example",
    "redis-cli -h db -a § ping",
    "sqlcmd -S db -P § -Q x",
    "ldapsearch -D cn=ada -w §",
    "smbclient //files/share -U ada%§",
    "sqlplus ada/§@db",
    "htpasswd -b users ada §",
    "gh secret set DEPLOY --body §",
    "keytool -list -storepass §",
    "Connect-Db -Password '§'",
    "openssl enc -d -pass pass:§; openssl enc -d -k §",
    "curl -b 'sid=§' a.example; ssh-keygen -N §; snmpwalk -c §; lftp -u ada,§; vault login §",
    "echo § | docker login -u ada --password-stdin; echo 'ada:§' | chpasswd",
    "aws configure set aws_secret_access_key §",
    "npm config set //registry.example/:_authToken §",
    // Addresses and connection strings.
    "https://a.example/v1?key=§&q=1",
    "https://a.example/b?sv=1&amp;sig=§ https://a.example/?X-Amz-Signature=§",
    "https://a.example/callback?code=§&pwd=§",
    "git clone https://§§@git.example/a.git",
    "https://discord.com/api/webhooks/123/§ https://api.telegram.org/bot12:§/getMe",
    "ada:§@tcp(db:3306)/shop",
    "jdbc:oracle:thin:ada/§@db:1521",
    "pwd=§;uid=ada",
    "host=db user=ada pass=§",
    "Endpoint=sb://a.example/;SharedAccessKey=§",
    "connection_string: postgres://ada:§@db/shop",
    // Headers.
    "-H 'Cookie: theme=dark; sid=§; b=§'",
    "Ocp-Apim-Subscription-Key: §\r\nX-Auth-Key: §",
    // Files.
    "machine a.example login ada password §",
    "machine a.example password § login ada",
    "     1\tmachine db\n     2\t  login ada\n     3\t  password §\r\n",
    r"printf 'machine db\nlogin ada\npassword §\n'",
    "default login anonymous password §",
    "host smtp.example\npassword §\n",
    "db.example:5432:shop:ada:§",
    "requirepass §",
    "STRIPE_KEY=§\nGH_PAT=\"§\"\nAPI_KEY_2=§\nDB_PASSWORD_PROD=§\nSMTP_PW=§",
    "ENV DB_PASSWORD §",
    "JWT_SECRET_CURRENT=§ TOKEN_GITHUB=§",
    "tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0t§\n.dockerconfigjson: §",
    "<entry key=\"db.password\">§</entry>",
    "Your API key is §.\n| password | § |",
    "  client-key-data: §",
    "PresharedKey = §\n\tpsk=\"§\"",
    "password\t= §",
    "db:\n  pass: §\n",
    "<password>§</password> <add key=\"DbPassword\" value=\"§\"/>",
    r#"log {"auth": "§"} {"name":"DB_PASSWORD","value":"§"}"#,
    "**Password:** §",
    // Code.
    "const apiKey: string = '§'; password = \"\"\"§\"\"\"",
    "define('DB_PASSWORD', '§'); ['secret' => '§']",
    "config[\"password\"] = \"§\"; token := \"§\"",
    "os.getenv('DB_PASSWORD', '§'); ENV.fetch(\"API_TOKEN\", \"§\")",
    "cat > a.yml <<END\npassword: §\nEND\ntee b <<< 'token: §'; git push https://ada:§@git.example",
    "ssh db \"cd a; rm b\" && curl -H \"X-Api-Key: §\" -u $(cat user) --password §",
    r#"sent {"run":"rm a","token":"§"} {\"run\":\"rm a\",\"token\":\"§\"} 'rm a\npassword=§'"#,
    "requests.get(url, auth=('ada', '§'))",
    "CREATE ROLE ada WITH PASSWORD '§'; ALTER USER ada IDENTIFIED BY '§'",
];

#[test]
fn credentials_are_known_by_their_place() {
    for sample in CREDENTIALS {
        let plain = sample.replace('§', "S3cr3tValue0fLength");
        for hidden in [text(&plain), scrub_text(&plain).into_owned()] {
            assert!(!hidden.contains("S3cr3t") && !hidden.contains("Length"), "{hidden}");
        }
    }
    assert_eq!(text("curl -u ada:hunter2 a.example/?key=abcd&q=1"), "curl -u ada:[masked] a.example/?key=[masked]&q=1");
    assert_eq!(scrub_text("curl -u 'ada:a$b&c' -s"), "curl -u 'ada:[masked]' -s");
    assert_eq!(json(r#"["--password", "x", "--token", "-v", "y"]"#), r#"["--password","[masked]","--token","-v","y"]"#);
}

#[test]
fn what_has_been_scrubbed_has_no_secret() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let samples = rng.choose_multiple(CREDENTIALS.iter().copied(), 3);
        let plain = samples.join(rng.choice([" ", "\n", "; ", "'", "\"", ""]).unwrap());
        let plain = plain.replace('§', rng.choice(["hunter2", "S3cr3tValue0fLength", "a$b&c d", "/x/yz"]).unwrap());
        let scrubbed = scrub_text(&plain);
        assert_eq!(scrub_text(&scrubbed), scrubbed, "{plain}");
    }
}

#[test]
fn ordinary_text_stays() {
    for plain in [
        "order 4242424242424241",
        "max_tokens=4096",
        "the task-runner-configuration-file",
        "bypass: true",
        "Basic authentication and Bearer authentication. Basic configuration-files.",
        "The default login and password are on the label. A machine learning password manager",
        "Send a password reset link\npassword reset\n",
        "--- PASS: TestLogin2\nPASS: test_2.sh\npass=12 fail=0",
        "PWD=/home/ada OLDPWD=/srv",
        "PRIMARY_KEY=customer_number, sorted(rows, key=length)",
        "docker run -u 1000:1000 --user node:node -p 8080:80 app",
        "curl -s a.example | sort -u a:bcde; mysql -p shop; mkdir -pv build",
        "docker login --password-stdin; login --token --force",
        "Token::Period, -H \"Authorization: Bearer $TOKEN\"",
        "The token is automatically renewed. TOKEN_URL=https://a.example/oauth2/v1 MAX_TOKEN_COUNT=4096",
        "src/main.rs:5432:std::env::args",
        "https://a.example/?code=US&monkey=gibbon ssh://git@a.example",
        "def read(name, password: str, pwd=None):",
        "use_token: true\nsecret: null\npassword: string\n",
    ] {
        assert_eq!([&text(plain), &*scrub_text(plain)], [plain; 2]);
    }
    assert!(!is_in(r#"{"key": "PROJ-1234567890123", "COLUMN_KEY": "PRI"}"#));
}

#[test]
fn a_mask_hides_no_command_from_an_approver() {
    assert_eq!(text("TOKEN=abcd;make clean"), "TOKEN=[masked];make clean");
    assert_eq!(text("TOKEN=abcd rm a; TOKEN=abcd make"), "TOKEN=[masked] rm a; TOKEN=[masked] make");
    assert_eq!(text("TOKEN=token make"), "TOKEN=[masked] make");
    for plain in [
        "TOKEN= make",
        "PASSWORD=$(make clean)",
        "TOKEN=`make`",
        "-----BEGIN PRIVATE KEY-----\nmake clean",
        "rm -rf token: /home/ada",
        "cp redis-cli -a ~/.ssh secret: '../out'",
        "curl token: https://a.example",
        "rm -rf token: build2 --password data Bearer releases-2026",
        "make && sudo /bin/mv 2>&1 secret=a/../.. 'token:' \"notes\"",
        "sh -c 'git push -f origin token: main'",
        "TOKEN=bearer scripts/wipe-all.sh",
    ] {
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
        "[db]\npassword = a$b HIDDEN\n",
        "password: |\n  HIDDEN\n",
        "root:$6$salt$HIDDENHIDDENHIDDEN:19000",
        r#"{"STRIPE_KEY": "0123456789HIDDEN", "dbPass": "HIDDEN", "dbPass": "HIDDEN"}"#,
        r#"{"cut": "\ud83d\npassword=HIDDEN", "credentials": ["HIDDEN"]}"#,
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

#[test]
fn what_lies_too_deep_to_read_is_hidden_whole() {
    let deep = format!(r#"{{"a":{}"HIDDEN"{},"b":1}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(json(&deep), format!(r#"{{"a":{}"[masked]"{},"b":1}}"#, "[".repeat(127), "]".repeat(127)));
    let wrapped = |levels| (0..levels).fold("[1]".to_owned(), |inner, _| format!("[{}]", crate::json::quote(&inner)));
    assert!(!is_in(&wrapped(7)) && !scrub_text(&wrapped(8)).contains('1'));
}

#[test]
fn keys_that_differ_only_in_their_secrets_stay_apart() {
    let json = r#"{"u?token=abc123def456":1,"u?token=xyz789uvw012":2,"u?token=[masked]":3}"#;
    let expected = r#"{"u?token=[masked]":1,"u?token=[masked] (2)":2,"u?token=[masked] (3)":3}"#;
    assert_eq!(scrub_json(json), expected);
    assert_eq!(scrub_json(expected), expected);
}
