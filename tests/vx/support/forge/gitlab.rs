//! GitLab's routes, as its API docs have them.

use serde_json::{Value, json};

use super::Verdict;
use super::state::{Answer, Asked, State, USERS, index, refusal};

pub const HOST: &str = "gitlab.test";

const DRAFT: &str = "Draft: ";

fn projects(state: &State) -> [&'static str; 3] {
    [state.slug, "me/app", "stranger/app"]
}

fn user(name: &str) -> Value {
    json!({ "id": USERS.iter().position(|it| *it == name).unwrap() + 1, "username": name })
}

pub fn answer(state: &mut State, asked: &Asked) -> Answer {
    let parts: Vec<_> = asked.path.split('/').collect();
    if let (["users"], Some(name)) = (&parts[..], asked.parameter("username")) {
        return (200, USERS.into_iter().filter(|it| *it == name).map(user).collect());
    }
    let ["projects", project, rest @ ..] = &parts[..] else { return refusal(404, "404 Not Found") };
    // A path whose slashes are not encoded names no project.
    let is_it = |(id, slug): &(usize, &str)| {
        *project == id.to_string() || *project == slug.replace('/', "%2F")
    };
    let Some((id, slug)) = (1..).zip(projects(state)).find(is_it) else {
        return refusal(404, "404 Project Not Found");
    };
    match (asked.method, rest) {
        ("GET", []) => {
            let level = [if state.may_push { 50 } else { 20 }, 50, 0][id - 1];
            let access = (level > 0).then(|| json!({ "access_level": level }));
            let mut project = json!({
                "id": id, "path_with_namespace": slug, "merge_trains_enabled": state.has_queue,
                "squash_option": state.settings["squash_option"].as_str().unwrap_or("default_off"),
                "permissions": { "project_access": null, "group_access": access },
            });
            if id > 1 {
                project["forked_from_project"] =
                    json!({ "id": 1, "path_with_namespace": state.slug });
            }
            (200, project)
        }
        ("POST", ["merge_requests"]) if asked.fields["target_project_id"] == 1 => {
            let fields = &asked.fields;
            let at = state.open(
                "me",
                slug,
                fields["source_branch"].as_str().unwrap(),
                &json!({ "base": fields["target_branch"] }),
            );
            edit(state, at, fields);
            (201, merge_request(state, at))
        }
        ("GET", _) if id == 1 => read(state, asked, rest),
        (_, _) if id == 1 => change(state, asked, rest),
        _ => refusal(404, "404 Not Found"),
    }
}

fn merge_request(state: &mut State, at: usize) -> Value {
    let (pull, number) = (state.current(at), at + 1);
    let is_merged = !pull["merged_at"].is_null();
    let has_passed = state.last_run(&pull["head"]["sha"]).is_some_and(|(_, run)| run.has_passed);
    let status = match pull["mergeable_state"].as_str() {
        _ if pull["state"] != "open" => "not_open",
        None => "commits_status",
        Some("unknown") => "checking",
        _ if pull["draft"] == true => "draft_status",
        Some("blocked" | "dirty") if state.needs_ci_and_approval && !has_passed => "ci_must_pass",
        Some("blocked") => "not_approved",
        Some("dirty") => "conflict",
        Some("behind") => "need_rebase",
        Some(_) => "mergeable",
    };
    // It stays that of an earlier commit until the new one has its own.
    let is_its = |commit: &str| state.heads.contains(&(at, commit.to_owned()));
    let pipeline =
        state.runs.iter().enumerate().rfind(|(_, run)| is_its(&run.commit)).map(|(id, run)| {
            json!({
                "id": id, "project_id": 1, "sha": run.commit, "ref": pull["head"]["ref"],
                "status": if run.has_passed { "success" } else { "failed" },
            })
        });
    let source = projects(state).iter().position(|slug| pull["head"]["repo"]["full_name"] == *slug);
    let mark = if pull["draft"] == true { DRAFT } else { "" };
    let reviewers = pull["requested_reviewers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| user(it["login"].as_str().unwrap()));
    json!({
        "iid": number, "web_url": format!("http://{HOST}/{}/-/merge_requests/{number}", state.slug),
        "references": { "full": format!("{}!{number}", state.slug) },
        "state": if is_merged { "merged" } else if pull["state"] == "open" { "opened" } else { "closed" },
        "title": format!("{mark}{}", pull["title"].as_str().unwrap()), "description": pull["body"], "draft": pull["draft"],
        "author": user(pull["user"]["login"].as_str().unwrap()), "reviewers": reviewers.collect::<Vec<_>>(),
        "source_project_id": source.unwrap() + 1, "target_project_id": 1,
        "source_branch": pull["head"]["ref"], "target_branch": pull["base"]["ref"], "sha": pull["head"]["sha"],
        "detailed_merge_status": status, "has_conflicts": pull["mergeable_state"] == "dirty",
        "merge_commit_sha": is_merged.then(|| &pull["merge_commit_sha"]), "squash_commit_sha": null,
        "updated_at": pull["updated_at"], "head_pipeline": pipeline,
        "user_notes_count": state.reviews.iter().filter(|it| it.pull == at && it.comment.is_some()).count(),
    })
}

fn read(state: &mut State, asked: &Asked, path: &[&str]) -> Answer {
    let with_verdict = |number: &str, wanted: Verdict| {
        state
            .verdicts(index(number))
            .into_iter()
            .filter(move |(_, verdict)| *verdict == wanted)
            .map(|(name, _)| user(name))
    };
    let found = match path {
        ["members", "all", "1" | "2"] => json!({ "access_level": 30 }),
        ["members", "all", "3"] => json!({ "access_level": 20 }),
        ["merge_requests"] => {
            let its = (0..state.pulls.len()).filter(|&at| {
                state.pulls[at]["head"]["ref"] == asked.parameter("source_branch").unwrap()
            });
            let its = its.collect::<Vec<_>>().into_iter().map(|at| merge_request(state, at));
            its.filter(|it| it["state"] == asked.parameter("state").unwrap()).collect()
        }
        ["merge_requests", number] if index(number) < state.pulls.len() => {
            merge_request(state, index(number))
        }
        ["merge_requests", number, "approvals"] => {
            json!({ "approved_by": with_verdict(number, Verdict::Approve).map(|user| json!({ "user": user })).collect::<Vec<_>>() })
        }
        ["merge_requests", number, "reviewers"] => with_verdict(number, Verdict::RequestChanges)
            .map(|user| json!({ "user": user, "state": "requested_changes" }))
            .collect(),
        ["merge_requests", number, "discussions"] => discussions(state, index(number)),
        ["merge_trains", "merge_requests", number]
            if state.queue.contains(&(index(number), true)) =>
        {
            json!({ "status": "fresh" })
        }
        // The job that fails runs in a child pipeline.
        ["pipelines", id, kind] if asked.parameter("scope") == Some("failed") => {
            let job = |id: usize, name, allow_failure| json!({ "id": id, "name": name, "allow_failure": allow_failure, "failure_reason": "script_failure" });
            let id: usize = id.parse().unwrap();
            match (*kind, id.checked_sub(1000)) {
                ("bridges", None) => {
                    json!([{ "id": 8000, "name": "child", "allow_failure": false, "downstream_pipeline": { "id": id + 1000 } }])
                }
                ("jobs", Some(id)) => json!([
                    job(9000, "spelling", true),
                    job(9001, "links", true),
                    job(id, "ci", false)
                ]),
                _ => json!([]),
            }
        }
        ["jobs", id, "trace"] => {
            format!("\x1b[0K{}\n", state.runs[id.parse::<usize>().unwrap()].log).into()
        }
        ["issues", number, "discussions"] => {
            let its =
                state.comments.iter().zip(1..).filter(|((of, ..), _)| of.to_string() == *number);
            its.map(|((_, name, body), id)| json!({ "notes": [{ "id": id, "author": user(name), "body": body, "system": false }] })).collect()
        }
        ["issues", number] if (100..100 + state.issues.len()).contains(&index(number)) => {
            let (title, body) = &state.issues[index(number) - 100];
            let url = format!("http://{HOST}/{}/-/issues/{number}", state.slug);
            json!({ "web_url": url, "title": title, "description": body, "state": "opened" })
        }
        _ => return refusal(404, "404 Not found"),
    };
    (200, found)
}

fn discussions(state: &State, at: usize) -> Value {
    let mut notes = Vec::new();
    for (review, id) in state.reviews.iter().zip(1..).filter(|(review, _)| review.pull == at) {
        notes.extend(review.comment.iter().map(|(path, body)| {
            json!({
                "id": 2 * id, "author": user(&review.by), "body": body, "system": false, "type": "DiffNote",
                "resolvable": true, "resolved": false, "position": { "new_path": path, "new_line": 1, "old_line": null },
            })
        }));
        if review.verdict == Verdict::RequestChanges {
            notes.push(json!({ "id": 2 * id + 1, "author": user(&review.by), "body": "requested changes", "system": true, "resolvable": false }));
        }
    }
    notes.into_iter().map(|note| json!({ "notes": [note] })).collect()
}

/// A line of the description such as `/close` is carried out.
fn edit(state: &mut State, at: usize, fields: &Value) {
    let pull = &mut state.pulls[at];
    if let Some(title) = fields["title"].as_str() {
        (pull["draft"], pull["title"]) =
            (title.starts_with(DRAFT).into(), title.trim_start_matches(DRAFT).into());
    }
    if let Some(body) = fields["description"].as_str() {
        pull["body"] = body.into();
        if body.replace('\r', "").lines().any(|line| line == "/close") {
            pull["state"] = "closed".into();
        }
    }
    if let Some(base) = fields["target_branch"].as_str() {
        pull["base"]["ref"] = base.into();
    }
    if let Some(labels) = fields["add_labels"].as_str() {
        pull["labels"] = labels.split(',').map(|name| json!({ "name": name })).collect();
    }
    if let Some(ids) = fields["reviewer_ids"].as_array() {
        pull["requested_reviewers"] =
            ids.iter().map(|id| json!({ "login": USERS[index(&id.to_string())] })).collect();
    }
}

fn change(state: &mut State, Asked { method, fields, .. }: &Asked, path: &[&str]) -> Answer {
    let (at, is_train) = match (*method, path) {
        ("PUT", ["merge_requests", number]) => {
            edit(state, index(number), fields);
            return (200, merge_request(state, index(number)));
        }
        ("PUT", ["merge_requests", number, "merge"]) => (index(number), false),
        ("POST", ["merge_trains", "merge_requests", number]) => (index(number), true),
        _ => return refusal(404, "404 Not found"),
    };
    let now = merge_request(state, at);
    if now["sha"] != fields["sha"] {
        return refusal(409, "SHA does not match HEAD of source branch");
    }
    if now["detailed_merge_status"] != "mergeable" {
        return refusal(405, "405 Method Not Allowed");
    }
    if is_train {
        state.queue.push((at, true));
        return (201, json!([]));
    }
    state.merge(at, if fields["squash"] == true { "squash" } else { "merge" });
    (200, merge_request(state, at))
}
