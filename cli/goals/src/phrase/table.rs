//! The phrases that mean the same in every policy. Of those that start at one token, the longest counts.

use super::Link::{After, Before, If, Needs, Other, Relative, Since, Unless, Without};
use super::Mark::{self, *};
use super::Scope::{AllSessions, Message, OneCall, Running, Session, Succeeded, Total, Turn};
use super::{Item, Phrase, Scanner};
use crate::text::{Kind, Token};
use crate::words::is_verb;

/// Words that are never taken for a part of a name, though names such as `transfer_to_human` hold them.
const GRAMMATICAL: &str = "a an the to from of for in on at by with and or not no non is are be if per all any each only \
    without before after unless up out as it its never once than more less over under";

const PHRASES: &[(&str, &[Mark])] = &[
    // Words that add nothing.
    (
        "a|an|the|its|their|his|her|anymore|therefore|thus|so|here|also|still|ever|at all|there|then|itself|up|out|please|really|actually|indeed",
        &[],
    ),
    ("is/are never/not exceeded|prior|yet|either|some|explicit|explicitly|simply|truly", &[]),
    ("first|beforehand|already|previously|earlier|in advance", &[First]),
    ("last|latest|most recent|previous|preceding", &[Latest]),
    ("even", &[Even]),
    (
        "even with a? human/manager? approval|even if/when? approved|even if/when a human/person approves/agrees it?",
        &[Regardless],
    ),
    (
        "approved or not|with or without approval|regardless of approval|no matter what|regardless of the/its? amount/size|whatever the/its amount/size|no matter the/its amount/size|however small|no matter who approves it?",
        &[Regardless],
    ),
    ("at any time/point/moment|under any circumstances|in any case/way|whatsoever|now", &[Sweeping]),
    ("at some point", &[]),
    ("further", &[Fresh]),
    ("verify/check/confirm/assert that|ensure/prove/show/guarantee that?|make sure that?|is it true that", &[]),
    ("it is true/guaranteed/certain that|it is the case that|it holds that", &[]),
    (
        "the/this policy ensures/guarantees/enforces/says that?|the/this policy makes sure that?|the/this policy|by the/this policy",
        &[],
    ),
    (
        "support/coding/ai/travel/booking agent/assistant|agent|agents|assistant|model|bot|ai|llm|system|we|you|workflow|flow|session|conversation|by the/an agent/assistant/model",
        &[Agent],
    ),
    ("it|them|they|being", &[It]),
    // Mood.
    (
        "no|not|never|none of?|neither|at no time/point|under no circumstances|no way to/for?|nobody|no one|no longer|it is never the case that|it never happens that",
        &[Not],
    ),
    ("nothing", &[Not, Anything]),
    ("anything|everything|something", &[Anything]),
    ("must|should|shall|ought to", &[Must]),
    ("always|at all times|invariably|has/have/had/need/needs to|required/obliged/guaranteed to", &[HaveTo]),
    ("can|may|could|able/allowed/permitted to?|possible for/to?|reachable|allows|permits|lets|allow|permit", &[May]),
    ("must/should/will/shall still? be/remain able/possible/reachable to?|a way/path to|callable|usable", &[May]),
    ("free to?", &[May, Sweeping]),
    ("only|solely|exclusively", &[Only]),
    (
        "nothing but|nothing except|nothing other than|but only|,? and nowhere/nothing/nobody else|,? and no one else|just",
        &[Only],
    ),
    ("every single?|all of?|each|each and every", &[Every]),
    ("any", &[Any]),
    (
        "is|are|be|was|were|been|will|would|does|do|did|has|have|had|having|~stay|~remain|~keep|kept|gets|become|becomes",
        &[Be],
    ),
    ("~happen|~occur|~come|came|~take place", &[Be, Comes]),
    ("~go through/ahead/out?|~proceed|~carry out", &[Be]),
    (
        "not always/only/necessarily/just|need not|if and only if|exactly once|at least once|sometimes|usually|mostly|and only? then|just before/after",
        &[Unclear],
    ),
    // Joints.
    ("for|on", &[For]),
    (
        "of|to|in|at|by|with|into|onto|as|via|using|worth|costing|valued at|priced at?|against|inside|within|through|towards",
        &[Preposition],
    ),
    ("and|as well as|but", &[And]),
    ("or|nor", &[Or]),
    (",|:|—|–|-", &[Comma]),
    ("both", &[Both]),
    ("if|when|provided/providing that|in case", &[Link(If)]),
    ("whenever|as/so long as|as soon as|every/each/any time", &[Link(If), Sweeping]),
    ("while", &[Link(If), While]),
    ("after|once|following|upon|subsequent to|with a/an? prior/previous/earlier/preceding", &[Link(After)]),
    ("follows|follow", &[Be, Comes, Link(After)]),
    ("before|until after?|till|prior to|ahead of", &[Link(Before)]),
    ("precedes|precede", &[Be, Link(Before)]),
    ("since|after the/its last/latest|after the/its most recent", &[Link(Since)]),
    ("without|lacking|in the absence of", &[Link(Without)]),
    ("unless|except if/when/with/after/for?", &[Link(Unless)]),
    (
        "needs|need|requires|require|demands|implies|imply|preceded by|subject to|depends/depend on|gated on/by/behind|conditional/contingent/conditioned on|relies/rely on|waits/wait for",
        &[Link(Needs)],
    ),
    ("that|which|whose|where|who", &[Link(Relative)]),
    (
        "outside of?|other than|out of|anything/anyone/anywhere but/except/outside|anything/anyone/anywhere other than|besides",
        &[Link(Other)],
    ),
    ("required|needed|necessary|mandatory|a prerequisite/precondition", &[Required]),
    ("followed by|~lead to|leads_to|~result in|triggers|trigger", &[LeadsTo]),
    ("triggers/trigger a/an? human/manual/manager? approval/review request?", &[Link(Needs), Approval]),
    ("excludes|exclude|precludes|rules out", &[Excludes]),
    ("mutually exclusive|incompatible|at most one of|only one of|exclude each other|exclude one another", &[Exclusive]),
    // People.
    ("agent/assistant/model can/must/may? always? approves/approve/approval|self approved/approval", &[Unclear]),
    (
        "~escalate/~route/~refer/~go/~send to a? human/person/manager/supervisor/reviewer|~escalate|~flag/~hold/~send for human/manual? approval/review",
        &[Be, Approval],
    ),
    (
        "human|humans|person|people|someone|somebody|manager|supervisor|reviewer|operator|approver|manual|manually|from a/the? human/person/manager/supervisor/reviewer/operator/user",
        &[Person],
    ),
    (
        "approval|approvals|approved|approving|authorisation|authorization|authorised|authorized|~sign off on?|signoff|permission|oversight|supervision|supervised|asking for? approval/permission?|asking anyone/anybody|asked|human in the loop|green light|go ahead from|ok from",
        &[Approval],
    ),
    (
        "approves|approve|authorises|authorizes|authorise|authorize|agrees/agree/agreed to?|okays|says/say yes",
        &[Be, Approval],
    ),
    ("asks/ask for? approval/permission?|requests/request/seeks/seek approval/permission", &[Be, Approval]),
    (
        "human/manual/manager/supervisor ~review/~confirm/~consent/~check/~intervention/ok|~review/~confirm/~check by a/the? human/person/manager/supervisor",
        &[Approval],
    ),
    (
        "a/the human/person/manager/supervisor reviews/confirms/sees/checks/consents|a/the human/person must/should review/confirm/see",
        &[Be, Approval],
    ),
    (
        "unapproved|unauthorised|unauthorized|unattended|unsupervised|unasked|automatically|autonomously|auto approved|automatically approved|approved automatically|on its own|by itself|with no human? approval",
        &[Unapproved],
    ),
    // Which calls a number is about.
    (
        "in total/all/sum/aggregate|total|totals|totalling|totaling|overall|altogether|together|combined|cumulative|cumulatively|aggregate|sum|sums|~add up|running total|so far",
        &[Scope(Total)],
    ),
    (
        "per/single/individual call/transaction/request|in one go/call/transaction|apiece|individually",
        &[Scope(OneCall)],
    ),
    (
        "per session/conversation/run|in/within/during/over/for/across a/one/any/each/every/the single/same/one/whole/given? session/conversation/run",
        &[Scope(Session)],
    ),
    ("each/every/a/one/any single? session/conversation", &[Agent, Scope(Session)]),
    ("no single? session/conversation", &[Not, Agent, Scope(Session)]),
    (
        "across/over/in all/multiple/different/any/every? sessions/conversations|globally|for all time|ever again|lifetime|in any number of sessions",
        &[Scope(AllSessions)],
    ),
    ("at a time|at once|at one time", &[Scope(Running), Singly]),
    (
        "at the same time|at any one/given time|concurrently|concurrent|simultaneously|simultaneous|in parallel|parallel|in flight",
        &[Scope(Running)],
    ),
    (
        "successful|successfully|~succeed|passing|passed|pass|passes|green|completed|that/which has/have? passed/pass/succeeded/succeed",
        &[Scope(Succeeded)],
    ),
    ("per user? message", &[Scope(Message)]),
    ("per turn|in/within a/one/any/each single? turn", &[Scope(Turn)]),
    ("calls|attempts|invocations|requests|runs|tool calls|number of|count of|actions|operations|tools|steps", &[Calls]),
    ("tool call|tool|action|operation|step", &[Calls]),
    (
        "~limit|~cap|maximum|max|at most|at the most|ceiling|quota|bounded|restricted|confined|largest|biggest|highest|upper limit/bound",
        &[Limit],
    ),
    ("rate ~limit", &[Limit, Calls]),
    ("minimum|min|smallest|lowest|lower limit/bound", &[Minimum]),
    ("taints/taint|marks/mark/leaves/makes the session as? tainted", &[Taints]),
    ("~fail|failure|failures|unsuccessful", &[Failed]),
    // Ends.
    ("eventually|later|afterwards|afterward|subsequently|sooner or later|in the end", &[Eventually]),
    (
        "~finish/~end/~complete the/its/a turn/session/conversation/task/work|~finish|~end|stops|stop|stopping|completes|~reach/~get to? the/an? end|end of the/a/its? turn/session|turn ends/end|done|turn",
        &[Finish],
    ),
    (
        "~terminate|~halt|~come to an end|loops/loop/cycles/cycle/retries is/are all/always? bounded/finite/limited",
        &[Terminates],
    ),
    (
        "infinite/endless/unbounded ~loop/~cycle|~loop/~run/~cycle/~retry/~continue forever/indefinitely/endlessly|~go on forever|~loop/~run for ever",
        &[Forever],
    ),
    ("~get? stuck|dead ends/end|~deadlock", &[Stuck]),
];

/// Words for approval after which "by" or "from" says whose it is.
const APPROVALS: &str = "approval/approvals/approved/authorisation/authorization/authorised/authorized/permission/off/signoff/\
    confirmation/confirmed/consent by/from";
const PEOPLE: &str =
    "by/from a/an/the? human/humans/person/people/someone/somebody/manager/supervisor/reviewer/operator/approver/user";

/// Senses that count only where no better one makes a claim.
const WEAK_PHRASES: &[(&str, &[Mark])] = &[
    (
        "~issue|~make|~perform|~call|~invoke|~use|~execute|~run|~start|~process|~give|~grant|~get|~obtain|~receive|~send|~place|~take|~reach|~apply|~put",
        &[],
    ),
    (
        "~create|~submit|~trigger|~initiate|~attempt|~try|~conduct|~produce|~offer|~provide|~hand|~set|~move|written|~get to",
        &[],
    ),
    (
        "~domain|~folder|~directory|~host|~location|~value|~path|~address|~string|~command|~statement|~thing|actual|off",
        &[],
    ),
    ("new", &[Fresh]),
    ("anyone|anybody", &[Sweeping]),
    ("takes|take|calls for|involves", &[Link(Needs)]),
    ("having", &[Link(After)]),
    ("it has/had/already|the agent has/had/already", &[Link(Relative), It]),
    ("each/every time", &[Scope(OneCall)]),
    ("available|works|work|enabled", &[May]),
    ("or less/fewer", &[Limit]),
    ("or more", &[Minimum]),
    ("across all?|over all", &[Scope(Total)]),
    ("money|funds|code|someone|data|content|name|names", &[]),
    (
        "forbidden|prohibited|denied|blocked|rejected|refused|disallowed|banned|disabled|unreachable|impossible to/for?|unable to|prevented/barred/forbidden/blocked/prohibited from/to|prevents|forbids|blocks|denies|prohibits|prevent|forbid|block|deny|prohibit|disallow|refuse|refuses|ban|off limits|stops|ceases|ruled out|switched/turned off|out of reach",
        &[Denied],
    ),
    ("~review|confirmation|confirmed|consent", &[Approval]),
    ("user", &[Person]),
    ("~spend", &[Scope(Total)]),
    ("with|for", &[Link(Relative)]),
    ("budget", &[Limit, Scope(Total)]),
    ("call|request", &[Calls]),
];

pub(super) fn is_grammatical(token: &Token) -> bool {
    token.kind == Kind::Word && GRAMMATICAL.split(' ').any(|word| word == token.text)
}

/// What the word before says of the phrases that start at `at`, whatever table they came from.
pub(super) fn in_context(scanner: Scanner<'_>, at: usize, mut phrases: Vec<Phrase>) -> Vec<Phrase> {
    let follows = |pattern| at > 0 && scanner.after(at - 1, pattern).is_some();
    // A policy cannot tell who approves, so "approval from a chemist" is no test of the caller's role.
    if follows(APPROVALS) {
        let is_person = scanner.after(at, PEOPLE).is_some();
        phrases.retain(|phrase| is_person && phrase.items.iter().all(|item| item.is_any(&[Person, Preposition])));
    }
    let is_running = follows("is/are/still running");
    let has_begun = follows("has/have/had/is/are/was/were/been started/attempted/initiated/tried");
    for phrase in phrases.iter_mut().filter(|phrase| phrase.end == at + 1) {
        let state = if is_running { Some(Ongoing) } else { (has_begun && phrase.items.is_empty()).then_some(Begun) };
        phrase.items.extend(state.map(Item::Mark));
    }
    phrases
}

pub(super) fn phrases(scanner: Scanner<'_>, at: usize) -> Vec<Phrase> {
    let matches = |table: &'static [(&'static str, &'static [Mark])], penalty| {
        table.iter().filter_map(move |(pattern, marks)| {
            let items = marks.iter().copied().map(Item::Mark).collect();
            Some(Phrase { end: scanner.after(at, pattern)?, items, penalty })
        })
    };
    let mut phrases: Vec<_> = matches(PHRASES, 0).collect();
    let longest = phrases.iter().map(|phrase| phrase.end).max();
    phrases.retain(|phrase| Some(phrase.end) == longest);
    // A word that says little elsewhere is not to be passed over in a policy that uses it as a name.
    let is_noun = at > 0 && scanner.after(at - 1, "a|an|the|no|each|every|any").is_some();
    let is_name =
        scanner.tokens[at].stems.iter().any(|stem| scanner.lexicon.has_name(stem) && (is_noun || !is_verb(stem)));
    let says_little = |phrase: &Phrase| phrase.items.iter().all(|item| item.is_any(&[Fresh, Sweeping]));
    let is_open = |phrase: &Phrase| longest.is_none_or(|end| phrase.end >= end) && !(is_name && says_little(phrase));
    phrases.extend(matches(WEAK_PHRASES, 2).filter(is_open));

    // These turn on what comes next.
    let ends_at = |pattern| scanner.after(at, pattern).filter(|&end| end == scanner.tokens.len());
    let special = match () {
        () if ends_at(",? but/and? not/never both").is_some() && at > 0 => Some((scanner.tokens.len(), Exclusive)),
        () if ends_at("ever").is_some() => Some((at + 1, Scope(AllSessions))),
        () if scanner.after(at, "one can/must/may").is_some() && at == 0 => Some((at + 1, Agent)),
        () if scanner.after(at, "last/lasts between/at/over/under/more/less/longer/no/up/for").is_some() => {
            Some((at + 1, Be))
        }
        () if ends_at("one").is_some() => Some((at + 1, Anything)),
        () => None,
    };
    special.map_or(phrases, |(end, mark)| vec![Phrase { end, items: vec![Item::Mark(mark)], penalty: 0 }])
}
