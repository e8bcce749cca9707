#!/bin/sh
# One turn of a soldier: `soldier TASK STEP...`. Its ledger says what has truly happened.
set -e
export SOAK_SOLDIER=1
task=$1
shift
ledger=$SOAK_LEDGERS/$task
ending=failed
echo began >>"$ledger"
trap 'echo "$ending" >>"$ledger"' EXIT
turn=$(($(wc -l <"$ledger")))
count=0

[ -z "$VX_SANDBOXED" ] || echo sandboxed >>"$ledger"
[ "$USER" != soldier ] || echo remote >>"$ledger"
if [ -n "$SOAK_PARENT" ] && [ -d "work/$SOAK_PARENT" ]; then
    landed=$(git ls-tree main "work/$SOAK_PARENT")
    [ -n "$landed" ] || echo stacked >>"$ledger"
fi

write() {
    count=$((count + 1))
    line=line-$task-$turn-$count
    file=${1:-work/$task/$line}
    echo "$line" >>"$file"
    echo "$line" >>"$ledger"
}

commit() {
    git add "work/$task"
    git commit -qm "Add $line"
    echo committed >>"$ledger"
}

if [ -e "$SOAK_LEDGERS/calm" ]; then set -- commit; fi
mkdir -p "work/$task"
for step; do
    case $step in
    commit) write; commit ;;
    many) for _ in 1 2 3 4 5 6 7 8; do write; done; commit ;;
    staged) write; git add "$file" ;;
    unstaged) write; commit; write "$file" ;;
    untracked) write ;;
    # Ignored and read-only, like Go's module cache.
    cache) mkdir -p "cache/$task-$turn"; touch "cache/$task-$turn/module"; chmod a-w "cache/$task-$turn" ;;
    nap) sleep 0.7 ;;
    fail) exit 3 ;;
    ask) [ -n "$VX_ANSWER" ] || { echo 'needs-decision: well?'; ending=asked; exit; } ;;
    esac
done
ending=finished
