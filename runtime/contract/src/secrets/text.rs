//! Where secrets stand in free text. Each list of patterns is a pass of its own, so that no match shields another.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use regex_automata::meta::Regex;

use super::names::{ENDING, VAGUE_ENDING, VARIANT, WORD};
use super::search::{hide, hide_between, hide_within};
use crate::pattern::fixed::compile;

/// Times that a text is scrubbed while that still changes it.
const MAX_ROUNDS: usize = 4;

/// The mask, or a character that means nothing to a shell.
const PLAIN: &str = r#"(?:\[masked\]|[^\s"'`$\\;&|<>(){}\[\],])"#;

/// A quote, which may stand in a string itself.
const QUOTE: &str = r#"(?:\\?["'])"#;

/// The start of a line, with the number or indentation that a tool may have put there.
const LINE: &str = r"(?m:^)[^A-Za-z\n]*";

/// The whole of a value: in quotes, or to the end of the word.
const WHOLE: &str = r#"(?:"([^"$\r\n][^"\r\n]*)"|'([^'\r\n]+)'|([^\s"'`$\\<{(=-]\S{2,}[^\s"'`,;]))"#;

/// What stands between a name and its value, other than a bare `=`.
const ASSIGNMENT: &str =
    r"(?:: *(?:&?str|[sS]tring|Optional\[str\]) *=|(?:\*\*)?[ \t]*:(?:\*\*|=)?|[ \t]*=>|[ \t]+=)[ \t]*";

/// What may stand between an `Authorization` header's name and its secret.
const SCHEME: &str = "(?i-u:bearer|basic|token|api-?key|key|bot|negotiate|ntlm|oauth|ssws)";

/// The rest of a command.
const ARGUMENTS: &str = r#"(?:[ \t](?:[^\r\n;&|"'`()<>\\]|\\\r?(?s:.)|"[^"\n]*"|'[^'\n]*')*)"#;

/// Commands whose input is a password.
const READS_A_PASSWORD: &str = "(?:chpasswd|(?:docker|podman|oras|skopeo|helm registry) login)";

/// Programs, and what comes before a password among their arguments.
const PROGRAMS: [(&str, &str); 13] = [
    (
        "curl|https?|xh",
        r#"(?:-[a-zA-Z]*[uU] *|-a +|--(?:proxy-)?user[ =]+)\\?["']?[^\s:"']*:|--oauth2-bearer +|-b +["']?[A-Za-z_]+="#,
    ),
    ("mysql[a-z]*|mariadb(?:-[a-z]+)?|7za?|(?:un)?rar", "-p"),
    (r"(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login|mongo[a-z]*", "-p[ =]*"),
    ("(?:redis|valkey)-cli", "-a +"),
    ("sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|(?:un)?zip", "-P *"),
    ("ldap[a-z]+", "-w *"),
    ("smbclient|rpcclient", r#"(?:-U *|--user=)["']?[^\s%]*%"#),
    ("sqlplus|expdp|impdp", "[A-Za-z0-9_]+/"),
    ("htpasswd", r"-[a-zA-Z]*b[a-zA-Z]* +\S+ +\S+ +"),
    ("ssh-keygen", "-[NP] *"),
    ("snmp[a-z]+", "-[cAX] *"),
    ("lftp", r"-u *[^\s,]*,"),
    ("gh secret set", "(?:-b|--body)[ =]+"),
];

/// Secrets that show by their own form. They are sought first, or a name's match would take only the first word of a
/// private key or a card number.
static LOOK: LazyLock<Regex> = LazyLock::new(|| {
    let (line_break, base64, safe) = (r"(?:(?:[\r\n]|\\[nr])[ \t]*)", "[A-Za-z0-9+/=]", "[A-Za-z0-9_-]");
    let headers = format!(r"(?:{line_break}+(?:Proc-Type|DEK-Info|Version|Comment): [A-Za-z0-9 ,.()-]*)*");
    let begin = format!("-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----{headers}");
    let lines = format!(" *(?:{line_break}*{base64}{{16,}})+");
    let prefixes = "gh[pousr]|github_pat|hf|npm|whsec|shpat|gsk|dop_v1|sbp|lin_api";
    compile(&[
        format!("{begin}({lines}(?:{line_break}+{base64}+){{0,2}}){line_break}*-----END"),
        format!("{begin}({lines})"),
        format!(r"\b((?:{prefixes})_[A-Za-z0-9_]{{20,}}|(?:AKIA|ASIA)[A-Z0-9]{{16}}|AIza{safe}{{30,}})"),
        format!(r"\b((?:[spr]k[-_]|xai-|GOCSPX-|tskey-|dckr_pat_|AGE-SECRET-KEY-|ya29\.|hvs\.){safe}{{20,}})"),
        format!(r"\b((?:gl(?:pat|rt|dt)|xox[abeprs]|xapp|pypi)-{safe}{{10,}}|SG\.{safe}{{16,}}\.{safe}{{16,}})"),
        // A private key once more in Base64, as Kubernetes keeps it.
        format!(r"\bLS0tLS1CRUdJTi({base64}{{0,16}}(?:UFJJVkFUR|BSSVZBVE|QUklWQVRF){base64}+)"),
        // Only a few dashes, or a search would run to the end of a long word from each of its parts.
        format!(r"\b(eyJ[A-Za-z0-9_]{{8,}}(?:-[A-Za-z0-9_]*){{0,8}}\.{safe}{{8,}}\.{safe}*)"),
        r"\b([0-9]{3}-[0-9]{2}-[0-9]{4})\b".to_owned(),
        r"\b(?<card>[3-6][0-9]{3}(?:[ -]?[0-9]{4}){3}|3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5})\b".to_owned(),
    ])
});

/// Secrets in addresses and connection strings.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let (password, safe) = (r#"([^\s/"'`$;&|<>()\\#?]+)"#, "[A-Za-z0-9_-]");
    let part = r#"[^\s/"'`$;&|<>()\\#?:]"#;
    let (parameter, value) = ("[?&](?:amp;)?", r"[A-Za-z0-9_.~%+/=:!*@-]");
    compile(&[
        format!(r#"://[^\s/:@"']*:{password}@"#),
        format!("://(?<random>{safe}{{20,}}):?@"),
        // Likewise, only a few colons.
        format!(r":((?:{part}*:){{0,3}}{part}+)@(?:tcp|unix)\("),
        format!(":oracle:[a-z]+:{safe}+/{password}@"),
        format!("(?i-u:{parameter}(?:{ENDING}|{WORD}|key|appid|sig|(?:x-(?:amz|goog)-)?signature))=({value}{{4,}})"),
        format!("(?i-u:{parameter}(?:code|sid|session|ticket)|sess(?:ion)?id)=(?<random>{value}{{16,}})"),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9/_-]+)".to_owned(),
        format!(r"api\.telegram\.org/bot[0-9]+:({safe}+)"),
    ])
});

/// The commands of [`PROGRAMS`], and then a header with several cookies.
static STRETCH: LazyLock<Regex> = LazyLock::new(|| {
    let commands = PROGRAMS.iter().map(|(programs, _)| format!(r"\b(?:{programs})(?:\.exe)?{ARGUMENTS}"));
    let cookie = format!("[A-Za-z0-9_.-]+={PLAIN}*");
    compile(&commands.chain([format!("(?i-u:cookie): *{cookie}(?:; *{cookie})+")]).collect::<Vec<_>>())
});

/// Commands that work on their operands, and take no secret. A word such as `token:` there must not hide the next.
static FILE_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let start = r#"(?:(?m:^)|[;&|(`"']|\b(?:sudo|command|exec|xargs|then|do) )[ \t]*(?:[/a-z]*/)?"#;
    let programs = "rm|rmdir|unlink|shred|truncate|mv|cp|ln|cat|tee|dd|ch(?:mod|own|grp)|tar|scp|rsync|p?kill|killall\
        |git (?:rm|clean|checkout|restore|reset|branch|push)";
    // It may stand in quotes or brackets itself, and must end with them.
    let quoted = r#"[ \t]"[^"\n]*"|[ \t]'[^'\n]*'"#;
    let rest = format!(r#"(?:{quoted}|\([^()\n]*\)|[<>]&|<[^<\n]|\\[ \n]|[^\n;&|"'`<()\\])*"#);
    compile(&[format!("{start}(?:{programs})(?:{quoted}|[ \t]){rest}")])
});

/// Secrets that show by what comes before them, as far as they are plain.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let value = format!(r"(?<word>(?:\[masked\]|{PLAIN}{{4}}){PLAIN}*)");
    let credential = r"\[masked\]|[A-Za-z0-9][A-Za-z0-9._~+/=-]{11,}";
    let name = name();
    let mut patterns = vec![
        format!(r"(?:\b[Bb]earer|{name}={SCHEME}) +(?<word>{credential})"),
        r"\bBasic +(?<random>[A-Za-z0-9+/]{11,}=*)".to_owned(),
        // After `NAME= ` or `NAME=word `, a shell takes the next word for a command.
        format!(r"{name}(?:{ASSIGNMENT}{QUOTE}?(?:{SCHEME} +)?|= *{QUOTE}(?:{SCHEME} +)?|=){value}"),
        format!(r"{VAGUE_ENDING}{QUOTE}?(?:{ASSIGNMENT}|=){QUOTE}?(?<random>[A-Za-z0-9+/=_.:-]{{16,}})"),
        format!(r"\b(?i-u:pass|pwd|pw|psk)={QUOTE}?(?:[/~]|({PLAIN}{{4,}}))"),
        format!(r#"(?:env|\.get|\.fetch)\( *["'][A-Za-z0-9_.-]*{name}, *["']({PLAIN}{{4,}})["']"#),
        format!(r"(?i-u:\bpassword|\bidentified(?: with [a-z0-9_]+)? by) +'({PLAIN}{{4,}})'"),
        format!(r"{LINE}(?:(?i-u:password|passwd)|pass:|pwd:)[ \t]+(?<random>{PLAIN}{{4,}})[ \t\r]*(?m:$)"),
        format!(r"(?i-u:{ENDING})(?: is| \|) {QUOTE}?(?<random>[A-Za-z0-9_+/=]{{12}}{PLAIN}*)"),
        format!(r"\becho(?: -n)? +{QUOTE}?(?:[a-z]+:)?({PLAIN}+){QUOTE}? *\| *(?:sudo )?{READS_A_PASSWORD}"),
        format!(r"{LINE}[A-Za-z0-9*.-]+:(?:[56][45][0-9]{{2}}|\*):[A-Za-z0-9_*-]+:[A-Za-z0-9_.*-]+:({PLAIN}+)"),
        format!(r"<(?:[A-Za-z0-9:_.-]*(?i-u:{ENDING})|(?i-u:{WORD}))>({PLAIN}+)</"),
    ];
    patterns.extend(leads().map(|lead| format!("(?:{lead}){}", operand())));
    compile(&patterns)
});

/// The values that a mask would cut short: in quotes, to the end of a line of settings, or to the end of the word.
static WHOLE_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let name = name();
    let quoted = r#"(?:"((?:[^"\\\r\n]|\\.)+)"|'([^'\r\n]+)'|`(?<random>[^`\r\n]+)`)"#;
    let mut patterns = vec![
        format!("{name}(?:{ASSIGNMENT}|= *){quoted}"),
        format!(r"{LINE}[A-Za-z0-9_.-]*{name}: +[|>][+-]?\r?\n +(\S[^\r\n]*)"),
        format!(r#"{LINE}[A-Za-z0-9_.-]*{name}(?::|[ \t]+=)[ \t]+([^\s"'$][^\r\n]{{2,}}\S)"#),
        format!(r#"{name}(?:=|: +)(?:{SCHEME} +)?([^\s"'$\\]\S{{2,}}[^\s"'])"#),
        format!(r"\b(?i-u:pass|pwd|pw|psk)=(?:[\x22']?[/~]|{WHOLE})"),
        r"(?i-u:\b(?:with|encrypted|login|set) password|\bidentified(?: with [a-z0-9_]+)? by) +'([^'\r\n]+)'"
            .to_owned(),
        format!(r#"["'](?i-u:{WORD})["']:([0-9]+)"#),
        format!(r"<[A-Za-z0-9:_.-]*{name}>([^<\r\n]+)</"),
        format!(r#"name: +["']?[A-Za-z0-9_.-]*{name}\r?\n +value: +([^\r\n]+)"#),
        r#"://[^\s/:@"']*:([^\s/"']+)@"#.to_owned(),
        r"(\$(?:2[aby]|argon2id?|apr1|[156y])\$[A-Za-z0-9./$=,+]{20,})".to_owned(),
    ];
    patterns.extend(leads().map(|lead| format!("(?:{lead}){WHOLE}")));
    compile(&patterns)
});

/// The end of a secret's name, with what closes it.
fn name() -> String {
    format!(r#"(?i-u:(?:{ENDING}|_(?:{WORD})){VARIANT}|;pwd|["'](?:{WORD})\\?["']){QUOTE}?\]?"#)
}

/// The plain part of a value, unless that is an option.
fn operand() -> String {
    format!(r"{QUOTE}?(?:[-=]|(?<word>(?:\[masked\]|{PLAIN}{{4}}){PLAIN}*))")
}

/// What else comes before a secret.
fn leads() -> impl Iterator<Item = String> {
    let (gap, ending) = (r"(?:\s|\\n)+(?:[0-9]+[\t→]\s*)?", format!("(?i-u:{ENDING}|_(?:{WORD}))"));
    [
        // Options, and the settings of programs.
        format!(r"(?:--|[ \t]-)(?:[A-Za-z-]*{ending}|pass|pwd)[ \t]+"),
        r#"--(?:[a-z]+-)?(?:auth|creds)[ =]+["']?[^\s:="']+:|\bsshpass +-p *|[ \t]-(?:pass[a-z]*) +["']?pass:"#.to_owned(),
        format!(r"(?:\b(?:ENV|setenv|setx|set -[a-zA-Z]+|config(?:ure)?(?: set)?(?: --[a-z]+)*) +\S*{ending}) +"),
        r"\b(?:requirepass|masterauth|bindpw|rootpw)[ \t]+".to_owned(),
        r"\bvault login +|\bopenssl [a-z0-9-]+(?: -[a-z0-9-]+)* -k +".to_owned(),
        // A `.netrc`.
        format!(r"(?:\bmachine{gap}\S+|{LINE}default){gap}login{gap}\S+{gap}password[ \t]+"),
        format!(r"\bmachine{gap}[A-Za-z0-9-]+\.\S+{gap}password[ \t]+"),
        // Code, and a name beside its value.
        format!(r#"(?:\bdefine|[Ss]et[A-Za-z]*|\.put)\( *["'][A-Za-z0-9_.-]*{ending}["'], *"#),
        format!(r#"{ending} *= *"""#),
        format!(r#"(?:name|key)="[A-Za-z0-9_.-]*{ending}">"#),
        r#"[Aa]uth=?\( *["'][^"'\n]*["'], *"#.to_owned(),
        format!(r#"(?i-u:name|key){QUOTE}?[:=] *{QUOTE}[A-Za-z0-9_.-]*{ending}{QUOTE},? *{QUOTE}?(?i-u:value){QUOTE}?[:=] *"#),
    ]
    .into_iter()
}

/// `text` with a mask in place of the plain part of each secret.
pub fn mask(text: &str) -> Cow<'_, str> {
    let text = hide(&ADDRESS, hide(&LOOK, text.into()));
    hide_between(&FILE_COMMAND, text, |part| {
        hide(&SETTING, hide_within(&STRETCH, part.into(), |kind, stretch| hide(arguments(kind, false), stretch.into())))
    })
}

/// `text` with a mask in place of the whole of each secret.
pub fn scrub(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    // Taking a quote or a word away can bare a secret that a match had run over.
    for _ in 0..MAX_ROUNDS {
        let Cow::Owned(scrubbed) = scrub_once(&text) else { break };
        text = scrubbed.into();
    }
    text
}

fn scrub_once(text: &str) -> Cow<'_, str> {
    let text = hide(&ADDRESS, hide(&LOOK, text.into()));
    let text = hide_within(&STRETCH, text, |kind, stretch| hide(arguments(kind, true), stretch.into()));
    hide(&SETTING, hide(&WHOLE_SETTING, text))
}

/// The secrets in a stretch of that kind. Few texts have any, so each is compiled when it is first needed.
fn arguments(kind: usize, is_whole: bool) -> &'static Regex {
    static COMPILED: [[OnceLock<Regex>; 2]; PROGRAMS.len() + 1] = [const { [const { OnceLock::new() }; 2] }; _];
    COMPILED[kind][usize::from(is_whole)].get_or_init(|| {
        let Some((_, lead)) = PROGRAMS.get(kind) else { return compile(&[format!("=({PLAIN}{{4,}})")]) };
        let values = is_whole.then(|| WHOLE.to_owned()).into_iter().chain([operand()]);
        // An API's key is often given as a user without a password.
        let user = format!(r#"[ \t](?:-u|--user) *{QUOTE}?(?<random>[A-Za-z0-9_-]{{16,}}):(?:[\s"']|$)"#);
        compile(&values.map(|value| format!(r"[ \t](?:{lead}){value}")).chain([user]).collect::<Vec<_>>())
    })
}
