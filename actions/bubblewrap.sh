#!/usr/bin/env bash
# Gets the sandbox ready, as far as this runner allows. It never fails: with `sandbox: none` nothing
# is missing, and otherwise the pipeline itself says why the sandbox cannot start.
set -uo pipefail

as_root() { if ((EUID == 0)); then "$@"; else sudo --non-interactive "$@"; fi; }
install() { as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq bubblewrap >/dev/null; }

if ! command -v bwrap >/dev/null; then
  # The image's package lists are usually recent enough, and refreshing them takes longer than the install.
  install || { as_root apt-get update -qq && install; } || echo "::warning::bubblewrap could not be installed."
fi

# Ubuntu forbids unprivileged user namespaces. A hosted runner is thrown away after the job; any
# other machine's policy is for its owner to change.
restriction=kernel.apparmor_restrict_unprivileged_userns
if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted && $(sysctl --values $restriction 2>/dev/null) == 1 ]]; then
  as_root sysctl --quiet --write $restriction=0 || echo "::warning::User namespaces could not be allowed."
fi
