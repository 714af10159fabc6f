# A scripted agent that keeps no state, and so can run in the sandbox.
cat >/dev/null
answer() { printf '```%s\n%s\n```\n' "$1" "$2"; }
case $PIPELINE_TASK in
  triage) answer result '{"class": "bug", "route": "needs-decision", "plan": "Add one.", "options": ["42", "43"]}' ;;
  fix) echo 42 >app.txt && answer result '{"status": "completed", "title": "Give the answer", "summary": "Off by one."}' ;;
  review) answer review '[]' ;;
esac
