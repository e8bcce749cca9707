//! GitHub's routes. A reply has only the fields that mean something here, and the schema adds the rest.

use serde_json::{Value, json};

use super::Verdict;
use super::state::{Answer, Asked, State, index, refusal};

pub const HOST: &str = "github.localhost";

pub fn answer(state: &mut State, asked: &Asked) -> Answer {
    let Asked { method, path, fields, .. } = asked;
    if *path == "graphql" && fields["query"].as_str().unwrap().contains("isMergeQueueEnabled") {
        let pull = json!({ "isMergeQueueEnabled": state.has_queue });
        return (200, json!({ "data": { "repository": { "pullRequest": pull } } }));
    }
    if *path == "graphql" {
        let [owner, name] = ["owner", "name"].map(|key| fields["variables"][key].as_str().unwrap());
        let slug = state.renamed(&format!("{owner}/{name}"));
        return (
            200,
            json!({ "data": { "repository": { "url": format!("http://{HOST}/{slug}") } } }),
        );
    }
    let renamed = state.renamed(path);
    match state.objection.filter(|_| *method != "GET") {
        Some(why) => return invalid(&json!({ "code": "custom", "message": why })),
        None if *method != "GET" && *path != renamed => return refusal(307, "Moved Permanently"),
        None => {}
    }
    match (*method, &renamed.split('/').collect::<Vec<_>>()[..]) {
        ("GET", ["repos", "acme", "app"]) => {
            let mut repository = state.settings.clone();
            repository["full_name"] = state.slug.into();
            repository["permissions"] = json!({ "push": state.may_push, "admin": state.is_admin });
            (200, repository)
        }
        ("GET", ["repos", owner @ ("me" | "stranger"), "app"]) => {
            let permissions = json!({ "push": *owner == "me", "admin": *owner == "me" });
            let parent = json!({ "full_name": state.slug });
            (
                200,
                json!({ "full_name": format!("{owner}/app"), "parent": parent, "permissions": permissions }),
            )
        }
        ("GET", ["repos", "acme", "app", rest @ ..]) => read(state, asked, rest),
        (_, ["repos", "acme", "app", rest @ ..]) => change(state, asked, rest),
        _ => refusal(404, "Not Found"),
    }
}

fn invalid(error: &Value) -> Answer {
    (422, json!({ "message": "Validation Failed", "errors": [error] }))
}

/// GitHub closes a pull request whose branch is deleted.
fn pull(state: &mut State, at: usize) -> Value {
    let mut pull = state.current(at);
    if pull["mergeable_state"].is_null() {
        (pull["state"], pull["mergeable_state"]) = ("closed".into(), "unknown".into());
        state.pulls[at] = pull.clone();
    }
    pull["html_url"] = format!("http://{HOST}/{}/pull/{}", state.slug, at + 1).into();
    pull["comments"] =
        state.comments.iter().filter(|(number, ..)| pull["number"] == *number).count().into();
    pull
}

fn by(login: &str, mut value: Value) -> Value {
    value["user"] = json!({ "login": login });
    // One who only reads may well be a member of the organization.
    value["author_association"] = "MEMBER".into();
    value
}

fn read(state: &mut State, asked: &Asked, path: &[&str]) -> Answer {
    let reviews_of = |number: &str| {
        let at = index(number);
        state.reviews.iter().zip(1..).filter(move |(review, _)| review.pull == at)
    };
    let found = match path {
        ["rules", "branches", "main"] => state.rules.clone(),
        ["branches", "main", "protection"] if state.is_admin && state.protection.is_some() => json!(state.protection),
        ["collaborators", _, "permission"] if !state.may_push => return refusal(403, "Must have push access"),
        ["collaborators", login, "permission"] => {
            json!({ "permission": if *login == "stranger" { "read" } else { "write" } })
        }
        ["pulls"] => {
            let all = (0..state.pulls.len()).filter(|&at| state.pulls[at]["head"]["label"] == asked.parameter("head").unwrap());
            let mut open: Vec<_> = all.collect::<Vec<_>>().into_iter().map(|at| pull(state, at)).collect();
            open.retain(|pull| pull["state"] == asked.parameter("state").unwrap());
            for pull in &mut open {
                pull.as_object_mut().unwrap().retain(|key, _| !["mergeable_state", "comments"].contains(&key.as_str()));
            }
            open.into()
        }
        ["pulls", number] if index(number) < state.pulls.len() => pull(state, index(number)),
        ["pulls", number, "merge-async", method] => return finish_merge(state, index(number), method),
        ["pulls", number, "reviews"] => (reviews_of(number).map(|(review, id)| {
            let state = match review.verdict {
                Verdict::Approve => "APPROVED",
                Verdict::RequestChanges => "CHANGES_REQUESTED",
                Verdict::Comment => "COMMENTED",
            };
            by(&review.by, json!({ "id": id, "state": state, "body": "" }))
        }))
        .collect(),
        ["pulls", number, "comments"] => (reviews_of(number).filter_map(|(review, id)| {
            let (path, body) = review.comment.as_ref()?;
            let comment = json!({ "id": id, "pull_request_review_id": id, "path": path, "line": 1, "body": body });
            Some(by(&review.by, comment))
        }))
        .collect(),
        ["issues", number, "comments"] => {
            let its = state.comments.iter().zip(1..).filter(|((of, ..), _)| of.to_string() == *number);
            its.map(|((_, login, body), id)| by(login, json!({ "id": id, "body": body }))).collect()
        }
        ["issues", number, "events"] => {
            let its = state.queue.iter().filter(|(at, _)| *at == index(number));
            let events = its.flat_map(|&(_, is_in)| ["added_to_merge_queue", "removed_from_merge_queue"].into_iter().take(if is_in { 1 } else { 2 }));
            events.map(|event| json!({ "event": event })).collect()
        }
        ["issues", number] => {
            let url = format!("http://{HOST}/{}/issues/{number}", state.slug);
            match index(number).checked_sub(100).map(|at| state.issues.get(at)) {
                Some(Some((title, body))) => json!({ "html_url": url, "title": title, "body": body, "state": "open" }),
                None if index(number) < state.pulls.len() => json!({ "html_url": url, "pull_request": {} }),
                _ => return refusal(404, "Not Found"),
            }
        }
        ["actions", "runs"] => json!({ "workflow_runs": state.workflow_runs }),
        ["commits", _, "status"] => json!({ "state": "pending", "statuses": [] }),
        ["commits", commit, "check-runs"] => {
            let run = |id, name, conclusion| {
                json!({ "id": id, "name": name, "status": "completed", "conclusion": conclusion, "app": { "slug": "github-actions" } })
            };
            let runs = state.last_run(&(*commit).into()).into_iter().flat_map(|(id, it)| {
                let conclusion = if it.has_passed { "success" } else { "failure" };
                [run(0, "lint", "success"), run(0, "docs", "skipped"), run(id, "ci", conclusion)]
            });
            json!({ "check_runs": runs.chain(state.check_runs.clone()).collect::<Vec<_>>() })
        }
        ["actions", "jobs", id, "logs"] => {
            let log = &state.runs[id.parse::<usize>().unwrap()].log;
            format!("\x1b[31m{log}\x1b[0m\n##[error]Process completed with exit code 1.\n{}", "Cleaning up\n".repeat(2000)).into()
        }
        _ => return refusal(404, "Not Found"),
    };
    (200, found)
}

fn change(state: &mut State, Asked { method, fields, .. }: &Asked, path: &[&str]) -> Answer {
    let named = |list: &str, key: &str| {
        fields[list].as_array().unwrap().iter().map(|name| json!({ key: name })).collect::<Value>()
    };
    match (*method, path) {
        ("POST", ["pulls"]) => {
            let (owner, branch) = fields["head"].as_str().unwrap().split_once(':').unwrap();
            if !["acme", "me"].contains(&owner) {
                return invalid(&json!({ "field": "head", "code": "invalid" }));
            }
            let at = state.open("me", &format!("{owner}/app"), branch, fields);
            (201, pull(state, at))
        }
        ("PATCH", ["pulls", number]) => {
            for (name, value) in fields.as_object().unwrap() {
                let field = &mut state.pulls[index(number)][name];
                *(if name == "base" { &mut field["ref"] } else { field }) = value.clone();
            }
            (200, pull(state, index(number)))
        }
        ("POST", ["issues", number, "labels"]) => {
            state.pulls[index(number)]["labels"] = named("labels", "name");
            (200, named("labels", "name"))
        }
        ("POST", ["pulls", _, "requested_reviewers"])
            if fields["reviewers"] != json!(["writer"]) =>
        {
            refusal(422, "Reviews may only be requested from collaborators.")
        }
        ("POST", ["pulls", number, "requested_reviewers"]) => {
            state.pulls[index(number)]["requested_reviewers"] = named("reviewers", "login");
            (201, json!({}))
        }
        ("PUT", ["pulls", number, "merge" | "merge-async"])
            if state.current(index(number))["head"]["sha"] != fields["sha"] =>
        {
            refusal(if path[2] == "merge" { 409 } else { 400 }, "Head branch was modified.")
        }
        ("PUT", ["pulls", number, "merge"]) => {
            match merge(state, index(number), fields["merge_method"].as_str().unwrap()) {
                Ok(sha) => (200, json!({ "merged": true, "sha": sha })),
                Err(why) => refusal(405, why),
            }
        }
        ("PUT", ["pulls", _, "merge-async"]) if state.has_async_merge => {
            // The id of the request is what it is to do.
            let method = fields["merge_method"].as_str().unwrap_or("default");
            let details = json!({ "uuid": method, "merge_method": method, "expected_head_sha": fields["sha"] });
            (202, json!({ "status": "pending", "details": details }))
        }
        _ => refusal(404, "Not Found"),
    }
}

fn finish_merge(state: &mut State, at: usize, method: &str) -> Answer {
    let outcome = if state.pulls[at]["mergeable_state"] == "blocked" {
        Err("Required status check \"ci\" is expected.")
    } else if state.has_queue {
        state.queue.push((at, true));
        return (
            200,
            json!({ "status": "enqueued", "details": { "message": "It is in the queue." } }),
        );
    } else {
        merge(state, at, method)
    };
    (
        200,
        match outcome {
            Ok(sha) => {
                json!({ "status": "merged", "details": { "message": "It was merged.", "sha": sha } })
            }
            Err(why) => json!({ "status": "failed", "details": { "message": why } }),
        },
    )
}

fn merge(state: &mut State, at: usize, method: &str) -> Result<Value, &'static str> {
    if std::mem::take(&mut state.has_base_just_moved) {
        return Err("Base branch was modified. Review and try the merge again.");
    }
    let is_linear = json!(state.protection)["required_linear_history"]["enabled"] == true;
    if !state.is_admin && is_linear && method == "merge" {
        return Err("Merge commits are not allowed on this repository.");
    }
    state.during_merge.take().into_iter().for_each(|meanwhile| meanwhile());
    state.merge(at, method);
    Ok(state.pulls[at]["merge_commit_sha"].clone())
}
