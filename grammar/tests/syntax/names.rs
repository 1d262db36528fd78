//! Which words work as names without backticks.

use crate::{codes, tree};

const RESERVED: &str =
    "and or not implies in if then else try for true false null started running succeeded failed said";

const FREE: &str = "policy import const type fn context label origin effect node each flow prove require ask ensure \
    once let is taints vouches clears waive from as across since within retryable prefix on at times before \
    excludes leads_to per sessions failure most map A E U user start end args now cwd result approved \
    int count state workflow probe calibration reads writes inferred retries attests drops masks input merged by \
    except steps fork join pure idempotent compensated decreasing remote deterministic seed temperature secrets";

/// Free too, except as the first word of a claim or in a formula.
const FREE_OUTSIDE_PROPERTIES: &str = "always reachable terminates ctl AX EX AF EF AG EG";

const DECLARATIONS: &[&str] = &[
    "policy $ label $ origin $ effect $ const $ = $ type $ = $ type $ = map[$] import \"a\"",
    "fn $ ( $ : $ ) = $ ( $ , $ . $ ) [ $ ] node $ node $ , $ -> $ @$ node $ ( $ : $ ) each $ | $ { }",
    "node $ { let $ = $ taints $ if $ vouches $ as $ clears $ ask $ : $ from $ | $ is @$ if $ waive $ \"a\" }",
    "node $ { once per $ across sessions once per $ retryable require $ : [ $ for $ in $ if $ ] once per $ }",
    "const $ = started $ since failed $ within $ const $ = { $ : $ } context { $ : $ }",
    "flow $ { $ -> $ $ , $ -> $ , $ on failure $ -> $ at most $ times $ -> $ if $ $ -> $ if started $ $ , $ -> $ }",
    "prove $ at $ : $ prove $ : always $ prove $ : reachable $ prove $ : terminates",
    "probe $ ( $ : $ ) -> $ probe $ ( ) calibration $ = \"a\" import \"a\" as $ label $",
    "state { $ : $ input $ : $ merged by $ taints $ $ : $ , $ : $ taints $ input $ : $ ? } state { input $ : $ }",
    "node $ { reads $ , $ writes $ inferred reads $ inferred writes $ retries $ drops $ . $ , $ if $ masks secrets }",
    "node $ { attests idempotent by $ attests compensated by $ attests decreasing $ attests pure masks secrets if $ }",
    "node $ { attests idempotent attests deterministic seed $ temperature $ attests deterministic reads $ }",
    "workflow except $ | $ at most $ steps { $ -> a fork $ , $ -> each $ fork $ : $ -> a join $ , $ -> $ , a if $ }",
];

const PROPERTIES: &str = "prove $ : $ before $ prove $ : ctl $ : A[ $ U $ ] and AG $ prove $ : ctl $";

#[track_caller]
fn check_free(template: &str, word: &str) {
    let expected = tree(&template.replace('$', &format!("`{word}`")));
    let bare = template.replace('$', word);
    assert_eq!(tree(&bare), expected);
    assert_eq!(tree(&bare.replace(' ', "\n")), expected);
}

#[test]
fn most_keywords_are_ordinary_names_however_the_lines_are_broken() {
    for word in FREE.split(' ').chain(FREE_OUTSIDE_PROPERTIES.split(' ')) {
        DECLARATIONS.iter().for_each(|template| check_free(template, word));
    }
    FREE.split(' ').for_each(|word| check_free(PROPERTIES, word));
}

#[test]
fn any_keyword_names_a_field_parameter_rule_or_property() {
    let template = "node a ( $ : { $ : int , $ : int } ) { require $ : args . $ ask $ : a . $ ( ) ensure $ : b } \
                    context { $ : int } fn f ( $ : int ) = 1 prove $ : terminates prove $ at a : b";
    RESERVED.split(' ').for_each(|word| check_free(template, word));
}

#[test]
fn a_reserved_word_elsewhere_asks_for_backticks() {
    for word in RESERVED.split(' ') {
        for template in [
            "node $(a: int)",
            "const $ = 1",
            "label $",
            "each a { let $ = 1 }",
            "flow { a -> b  $ -> c }",
            "flow { a -> $ }",
        ] {
            assert_eq!(codes(&template.replace('$', word)), ["reserved_word"], "{word} in {template}");
        }
    }
}
