//! What imported schemas accept and refuse, and the types that they give.

use aura_contract::Shape;
use aura_contract::manifest::Signature;
use aura_contract::shape::{Extra, FieldShape};

use super::{Importer, ToolsError, import};

fn signature(input: &str, output: &str) -> Result<Signature, ToolsError> {
    let list = format!(r#"{{"tools":[{{"name":"t","inputSchema":{input},"outputSchema":{output}}}]}}"#);
    import(&list).unwrap().remove(0).signature
}

/// The arguments of a tool whose one required parameter `x` has this schema, as a contract would load them.
fn parameter(schema: &str) -> Shape {
    arguments(&format!(r#"{{"properties":{{"x":{schema}}},"required":["x"]}}"#))
}

fn arguments(schema: &str) -> Shape {
    let stored = serde_json::to_string(&signature(schema, "null").unwrap().args).unwrap();
    serde_json::from_str(&stored).unwrap()
}

fn fields(shape: &Shape) -> &[FieldShape] {
    let Shape::Record(record) = shape else { panic!("{shape:?} is no record") };
    &record.fields
}

/// `accepted` and `refused` hold JSON values with a space between them.
#[track_caller]
fn assert_parameter(schema: &str, accepted: &str, refused: &str) {
    let wrap =
        |values: &str| values.split(' ').map(|value| format!(r#"{{"x":{value}}}"#)).collect::<Vec<_>>().join(" ");
    assert_shape(&parameter(schema), &wrap(accepted), &wrap(refused));
}

#[track_caller]
fn assert_shape(shape: &Shape, accepted: &str, refused: &str) {
    for json in accepted.split(' ') {
        assert_eq!(shape.decode(json).err(), None, "{json}");
    }
    for json in refused.split(' ') {
        aura_contract::json::check(json).unwrap();
        assert!(shape.decode(json).is_err(), "{json} was accepted");
    }
}

#[test]
fn every_list_format_gives_the_same_tool() {
    let schema = r#"{"type":"object","properties":{"a":{"type":"string"}}}"#;
    let mcp = format!(r#"{{"name":"t","inputSchema":{schema}}}"#);
    let expected = import(&mcp).unwrap().remove(0).signature.unwrap();
    assert_eq!(fields(&expected.args).len(), 1);
    for list in [
        format!(r#"{{"tools":[{mcp}],"nextCursor":null}}"#),
        format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"tools":[{mcp}]}}}}"#),
        format!("\n[{mcp}]\n"),
        format!(r#"[{{"type":"function","function":{{"name":"t","parameters":{schema}}}}}]"#),
        format!(r#"[{{"type":"web_search"}},{{"type":"function","name":"t","parameters":{schema}}}]"#),
        format!(r#"[{{"name":"t","input_schema":{schema}}}]"#),
    ] {
        let tools = import(&list).unwrap();
        assert_eq!((tools.len(), &*tools[0].name, &tools[0].signature), (1, "t", &Ok(expected.clone())), "{list}");
        assert!(list[tools[0].offset..].starts_with("\"t\""));
    }
}

#[test]
fn a_value_too_deep_for_a_manifest_is_refused() {
    for keyword in ["default", "const"] {
        let schema = |depth| format!(r#"{{"{keyword}":{}1{}}}"#, r#"{"k":"#.repeat(depth), "}".repeat(depth));
        parameter(&schema(30));
        let error = signature(&format!(r#"{{"properties":{{"x":{}}}}}"#, schema(42)), "null").unwrap_err();
        assert!(error.message.contains("nested too deeply"), "{error}");
    }
}

#[test]
fn a_bad_list_names_the_place_and_the_cause() {
    for (list, message, place) in [
        (r#"{"tools":[{"name":"a"},]}"#, "malformed JSON: trailing comma", "]}"),
        (r#"{"tools":[{"name":"a","name":"b"}]}"#, "the key `name` occurs twice", r#""b""#),
        (r#"[{"name":"a"},{"name":"a"} ]"#, "the tool `a` is listed twice", r#""a"} ]"#),
        (r#"[{"inputSchema":{}}]"#, "a tool must be an object with a `name`", r#"{"input"#),
        (r#"{"tools":{}}"#, "`tools` must be an array", "{}"),
        (r#"{"id":1,"error":{}}"#, "this is a server's error, not its list of tools", r#"{"id"#),
    ] {
        let error = import(list).unwrap_err();
        assert_eq!(error.message, message);
        assert!(list[error.offset..].starts_with(place), "{list} at {}", error.offset);
    }
}

#[test]
fn what_cannot_be_enforced_fails_only_its_own_tool() {
    for (schema, cause) in [
        (r#"{"$ref":"https://schemas.example/a"}"#, "/$ref`: `https://schemas.example/a` is never fetched"),
        (r##"{"$ref":"#/$defs/gone"}"##, "/$ref`: `#/$defs/gone` names nothing"),
        (r##"{"$ref":"#/properties/x"}"##, "`: the schema is defined as itself"),
        (r##"{"anyOf":[{"$ref":"#/properties/x"},{"type":"null"}]}"##, "/anyOf/0`: the schema is defined as itself"),
        (r#"{"pattern":"(a)\\1"}"#, "/pattern`: the pattern cannot be enforced"),
        (r#"{"pattern":"^(?!a)b|c"}"#, "/pattern`: the pattern cannot be enforced"),
        (r#"{"unevaluatedItems":false}"#, "`: the keyword `unevaluatedItems` cannot be enforced"),
        (r#"{"type":"text"}"#, "/type`: unknown type `text`"),
        (r#"{"maximum":"5"}"#, "/maximum`: expected a number"),
        (r#"{"multipleOf":0}"#, "/multipleOf`: expected a number from"),
        (r#"{"maxLength":-1}"#, "/maxLength`: expected a count"),
    ] {
        let list = format!(r#"[{{"name":"bad","inputSchema":{{"properties":{{"x":{schema}}}}}}},{{"name":"good"}}]"#);
        let tools = import(&list).unwrap();
        let message = tools[0].signature.clone().unwrap_err().message;
        assert!(message.starts_with(&format!("in the tool `bad`, at `/inputSchema/properties/x{cause}")), "{message}");
        assert!(tools[1].signature.is_ok());
    }
}

#[test]
fn scalars_keep_their_bounds() {
    assert_parameter(r#"{"type":"integer","minimum":1,"exclusiveMaximum":5}"#, "1 4.0", r#"0 5 1.5 "1" null 1e30"#);
    assert_parameter(r#"{"type":"number","minimum":0,"exclusiveMinimum":true}"#, "0.1 1e30", "0 -1e30");
    assert_parameter(r#"{"type":"number","maximum":1.7976931348623157e308}"#, "1e19", "1e309");
    assert_parameter(r#"{"allOf":[{"type":"number","multipleOf":0.2},{"multipleOf":0.3}]}"#, "0.6 0", "0.2 0.3 6e30");
    assert_parameter(r#"{"type":"string","maxLength":2,"format":"email"}"#, r#""é😀""#, r#""abc" 1"#);
    assert_parameter(r#"{"minimum":3}"#, r#"3 "a" [] null"#, "2");
    assert_parameter(r#"{"type":"string","enum":["a","bb",1],"minLength":2}"#, r#""bb""#, r#""a" 1"#);
    assert_parameter(r#"{"enum":[1,{"a":[2]},null]}"#, r#"1.0 {"a":[2]} null"#, r#"2 {"a":[]} "1""#);
    assert_parameter(r#"{"const":null}"#, "null", "0 false");
    assert_parameter(r#"{"type":"string","nullable":true}"#, r#""a" null"#, "1");
}

#[test]
fn patterns_are_read_as_javascript_writes_them() {
    assert_parameter(r#"{"type":"string","pattern":"[A-Z]{3}"}"#, r#""a-WEB-2""#, r#""web""#);
    assert_parameter(r#"{"type":"string","pattern":"^[\\w-.[&&]+$"}"#, r#""a-.[&""#, r#""a/""#);
    assert_parameter(r#"{"type":"string","pattern":"^[[:digit:]][^]$"}"#, r#""1\n""#, r#""a1""#);
    let address = r#"{"type":"string","pattern":"^(?!\\.)(?!.*\\.\\.)(?=.*[(@])[a-z.@]+$"}"#;
    assert_parameter(address, r#""a.b@c""#, r#"".a@c" "a..b@c" "abc" "A@c" 1"#);
}

#[test]
fn unions_get_the_most_specific_type() {
    let shape = |schema| fields(&parameter(schema))[0].shape.clone();
    let text = shape(r#"{"type":"string"}"#);
    assert_eq!(shape(r#"{"anyOf":[{"type":"string"},{"type":"null"}]}"#), Shape::Optional(text.clone().into()));
    assert_eq!(shape(r#"{"type":["null","string"]}"#), Shape::Optional(text.clone().into()));
    assert_eq!(shape(r#"{"oneOf":[{"const":"a"},{"enum":["b"]}]}"#), Shape::OneOf(["a".into(), "b".into()].into()));
    let map = r#"{"type":"object","propertyNames":{"type":"string"},"additionalProperties":{"type":"string"}}"#;
    assert_eq!(shape(map), Shape::Map(text.into()));
    assert_eq!(shape(r#"{"description":"anything"}"#), Shape::Json);
    assert_parameter(r#"{"type":["string","integer"],"minimum":1}"#, r#""a" 1"#, "0 1.5 true null");
    assert_parameter(r#"{"oneOf":[{"type":"integer"},{"type":"number","minimum":2}]}"#, "1 2.5", "2 1.5");
    let objects = r#"{"anyOf":[{"properties":{"a":{}}},{"properties":{"b":{"type":"integer","default":3}}}]}"#;
    assert_parameter(objects, r#"{"a":1} {"b":1}"#, r#"{"a":1,"b":1} {"c":1}"#);
    assert_eq!(parameter(objects).decode(r#"{"x":{"b":null}}"#).unwrap().to_json(), r#"{"x":{"b":3}}"#);
}

#[test]
fn arrays_keep_their_bounds() {
    assert_parameter(r#"{"type":"array","minItems":1,"uniqueItems":true}"#, r#"[1,"1"]"#, "[] [1,1.0] {}");
    let (text, integer) = (r#"{"type":"string"}"#, r#"{"type":"integer"}"#);
    let tuples = [
        format!(r#"{{"type":"array","prefixItems":[{text},{integer}],"items":false,"minItems":1}}"#),
        format!(r#"{{"type":"array","items":[{text},{integer}],"additionalItems":false,"minItems":1}}"#),
    ];
    for tuple in tuples {
        assert_parameter(&tuple, r#"["a"] ["a",1]"#, r#"[] [1] ["a","b"] ["a",1,2]"#);
    }
    assert_parameter(r#"{"type":"array","contains":{"const":1},"maxContains":1}"#, "[2,1]", "[2] [1,1]");
}

#[test]
fn objects_are_closed_wherever_they_have_properties() {
    assert_parameter(r#"{"properties":{"a":{}},"additionalProperties":true}"#, r#"{} {"a":1}"#, r#"{"b":null}"#);
    assert_parameter(r#"{"type":"object"}"#, r#"{"b":1}"#, "[]");
    assert_parameter(r#"{"type":"object","additionalProperties":false}"#, "{}", r#"{"b":1}"#);
    assert_parameter(r#"{"type":"object","required":["a"]}"#, r#"{"a":1,"b":2}"#, r#"{} {"a":1,"A":2}"#);
    let merged = r#"{"allOf":[{"properties":{"a":{"maximum":3}}},{"properties":{"a":{"minimum":1},"b":{}}}]}"#;
    assert_parameter(merged, r#"{"a":2,"b":1}"#, r#"{"a":0} {"a":4} {"c":1}"#);
    let patterned = r#"{"type":"object","patternProperties":{"^n":{"type":"number"}},"additionalProperties":false}"#;
    assert_parameter(patterned, r#"{"n1":1}"#, r#"{"n1":"a"} {"m":1}"#);
    let counted = r#"{"type":"object","propertyNames":{"maxLength":1},"minProperties":1}"#;
    assert_parameter(counted, r#"{"a":1}"#, r#"{} {"ab":1}"#);
}

#[test]
fn conditions_on_the_arguments_leave_them_typed() {
    let properties = r#""properties":{"a":{"type":["string","null"]},"b":{"type":"integer"}}"#;
    for (condition, accepted, refused) in [
        (r#""oneOf":[{"required":["a"]},{"required":["b"]}]"#, r#"{"a":""} {"b":1}"#, r#"{} {"a":"","b":1}"#),
        (r#""anyOf":[{"required":["b"]},{"properties":{"c":{"const":1}}}]"#, r#"{"c":1}"#, r#"{"c":2} {"d":1}"#),
        (r#""not":{"required":["a","b"]}"#, r#"{"a":""} {"a":null,"b":1}"#, r#"{"a":"","b":1}"#),
        (r#""dependentRequired":{"a":["b"]}"#, r#"{} {"a":"","b":1}"#, r#"{"a":""}"#),
        (
            r#""if":{"properties":{"b":{"const":1}}},"then":{"required":["a"]},"else":{"maxProperties":1}"#,
            r#"{"a":"","b":1} {"b":2}"#,
            r#"{"b":1} {"a":"","b":2}"#,
        ),
    ] {
        let shape = arguments(&format!("{{{properties},{condition}}}"));
        assert_shape(&shape, accepted, refused);
        assert!(matches!(&fields(&shape)[1].shape, Shape::Optional(inner) if matches!(**inner, Shape::Number(_))));
    }
    let choice = r#"{"oneOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{"type":"integer"}},"required":["b"]}]}"#;
    assert_shape(&arguments(choice), r#"{"a":1} {"b":1}"#, r#"{"b":""} {"a":1,"b":1} {"c":1}"#);
}

#[test]
fn a_default_counts_only_for_arguments_and_only_if_it_fits() {
    let schema = r##"{"$defs":{"a b":{"properties":{"n":{"type":"integer","default":1}}}},"properties":{
        "fits":{"anyOf":[{"type":"string"},{"type":"null"}],"default":"x"},
        "misfits":{"enum":["a"],"default":""},
        "nested":{"$ref":"#/$defs/a%20b","default":{}}}}"##;
    let Signature { args, result, .. } = signature(schema, schema).unwrap();
    assert_eq!(args.decode(r#"{"fits":null}"#).unwrap().to_json(), r#"{"fits":"x","nested":{"n":1}}"#);
    assert!(matches!(fields(&args)[0].shape, Shape::String(_)));
    assert_eq!(result.decode(r#"{"other":1}"#).unwrap().to_json(), "{}");
    assert!(matches!(result, Shape::Record(record) if record.extra == Extra::Drop));
}

#[test]
fn a_recursive_schema_is_enforced_at_every_depth() {
    let shape = arguments(
        r##"{"properties":{"x":{"$ref":"#/$defs/tree"}},"$defs":{"tree":{"anyOf":[
            {"properties":{"a":{"$ref":"#/$defs/tree"},"k":{"const":1}},"required":["k"]},
            {"properties":{"a":{"$ref":"#/$defs/tree"},"k":{"const":2}},"required":["k"]}]}}}"##,
    );
    let nested = |leaf| format!(r#"{{"x":{}{{"k":{leaf}}}{}}}"#, r#"{"a":"#.repeat(126), r#","k":2}"#.repeat(126));
    assert_shape(&shape, &nested(1), &nested(3));
    let list = arguments(r##"{"properties":{"n":{"type":"integer"},"next":{"$ref":"#"}}}"##);
    assert_shape(&list, r#"{"next":{"next":{"next":{"n":1}}}}"#, r#"{"next":{"next":{"next":{"m":1}}}}"#);
}

#[test]
fn references_that_double_stay_small() {
    let level = |n: usize| {
        let next = format!(r##"{{"$ref":"#/$defs/{}"}}"##, n + 1);
        format!(r#""{n}":{{"properties":{{"a":{next},"b":{next}}}}},"#)
    };
    let levels: String = (0..60).map(level).collect();
    let shape = arguments(&format!(r##"{{"$ref":"#/$defs/0","$defs":{{{levels}"60":{{"type":"integer"}}}}}}"##));
    assert!(serde_json::to_string(&shape).unwrap().len() < 1 << 20);
    let nested = |leaf| format!("{}{leaf}{}", r#"{"b":"#.repeat(60), "}".repeat(60));
    assert_shape(&shape, &nested("1"), &nested("true"));
}

#[test]
fn unions_that_multiply_are_refused() {
    let unions = vec![r#"{"anyOf":[{"minimum":1},{"maximum":0}]}"#; 40].join(",");
    let error = signature(&format!(r#"{{"properties":{{"x":{{"allOf":[{unions}]}}}}}}"#), "null").unwrap_err();
    assert!(error.message.contains("too many combinations"), "{error}");
}

#[test]
fn a_plain_schema_is_imported_after_others_have_used_up_the_shared_work() {
    let branches = r#"{"anyOf":[{"minimum":1},{"maximum":3}]},"#.repeat(6);
    let list = format!(
        r#"[{{"name":"a","inputSchema":{{"properties":{{"x":{{"allOf":[{branches}{{}}]}}}}}}}},
            {{"name":"b","inputSchema":{{"properties":{{"x":{{"type":"string"}}}}}}}}]"#
    );
    let imported = |mut importer: Importer| {
        importer.list(&list).unwrap().into_iter().map(|tool| tool.signature.is_ok()).collect::<Vec<_>>()
    };
    assert_eq!(imported(Importer::default()), [true, true]);
    assert_eq!(imported(Importer { work: 0, ..Importer::default() }), [false, true]);
}

#[test]
fn a_large_value_counts_each_time_that_it_is_used() {
    let (large, branches) = (format!("[{}0]", "0,".repeat(5_000)), "{},".repeat(1_000));
    for keyword in [format!(r#""const":{large}"#), format!(r#""properties":{{"y":{{"default":{large}}}}}"#)] {
        let schema = format!(r#"{{"properties":{{"x":{{{keyword},"anyOf":[{branches}{{}}]}}}}}}"#);
        assert!(signature(&schema, "null").unwrap_err().message.contains("too many combinations"), "{keyword:.20}");
    }
}

#[test]
fn models_that_refer_to_each_other_get_the_same_types_after_many_like_them_or_none() {
    let relations: Vec<_> = (0..8).map(|n| format!(r##""m{n}":{{"$ref":"#/$defs/{n}"}}"##)).collect();
    let models: Vec<_> = (0..8).map(|n| format!(r#""{n}":{{"properties":{{{}}}}}"#, relations.join(","))).collect();
    let schema = format!(r#"{{"properties":{{{}}},"$defs":{{{}}}}}"#, relations[0], models.join(","));
    let tools: Vec<_> = (0..6).map(|n| format!(r#"{{"name":"t{n}","inputSchema":{schema}}}"#)).collect();
    let imported = |work| {
        let tools = Importer { work, ..Importer::default() }.list(&format!("[{}]", tools.join(","))).unwrap();
        tools.into_iter().filter_map(|tool| tool.signature.ok()).collect::<Vec<_>>()
    };
    let (all, squeezed) = (imported(150_000), imported(40_000));
    assert!(all.len() == 6 && (1..6).contains(&squeezed.len()), "{} and {}", all.len(), squeezed.len());
    assert!(all.iter().chain(&squeezed).all(|signature| *signature == all[0]));
}
