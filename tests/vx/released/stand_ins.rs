//! As little of other programs as it takes to fill every field, so that these tests need only git.

use crate::support::Sandbox;

/// As a reviewer it prints `~/findings`. As a soldier it asks for one permission, and then ends its
/// turn with a count of tokens.
const CLAUDE: &str = r#"
case "$*" in
    --version) echo '2.1.0 (Claude Code)'; exit ;;
    *--tools=*) cat > /dev/null; cat ~/findings; exit ;;
    *stream-json*) ;;
    *) exit ;;
esac
read -r message
echo '{"type": "system", "subtype": "init", "session_id": "11111111-1111-4111-8111-111111111111"}'
echo '{"type": "control_request", "request_id": "1", "request":' \
    '{"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "make"}}}'
read -r answer
echo '{"type": "assistant", "message": {"content": [{"type": "text", "text": "Made."}]}}'
echo '{"type": "result", "usage": {"input_tokens": 3, "output_tokens": 2}, "total_cost_usd": 0.25}'"#;

/// It has no pull request, and opens any that it is asked to.
const GH: &str = r#"
end="{\"ref\": \"main\", \"sha\": \"$(git rev-parse HEAD)\"}" url=https://github.invalid/test/app
case "$*" in *--include*) printf 'HTTP/2.0 200 OK\n\r\n' ;; esac
case "$*" in
    repo*) echo "{\"url\": \"$url\"}" ;;
    *POST*) echo "{\"number\": 1, \"html_url\": \"$url/pull/1\", \"state\": \"open\", \"head\": $end, \"base\": $end}" ;;
    *) echo '[]' ;;
esac"#;

pub fn install_claude(sandbox: &Sandbox) {
    sandbox.write_script(sandbox.root().join("bin/claude"), CLAUDE);
}

pub fn install_gh(sandbox: &Sandbox) {
    sandbox.write_script(sandbox.root().join("bin/gh"), GH);
}

/// Lets `vx forum setup` build an empty pack, with no network.
pub fn install_npm(sandbox: &Sandbox) {
    sandbox.write_script(sandbox.root().join("bin/npm"), ":");
    sandbox.write_script(
        sandbox.root().join("bin/node"),
        r#"[ "$1" != build.mjs ] || { mkdir dist; touch dist/whiteboard.js; }"#,
    );
}

/// Any destination is this machine, with the folder `far` as its home.
pub fn install_ssh(sandbox: &Sandbox) {
    let far = sandbox.root().join("far");
    sandbox.write(far.join(".profile"), format!("PATH={}", sandbox.sh("echo $PATH").ok()));
    let script = format!(
        r#"for last; do :; done; exec env -i HOME={} PATH="$PATH" sh -c "$last""#,
        far.display()
    );
    sandbox.write_script(sandbox.root().join("bin/ssh"), &script);
}
