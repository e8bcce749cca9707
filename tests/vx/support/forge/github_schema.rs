//! Holding each request and each reply to GitHub's published schema, from npm's `@octokit/openapi`.
//!
//! A field that the schema does not list is a violation too. A reply gains the required fields that it
//! lacks, so `vx` reads what GitHub would send.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::state::{Answer, Asked};
use crate::support::tools;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let file = "tests/tools/node_modules/@octokit/openapi/generated/api.github.com.json";
    let text = fs::read(tools::in_project(file)).expect("the schema is missing: run scripts/test");
    serde_json::from_slice(&text).unwrap()
});

pub fn hold_to_schema(
    asked: &Asked,
    (status, body): Answer,
    violations: &mut Vec<String>,
) -> Answer {
    // `gh repo view` makes its own query.
    let checked = (asked.path != "graphql").then(|| check(asked, status, &body));
    let complete = checked.and_then(|it| {
        it.map_err(|why| violations.push(format!("{} {}: {why}", asked.method, asked.path))).ok()
    });
    (status, complete.unwrap_or(body))
}

fn check(asked: &Asked, status: u16, body: &Value) -> Result<Value, String> {
    let operation = operation(asked).ok_or("there is no such route")?;
    let parameters: Vec<_> =
        operation["parameters"].as_array().into_iter().flatten().map(resolved).collect();
    for (name, _) in &asked.query {
        if !parameters.iter().any(|it| it["in"] == "query" && it["name"] == *name) {
            return Err(format!("there is no parameter {name}"));
        }
    }
    if !asked.fields.is_null()
        && completed(json_of(&operation["requestBody"]), &asked.fields)? != asked.fields
    {
        return Err("its body lacks a required field".into());
    }
    // The schema has only some of the errors, and for a log only the redirect.
    if status >= 300 || body.is_string() {
        return Ok(body.clone());
    }
    let response =
        operation["responses"].get(status.to_string()).ok_or("it never has that status")?;
    completed(json_of(response), body)
}

/// Of the routes that fit, the one with the fewest variables.
fn operation(asked: &Asked) -> Option<&'static Value> {
    let parts: Vec<_> = asked.path.split('/').collect();
    let fits = |route: &str| {
        let own: Vec<_> = route[1..].split('/').collect();
        own.len() == parts.len()
            && own.iter().zip(&parts).all(|(own, part)| own == part || own.starts_with('{'))
    };
    let routes = SCHEMA["paths"].as_object()?.iter().filter(|(route, _)| fits(route));
    routes.min_by_key(|(route, _)| route.matches('{').count())?.1.get(asked.method.to_lowercase())
}

fn resolved(schema: &'static Value) -> &'static Value {
    schema["$ref"].as_str().map_or(schema, |path| resolved(SCHEMA.pointer(&path[1..]).unwrap()))
}

fn json_of(message: &'static Value) -> &'static Value {
    &resolved(message)["content"]["application/json"]["schema"]
}

fn alternatives(schema: &'static Value) -> Option<&'static Vec<Value>> {
    let list = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
    list.filter(|_| schema["properties"].is_null())
}

/// `value`, with all that it must have.
fn completed(schema: &'static Value, value: &Value) -> Result<Value, String> {
    let schema = resolved(schema);
    if value.is_null() && schema["nullable"] == true {
        return Ok(Value::Null);
    }
    if let Some(alternatives) = alternatives(schema) {
        let fitting = alternatives.iter().filter_map(|it| completed(it, value).ok());
        return fitting
            .min_by_key(|it| it.to_string().len())
            .ok_or(format!("{value} has none of its forms"));
    }
    let fits_enum = schema["enum"].as_array().is_none_or(|all| all.contains(value));
    match (schema["type"].as_str(), value) {
        (Some("array"), Value::Array(items)) => {
            items.iter().map(|it| completed(&schema["items"], it)).collect()
        }
        (Some("object") | None, Value::Object(fields)) => completed_object(schema, fields),
        (Some("string"), Value::String(_))
        | (Some("integer" | "number"), Value::Number(_))
        | (Some("boolean"), Value::Bool(_))
            if fits_enum =>
        {
            Ok(value.clone())
        }
        _ => Err(format!("{value} is not allowed")),
    }
}

fn completed_object(schema: &'static Value, fields: &Map<String, Value>) -> Result<Value, String> {
    let parts: Vec<_> =
        schema["allOf"].as_array().into_iter().flatten().map(resolved).chain([schema]).collect();
    let property = |name: &str| parts.iter().find_map(|part| part["properties"].get(name));
    let mut whole = Map::new();
    for (name, value) in fields {
        let value = completed(property(name).ok_or(format!("there is no field {name}"))?, value);
        whole.insert(name.clone(), value.map_err(|why| format!("{name}: {why}"))?);
    }
    let required = parts
        .iter()
        .filter_map(|part| part["required"].as_array())
        .flatten()
        .filter_map(Value::as_str);
    for name in required.filter(|name| !fields.contains_key(*name)) {
        whole.insert(name.into(), property(name).map(least).unwrap_or_default());
    }
    Ok(whole.into())
}

fn least(schema: &'static Value) -> Value {
    let schema = resolved(schema);
    match (alternatives(schema), schema["type"].as_str()) {
        _ if schema["nullable"] == true => Value::Null,
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        (Some(alternatives), _) => least(&alternatives[0]),
        (_, Some("string")) => json!(""),
        (_, Some("integer" | "number")) => json!(0),
        (_, Some("boolean")) => json!(false),
        (_, Some("array")) => json!([]),
        _ => completed_object(schema, &Map::new()).unwrap(),
    }
}
