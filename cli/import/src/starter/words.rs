//! The words in the names of tools and parameters that say what a call does.

/// A list of words, with spaces between them.
#[derive(Clone, Copy)]
pub struct Vocabulary(&'static str);

/// Verbs of looking.
pub const LOOKS: Vocabulary = Vocabulary(
    "browse count describe download fetch find get grep inspect list look lookup ls peek preview read retrieve search show \
     stat view",
);

/// Those that are nouns in `empty_list`, and verbs in `task_list`.
pub const LOOKED_AT: Vocabulary = Vocabulary("count list preview stat view");

/// Words that a look often has, but a change may have too. They count where the server calls the tool read-only.
pub const MAY_LOOK: Vocabulary = Vocabulary(
    "blame branch branches check compare details diff exists explain history info log logs open query schema status summary \
     tree",
);

/// Verbs of making something new, which leaves alone what is there.
pub const ADDS: Vocabulary = Vocabulary("add append bookmark commit create insert remember star");

/// Words that are verbs of change wherever they stand.
pub const CHANGES: Vocabulary = Vocabulary(
    "abort accept ack acknowledge activate add append apply approve assign attach ban buy cancel checkout clean clear click \
     confirm create deactivate decline delete deny destroy disable dismiss drop edit enable erase eval evaluate exec execute \
     flush forget generate grant insert install invoke kill launch manage mark migrate modify move notify out overwrite pay \
     pop prune publish purge put reboot register reject remove rename renew replace reschedule reserve reset restart restore \
     revert revoke rm rollback rotate save sell send set shutdown spawn stop submit subscribe sync terminate toggle truncate \
     uninstall unlock unset unsubscribe update upload upsert wipe withdraw write",
);

/// Words that are verbs of change in `post_status`, and nouns in `get_post`.
pub const MAY_CHANGE: Vocabulary = Vocabulary(
    "archive block book call charge clone close comment commit copy deploy email exchange export fork forward import invite \
     issue lock mail merge message order patch post pull purchase push refund release reply request return run schedule share \
     sign start tag trade transfer trigger tweet",
);

/// Words after which a verb follows.
pub const JOINS: Vocabulary = Vocabulary("and n or then to");

/// What makes an addition more than a note: money, access, files, code that runs, or an audience.
pub const GRAVE: Vocabulary = Vocabulary(
    "access account address admin amount attendee bcc booking cc channel charge cluster collaborator comment cost cron \
     deployment dest destination domain email endpoint file filename firewall gist guest hook host iban instance invite invoice job link \
     member message order owner participant payee payment payout permission phone policy post price public purchase quantity \
     recipient refund release reply reservation role rule server share sms subscription task to trade transaction transfer \
     trigger tweet user visibility webhook workflow",
);

/// What a tool must not show unasked.
pub const SECRETS: Vocabulary = Vocabulary(
    "apikey cookie credential env environ environment key keychain keyring otp passphrase passwd password secret token vault",
);

/// Names of parameters that hold a program.
pub const PROGRAMS: Vocabulary = Vocabulary("argv cmd command cypher graphql javascript js script shell sql statement");

/// Names of parameters that say where a request goes.
pub const ADDRESSES: Vocabulary = Vocabulary("domain endpoint fqdn host hostname href ip link uri url webhook website");

/// The values of `format` that say the same.
pub const ADDRESS_FORMATS: Vocabulary =
    Vocabulary("hostname idn-hostname ipv4 ipv6 iri iri-reference uri uri-reference url");

/// Last words that make a parameter a fact about a program or an address, and not one itself.
pub const LABELS: Vocabulary = Vocabulary("count date format id limit month period time type year");

/// Names of parameters that choose what a tool does.
pub const SWITCHES: Vocabulary = Vocabulary("action method mode op operation verb");

/// First words after which those keep that sense.
pub const REQUESTS: Vocabulary = Vocabulary("api http request rpc sub");

/// Words that start the name of a flag which makes a change, besides the verbs of change.
pub const FLAGS: Vocabulary = Vocabulary("dry fix force");

/// A parameter with one of each, such as `output_path`, says where a tool writes.
pub const OUTPUTS: Vocabulary = Vocabulary("dest destination download export out output save write");
pub const PLACES: Vocabulary = Vocabulary("as dir directory file filename folder path to");

/// Whole names of tools that answer from their arguments alone.
pub const COMPUTES: Vocabulary = Vocabulary("calculate calculator echo sequentialthinking think");

impl Vocabulary {
    /// Its own copy of this word.
    pub fn get(self, word: &str) -> Option<&'static str> {
        self.0.split(' ').find(|known| *known == word)
    }

    /// The first of these words that it has.
    pub fn find(self, words: &[String]) -> Option<&'static str> {
        words.iter().find_map(|word| self.get(word))
    }

    /// As [`Self::find`], also in the plural.
    pub fn find_noun(self, words: &[String]) -> Option<&'static str> {
        words.iter().find_map(|word| ["", "s", "es"].iter().find_map(|ending| self.get(word.strip_suffix(ending)?)))
    }
}

/// The words of a name in snake, kebab or camel case, in lower case.
pub fn split(name: &str) -> Vec<String> {
    let (mut spaced, bytes) = (String::new(), name.as_bytes());
    for (at, byte) in bytes.iter().enumerate() {
        let ends_word = at > 0 && bytes[at - 1].is_ascii_lowercase();
        // The `D` of `URLDelete` starts a word, and the `L` of `URLs` does not.
        let starts_word = bytes.get(at + 1..at + 3).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
        spaced.extend((byte.is_ascii_uppercase() && (ends_word || starts_word)).then_some(' '));
        spaced.push(if byte.is_ascii_alphabetic() { byte.to_ascii_lowercase().into() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}
