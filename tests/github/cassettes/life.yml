# Recorded from the simulator, not GitHub, for acme/demo.
interactions:
- request:
    body: '{"title": "Cassette: \"\u00e9\" \ud83d\udc1b", "body": "Steps"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/repos/acme/demo/issues
  response:
    body:
      string: '{"id": 3000000001, "node_id": "N_SXNzdWU6MzAwMDAwMDAwMQ", "number":
        1, "title": "Cassette: \"\u00e9\" \ud83d\udc1b", "body": "Steps", "user":
        {"login": "maintainer", "id": 1002, "node_id": "N_VXNlcjoxMDAy", "type": "User",
        "site_admin": false, "url": "http://127.0.0.1/users/maintainer", "gravatar_id":
        ""}, "author_association": "COLLABORATOR", "labels": [], "state": "open",
        "locked": false, "active_lock_reason": null, "assignee": null, "assignees":
        [], "milestone": null, "created_at": "2027-01-01T00:00:00Z", "updated_at":
        "2027-01-01T00:00:00Z", "closed_at": null, "url": "http://127.0.0.1/repos/acme/demo/issues/1",
        "comments": 0, "state_reason": null, "closed_by": null}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 201
      message: Created
- request:
    body: '{"body": "Cassette: \"\u00e9\" \ud83d\udc1b"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/repos/acme/demo/issues/1/comments
  response:
    body:
      string: '{"id": 3000000002, "node_id": "N_SXNzdWVDb21tZW50OjMwMDAwMDAwMDI",
        "url": "http://127.0.0.1/repos/acme/demo/issues/comments/3000000002", "body":
        "Cassette: \"\u00e9\" \ud83d\udc1b", "user": {"login": "maintainer", "id":
        1002, "node_id": "N_VXNlcjoxMDAy", "type": "User", "site_admin": false, "url":
        "http://127.0.0.1/users/maintainer", "gravatar_id": ""}, "author_association":
        "COLLABORATOR", "created_at": "2027-01-01T00:00:00Z", "updated_at": "2027-01-01T00:00:00Z"}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 201
      message: Created
- request:
    body: '{"labels": ["approved", "hold"]}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/repos/acme/demo/issues/1/labels
  response:
    body:
      string: '[{"id": 3000000003, "node_id": "N_TGFiZWw6MzAwMDAwMDAwMw", "url": "http://127.0.0.1/repos/acme/demo/labels/approved",
        "name": "approved", "color": "ededed", "description": null, "default": false,
        "archived_at": null, "archived_by": null}, {"id": 3000000005, "node_id": "N_TGFiZWw6MzAwMDAwMDAwNQ",
        "url": "http://127.0.0.1/repos/acme/demo/labels/hold", "name": "hold", "color":
        "ededed", "description": null, "default": false, "archived_at": null, "archived_by":
        null}]'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query": "query($owner: String!, $name: String!, $path0: String!, $number2:
      Int!, $after: String, $depth: Int = 100) { q0: repository(owner: $owner, name:
      $name) { ...Facts settings: object(expression: $path0) { ...Text } } q1: viewer
      { login } q2: repository(owner: $owner, name: $name) { item: issueOrPullRequest(number:
      $number2) { ...Item } } }\nfragment Facts on Repository { databaseId nameWithOwner
      url isInOrganization mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
      defaultBranchRef { name target { oid } ...Rules } }\nfragment Text on Blob {
      text isTruncated }\nfragment Item on IssueOrPullRequest { ...WholeIssue ...WholePull
      }\nfragment Rules on Ref { refUpdateRule { requiredStatusCheckContexts requiresSignatures
      requiresLinearHistory requiredApprovingReviewCount requiresCodeOwnerReviews
      } rules(first: 100, after: $after) { pageInfo { ...More } nodes { type parameters
      { ... on RequiredStatusChecksParameters { requiredStatusChecks { context integrationId
      } } ... on RequiredStatusChecksParameters { strictRequiredStatusChecksPolicy
      } ... on PullRequestParameters { requiredApprovingReviewCount requireCodeOwnerReview
      requireLastPushApproval } ... on PullRequestParameters { allowedMergeMethods
      } ... on MergeQueueParameters { mergeMethod } } } } }\nfragment WholeIssue on
      Issue { __typename id number title body createdAt updatedAt lastEditedAt locked
      issueState: state author { ...Who } ...Labels ...Edits ...IssueTimeline }\nfragment
      WholePull on PullRequest { ...PullOutline __typename id createdAt updatedAt
      lastEditedAt locked isDraft maintainerCanModify mergeable mergeStateStatus isMergeQueueEnabled
      isInMergeQueue reviewDecision viewerCanMergeAsAdmin mergedAt mergeCommit { oid
      } headRefOid headRef { name } headRepository { nameWithOwner } baseRef { target
      { oid ... on Commit { statusCheckRollup { state } } } ...Rules } commits(last:
      1) { nodes { commit { ...Checks } } } reviewThreads(first: 10) { pageInfo {
      ...More } nodes { ...Thread } } ...Edits ...PullTimeline }\nfragment More on
      PageInfo { hasNextPage endCursor }\nfragment Who on Actor { __typename login
      }\nfragment Labels on Labelable { labels(first: 100, after: $after) { pageInfo
      { ...More } nodes { id name } } }\nfragment Edits on Comment { userContentEdits(first:
      100, after: $after) { pageInfo { ...More } nodes { editedAt editor { ...Who
      } } } }\nfragment IssueTimeline on Issue { timelineItems(first: $depth, after:
      $after, itemTypes: [ ISSUE_COMMENT, LABELED_EVENT, UNLABELED_EVENT, RENAMED_TITLE_EVENT,
      CLOSED_EVENT, REOPENED_EVENT, COMMENT_DELETED_EVENT, LOCKED_EVENT, UNLOCKED_EVENT,
      MARKED_AS_DUPLICATE_EVENT, BLOCKED_BY_ADDED_EVENT, CONVERTED_TO_DISCUSSION_EVENT,
      TRANSFERRED_EVENT ]) { filteredCount pageInfo { ...More } nodes { __typename
      ...Said ...IssueEvent } } }\nfragment PullOutline on PullRequest { number title
      body headRefName baseRefName isCrossRepository pullState: state author { ...Who
      } ...Labels }\nfragment Checks on Commit { oid message statusCheckRollup { contexts(first:
      100, after: $after) { pageInfo { ...More } nodes { ...CommitStatus ...Job }
      } } }\nfragment Thread on PullRequestReviewThread { id path originalLine originalStartLine
      isResolved isOutdated ...ThreadComments }\nfragment PullTimeline on PullRequest
      { timelineItems(first: $depth, after: $after, itemTypes: [ ISSUE_COMMENT, LABELED_EVENT,
      UNLABELED_EVENT, RENAMED_TITLE_EVENT, CLOSED_EVENT, REOPENED_EVENT, COMMENT_DELETED_EVENT,
      MERGED_EVENT, PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT, HEAD_REF_DELETED_EVENT,
      HEAD_REF_RESTORED_EVENT, BASE_REF_CHANGED_EVENT, BASE_REF_FORCE_PUSHED_EVENT,
      BASE_REF_DELETED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT, ADDED_TO_MERGE_QUEUE_EVENT,
      REMOVED_FROM_MERGE_QUEUE_EVENT, PULL_REQUEST_REVIEW, REVIEW_DISMISSED_EVENT,
      LOCKED_EVENT, UNLOCKED_EVENT, MARKED_AS_DUPLICATE_EVENT, BLOCKED_BY_ADDED_EVENT,
      CONVERTED_TO_DISCUSSION_EVENT, TRANSFERRED_EVENT, CONVERT_TO_DRAFT_EVENT, AUTO_MERGE_DISABLED_EVENT
      ]) { filteredCount pageInfo { ...More } nodes { __typename ...Said ...IssueEvent
      ...PullEvent } } }\nfragment Said on IssueComment { ...Written fullDatabaseId
      isMinimized }\nfragment IssueEvent on Node { id ... on LabeledEvent { createdAt
      actor { ...Who } label { name } } ... on UnlabeledEvent { createdAt actor {
      ...Who } label { name } } ... on RenamedTitleEvent { createdAt actor { ...Who
      } } ... on ClosedEvent { createdAt actor { ...Who } } ... on ReopenedEvent {
      createdAt actor { ...Who } } ... on CommentDeletedEvent { createdAt actor {
      ...Who } deletedCommentAuthor { ...Who } } ... on LockedEvent { createdAt actor
      { ...Who } } ... on UnlockedEvent { createdAt actor { ...Who } } ... on MarkedAsDuplicateEvent
      { createdAt actor { ...Who } } ... on BlockedByAddedEvent { createdAt actor
      { ...Who } } ... on ConvertedToDiscussionEvent { createdAt actor { ...Who }
      } ... on TransferredEvent { createdAt actor { ...Who } } }\nfragment CommitStatus
      on StatusContext { __typename context state description targetUrl createdAt
      }\nfragment Job on CheckRun { __typename databaseId name status conclusion title
      summary detailsUrl startedAt completedAt checkSuite { databaseId app { databaseId
      } workflowRun { databaseId event workflow { databaseId name } } } }\nfragment
      ThreadComments on PullRequestReviewThread { comments(first: 50, after: $after)
      { pageInfo { ...More } nodes { ...Written fullDatabaseId state pullRequestReview
      { id submittedAt } } } }\nfragment PullEvent on PullRequestTimelineItems { ...
      on PullRequestCommit { commit { oid committedDate } } ... on MergedEvent { createdAt
      actor { ...Who } result: commit { oid } } ... on HeadRefForcePushedEvent { createdAt
      actor { ...Who } result: afterCommit { oid } } ... on HeadRefDeletedEvent {
      createdAt actor { ...Who } } ... on HeadRefRestoredEvent { createdAt actor {
      ...Who } } ... on BaseRefChangedEvent { createdAt actor { ...Who } } ... on
      BaseRefForcePushedEvent { createdAt actor { ...Who } } ... on BaseRefDeletedEvent
      { createdAt actor { ...Who } } ... on AutomaticBaseChangeSucceededEvent { createdAt
      actor { ...Who } } ... on AddedToMergeQueueEvent { createdAt actor { ...Who
      } } ... on RemovedFromMergeQueueEvent { createdAt actor { ...Who } reason }
      ... on PullRequestReview { ...Written fullDatabaseId submittedAt reviewState:
      state result: commit { oid } } ... on ReviewDismissedEvent { createdAt actor
      { ...Who } previousReviewState review { id } } ... on ConvertToDraftEvent {
      createdAt actor { ...Who } } ... on AutoMergeDisabledEvent { createdAt actor
      { ...Who } } }\nfragment Written on Comment { id createdAt body lastEditedAt
      createdViaEmail authorAssociation author { ...Who } editor { ...Who } }", "variables":
      {"owner": "acme", "name": "demo", "path0": "HEAD:.github/pipeline.yml", "number2":
      1}}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/graphql
  response:
    body:
      string: '{"data": {"q0": {"databaseId": 122619316, "nameWithOwner": "acme/demo",
        "url": "http://127.0.0.1/acme/demo", "isInOrganization": true, "mergeCommitAllowed":
        true, "squashMergeAllowed": true, "rebaseMergeAllowed": true, "defaultBranchRef":
        {"name": "main", "target": {"oid": "492e8709028327b5c4ad366bb33177427769cbf4"},
        "refUpdateRule": null, "rules": {"pageInfo": {"hasNextPage": false, "endCursor":
        null}, "nodes": []}}, "settings": null}, "q1": {"login": "maintainer"}, "q2":
        {"item": {"__typename": "Issue", "id": "N_SXNzdWU6MzAwMDAwMDAwMQ", "number":
        1, "title": "Cassette: \"\u00e9\" \ud83d\udc1b", "body": "Steps", "createdAt":
        "2027-01-01T00:00:00Z", "updatedAt": "2027-01-01T00:00:00Z", "lastEditedAt":
        null, "locked": false, "issueState": "OPEN", "author": {"__typename": "User",
        "login": "maintainer"}, "labels": {"pageInfo": {"hasNextPage": false, "endCursor":
        "MQ=="}, "nodes": [{"id": "N_TGFiZWw6MzAwMDAwMDAwMw", "name": "approved"},
        {"id": "N_TGFiZWw6MzAwMDAwMDAwNQ", "name": "hold"}]}, "userContentEdits":
        {"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": []}, "timelineItems":
        {"filteredCount": 3, "pageInfo": {"hasNextPage": false, "endCursor": "MTc5ODc2MTYwMCwzMDAwMDAwMDA2"},
        "nodes": [{"__typename": "IssueComment", "id": "N_SXNzdWVDb21tZW50OjMwMDAwMDAwMDI",
        "createdAt": "2027-01-01T00:00:00Z", "body": "Cassette: \"\u00e9\" \ud83d\udc1b",
        "lastEditedAt": null, "createdViaEmail": false, "authorAssociation": "COLLABORATOR",
        "author": {"__typename": "User", "login": "maintainer"}, "editor": null, "fullDatabaseId":
        "3000000002", "isMinimized": false}, {"__typename": "LabeledEvent", "id":
        "N_TGFiZWxlZEV2ZW50OjMwMDAwMDAwMDQ", "createdAt": "2027-01-01T00:00:00Z",
        "actor": {"__typename": "User", "login": "maintainer"}, "label": {"name":
        "approved"}}, {"__typename": "LabeledEvent", "id": "N_TGFiZWxlZEV2ZW50OjMwMDAwMDAwMDY",
        "createdAt": "2027-01-01T00:00:00Z", "actor": {"__typename": "User", "login":
        "maintainer"}, "label": {"name": "hold"}}]}}}}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: GET
    uri: http://127.0.0.1/repos/acme/demo/collaborators?per_page=100&permission=push
  response:
    body:
      string: '[{"login": "maintainer", "id": 1002, "node_id": "N_VXNlcjoxMDAy", "type":
        "User", "site_admin": false, "url": "http://127.0.0.1/users/maintainer", "gravatar_id":
        "", "role_name": "admin", "permissions": {"admin": true, "maintain": true,
        "push": true, "triage": true, "pull": true}}]'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query": "mutation($id0: ID!, $labels0: [ID!]!) { q0: removeLabelsFromLabelable(input:
      {labelableId: $id0, labelIds: $labels0}) { clientMutationId } }", "variables":
      {"id0": "N_SXNzdWU6MzAwMDAwMDAwMQ", "labels0": ["N_TGFiZWw6MzAwMDAwMDAwMw",
      "N_TGFiZWw6MzAwMDAwMDAwNQ"]}}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/graphql
  response:
    body:
      string: '{"data": {"q0": {"clientMutationId": null}}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"ref": "refs/heads/fix/1", "sha": "492e8709028327b5c4ad366bb33177427769cbf4"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/repos/acme/demo/git/refs
  response:
    body:
      string: '{"ref": "refs/heads/fix/1", "node_id": "N_UmVmOnJlZnMvaGVhZHMvZml4LzE",
        "url": "http://127.0.0.1/repos/acme/demo/git/refs/heads/fix/1", "object":
        {"type": "commit", "sha": "492e8709028327b5c4ad366bb33177427769cbf4", "url":
        "http://127.0.0.1/repos/acme/demo/git/commits/492e8709028327b5c4ad366bb33177427769cbf4"}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 201
      message: Created
- request:
    body: '{"ref": "refs/heads/fix/1", "sha": "492e8709028327b5c4ad366bb33177427769cbf4"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/repos/acme/demo/git/refs
  response:
    body:
      string: '{"message": "Reference already exists", "status": "422"}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 422
      message: Unprocessable Entity
- request:
    body: '{"message": "Add a line", "branch": "fix/1", "content": "b25lCg=="}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: PUT
    uri: http://127.0.0.1/repos/acme/demo/contents/1.txt
  response:
    body:
      string: '{"content": {"type": "file", "name": "1.txt", "path": "1.txt", "sha":
        "5626abf0f72e58d7a153368ba57db4c673c0e171", "size": 4, "url": "http://127.0.0.1/repos/acme/demo/contents/1.txt?ref=d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b"},
        "commit": {"sha": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b", "url": "http://127.0.0.1/repos/acme/demo/commits/d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b",
        "node_id": "N_Q29tbWl0OmQxN2FiMWFlYjBkMWQ5MWQzYzg5NThmZTQ3YTcyNGM4YTU1ZjIzMGI",
        "author": {"name": "maintainer", "email": "1002+maintainer@users.noreply.github.com",
        "date": "2027-01-01T00:00:00Z"}, "committer": {"name": "maintainer", "email":
        "1002+maintainer@users.noreply.github.com", "date": "2027-01-01T00:00:00Z"},
        "message": "Add a line", "tree": {"sha": "644058de4a36807ec5d86fd47894290b6ba0d20d",
        "url": "http://127.0.0.1/repos/acme/demo/git/trees/644058de4a36807ec5d86fd47894290b6ba0d20d"},
        "parents": [{"sha": "492e8709028327b5c4ad366bb33177427769cbf4", "url": "http://127.0.0.1/repos/acme/demo/commits/492e8709028327b5c4ad366bb33177427769cbf4"}],
        "verification": {"verified": false, "reason": "unsigned", "signature": null,
        "payload": null, "verified_at": null}}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 201
      message: Created
- request:
    body: '{"head": "fix/1", "base": "main", "title": "Cassette: \"\u00e9\" \ud83d\udc1b",
      "body": "A fix"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/repos/acme/demo/pulls
  response:
    body:
      string: '{"id": 3000000009, "node_id": "N_UHVsbFJlcXVlc3Q6MzAwMDAwMDAwOQ", "number":
        2, "title": "Cassette: \"\u00e9\" \ud83d\udc1b", "body": "A fix", "user":
        {"login": "maintainer", "id": 1002, "node_id": "N_VXNlcjoxMDAy", "type": "User",
        "site_admin": false, "url": "http://127.0.0.1/users/maintainer", "gravatar_id":
        ""}, "author_association": "COLLABORATOR", "labels": [], "state": "open",
        "locked": false, "active_lock_reason": null, "assignee": null, "assignees":
        [], "milestone": null, "created_at": "2027-01-01T00:00:00Z", "updated_at":
        "2027-01-01T00:00:00Z", "closed_at": null, "url": "http://127.0.0.1/repos/acme/demo/pulls/2",
        "head": {"label": "acme:fix/1", "ref": "fix/1", "sha": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b",
        "user": {"login": "acme", "id": 1, "node_id": "N_T3JnYW5pemF0aW9uOjE", "type":
        "Organization", "site_admin": false, "url": "http://127.0.0.1/users/acme",
        "gravatar_id": ""}}, "base": {"label": "acme:main", "ref": "main", "sha":
        "492e8709028327b5c4ad366bb33177427769cbf4", "user": {"login": "acme", "id":
        1, "node_id": "N_T3JnYW5pemF0aW9uOjE", "type": "Organization", "site_admin":
        false, "url": "http://127.0.0.1/users/acme", "gravatar_id": ""}}, "draft":
        false, "merged_at": null, "merge_commit_sha": "903970ad5bd969a15adcb6ac6be27c738e79b449",
        "auto_merge": null, "requested_reviewers": [], "requested_teams": [], "merged":
        false, "merged_by": null, "mergeable": true, "mergeable_state": "clean", "maintainer_can_modify":
        false, "comments": 0, "review_comments": 0, "commits": 1, "additions": 1,
        "deletions": 0, "changed_files": 1}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 201
      message: Created
- request:
    body: '{"query": "query($owner: String!, $name: String!, $number0: Int!, $after:
      String, $depth: Int = 100) { q0: repository(owner: $owner, name: $name) { item:
      issueOrPullRequest(number: $number0) { ...Item } } }\nfragment Item on IssueOrPullRequest
      { ...WholeIssue ...WholePull }\nfragment WholeIssue on Issue { __typename id
      number title body createdAt updatedAt lastEditedAt locked issueState: state
      author { ...Who } ...Labels ...Edits ...IssueTimeline }\nfragment WholePull
      on PullRequest { ...PullOutline __typename id createdAt updatedAt lastEditedAt
      locked isDraft maintainerCanModify mergeable mergeStateStatus isMergeQueueEnabled
      isInMergeQueue reviewDecision viewerCanMergeAsAdmin mergedAt mergeCommit { oid
      } headRefOid headRef { name } headRepository { nameWithOwner } baseRef { target
      { oid ... on Commit { statusCheckRollup { state } } } ...Rules } commits(last:
      1) { nodes { commit { ...Checks } } } reviewThreads(first: 10) { pageInfo {
      ...More } nodes { ...Thread } } ...Edits ...PullTimeline }\nfragment Who on
      Actor { __typename login }\nfragment Labels on Labelable { labels(first: 100,
      after: $after) { pageInfo { ...More } nodes { id name } } }\nfragment Edits
      on Comment { userContentEdits(first: 100, after: $after) { pageInfo { ...More
      } nodes { editedAt editor { ...Who } } } }\nfragment IssueTimeline on Issue
      { timelineItems(first: $depth, after: $after, itemTypes: [ ISSUE_COMMENT, LABELED_EVENT,
      UNLABELED_EVENT, RENAMED_TITLE_EVENT, CLOSED_EVENT, REOPENED_EVENT, COMMENT_DELETED_EVENT,
      LOCKED_EVENT, UNLOCKED_EVENT, MARKED_AS_DUPLICATE_EVENT, BLOCKED_BY_ADDED_EVENT,
      CONVERTED_TO_DISCUSSION_EVENT, TRANSFERRED_EVENT ]) { filteredCount pageInfo
      { ...More } nodes { __typename ...Said ...IssueEvent } } }\nfragment PullOutline
      on PullRequest { number title body headRefName baseRefName isCrossRepository
      pullState: state author { ...Who } ...Labels }\nfragment Rules on Ref { refUpdateRule
      { requiredStatusCheckContexts requiresSignatures requiresLinearHistory requiredApprovingReviewCount
      requiresCodeOwnerReviews } rules(first: 100, after: $after) { pageInfo { ...More
      } nodes { type parameters { ... on RequiredStatusChecksParameters { requiredStatusChecks
      { context integrationId } } ... on RequiredStatusChecksParameters { strictRequiredStatusChecksPolicy
      } ... on PullRequestParameters { requiredApprovingReviewCount requireCodeOwnerReview
      requireLastPushApproval } ... on PullRequestParameters { allowedMergeMethods
      } ... on MergeQueueParameters { mergeMethod } } } } }\nfragment Checks on Commit
      { oid message statusCheckRollup { contexts(first: 100, after: $after) { pageInfo
      { ...More } nodes { ...CommitStatus ...Job } } } }\nfragment More on PageInfo
      { hasNextPage endCursor }\nfragment Thread on PullRequestReviewThread { id path
      originalLine originalStartLine isResolved isOutdated ...ThreadComments }\nfragment
      PullTimeline on PullRequest { timelineItems(first: $depth, after: $after, itemTypes:
      [ ISSUE_COMMENT, LABELED_EVENT, UNLABELED_EVENT, RENAMED_TITLE_EVENT, CLOSED_EVENT,
      REOPENED_EVENT, COMMENT_DELETED_EVENT, MERGED_EVENT, PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT,
      HEAD_REF_DELETED_EVENT, HEAD_REF_RESTORED_EVENT, BASE_REF_CHANGED_EVENT, BASE_REF_FORCE_PUSHED_EVENT,
      BASE_REF_DELETED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT, ADDED_TO_MERGE_QUEUE_EVENT,
      REMOVED_FROM_MERGE_QUEUE_EVENT, PULL_REQUEST_REVIEW, REVIEW_DISMISSED_EVENT,
      LOCKED_EVENT, UNLOCKED_EVENT, MARKED_AS_DUPLICATE_EVENT, BLOCKED_BY_ADDED_EVENT,
      CONVERTED_TO_DISCUSSION_EVENT, TRANSFERRED_EVENT, CONVERT_TO_DRAFT_EVENT, AUTO_MERGE_DISABLED_EVENT
      ]) { filteredCount pageInfo { ...More } nodes { __typename ...Said ...IssueEvent
      ...PullEvent } } }\nfragment Said on IssueComment { ...Written fullDatabaseId
      isMinimized }\nfragment IssueEvent on Node { id ... on LabeledEvent { createdAt
      actor { ...Who } label { name } } ... on UnlabeledEvent { createdAt actor {
      ...Who } label { name } } ... on RenamedTitleEvent { createdAt actor { ...Who
      } } ... on ClosedEvent { createdAt actor { ...Who } } ... on ReopenedEvent {
      createdAt actor { ...Who } } ... on CommentDeletedEvent { createdAt actor {
      ...Who } deletedCommentAuthor { ...Who } } ... on LockedEvent { createdAt actor
      { ...Who } } ... on UnlockedEvent { createdAt actor { ...Who } } ... on MarkedAsDuplicateEvent
      { createdAt actor { ...Who } } ... on BlockedByAddedEvent { createdAt actor
      { ...Who } } ... on ConvertedToDiscussionEvent { createdAt actor { ...Who }
      } ... on TransferredEvent { createdAt actor { ...Who } } }\nfragment CommitStatus
      on StatusContext { __typename context state description targetUrl createdAt
      }\nfragment Job on CheckRun { __typename databaseId name status conclusion title
      summary detailsUrl startedAt completedAt checkSuite { databaseId app { databaseId
      } workflowRun { databaseId event workflow { databaseId name } } } }\nfragment
      ThreadComments on PullRequestReviewThread { comments(first: 50, after: $after)
      { pageInfo { ...More } nodes { ...Written fullDatabaseId state pullRequestReview
      { id submittedAt } } } }\nfragment PullEvent on PullRequestTimelineItems { ...
      on PullRequestCommit { commit { oid committedDate } } ... on MergedEvent { createdAt
      actor { ...Who } result: commit { oid } } ... on HeadRefForcePushedEvent { createdAt
      actor { ...Who } result: afterCommit { oid } } ... on HeadRefDeletedEvent {
      createdAt actor { ...Who } } ... on HeadRefRestoredEvent { createdAt actor {
      ...Who } } ... on BaseRefChangedEvent { createdAt actor { ...Who } } ... on
      BaseRefForcePushedEvent { createdAt actor { ...Who } } ... on BaseRefDeletedEvent
      { createdAt actor { ...Who } } ... on AutomaticBaseChangeSucceededEvent { createdAt
      actor { ...Who } } ... on AddedToMergeQueueEvent { createdAt actor { ...Who
      } } ... on RemovedFromMergeQueueEvent { createdAt actor { ...Who } reason }
      ... on PullRequestReview { ...Written fullDatabaseId submittedAt reviewState:
      state result: commit { oid } } ... on ReviewDismissedEvent { createdAt actor
      { ...Who } previousReviewState review { id } } ... on ConvertToDraftEvent {
      createdAt actor { ...Who } } ... on AutoMergeDisabledEvent { createdAt actor
      { ...Who } } }\nfragment Written on Comment { id createdAt body lastEditedAt
      createdViaEmail authorAssociation author { ...Who } editor { ...Who } }", "variables":
      {"owner": "acme", "name": "demo", "number0": 2}}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/graphql
  response:
    body:
      string: '{"data": {"q0": {"item": {"number": 2, "title": "Cassette: \"\u00e9\"
        \ud83d\udc1b", "body": "A fix", "headRefName": "fix/1", "baseRefName": "main",
        "isCrossRepository": false, "pullState": "OPEN", "author": {"__typename":
        "User", "login": "maintainer"}, "labels": {"pageInfo": {"hasNextPage": false,
        "endCursor": null}, "nodes": []}, "__typename": "PullRequest", "id": "N_UHVsbFJlcXVlc3Q6MzAwMDAwMDAwOQ",
        "createdAt": "2027-01-01T00:00:00Z", "updatedAt": "2027-01-01T00:00:00Z",
        "lastEditedAt": null, "locked": false, "isDraft": false, "maintainerCanModify":
        false, "mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN", "isMergeQueueEnabled":
        false, "isInMergeQueue": false, "reviewDecision": null, "viewerCanMergeAsAdmin":
        false, "mergedAt": null, "mergeCommit": null, "headRefOid": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b",
        "headRef": {"name": "fix/1"}, "headRepository": {"nameWithOwner": "acme/demo"},
        "baseRef": {"target": {"oid": "492e8709028327b5c4ad366bb33177427769cbf4",
        "statusCheckRollup": null}, "refUpdateRule": null, "rules": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}}, "commits": {"nodes": [{"commit":
        {"oid": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b", "message": "Add a line",
        "statusCheckRollup": null}}]}, "reviewThreads": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "userContentEdits": {"pageInfo":
        {"hasNextPage": false, "endCursor": null}, "nodes": []}, "timelineItems":
        {"filteredCount": 1, "pageInfo": {"hasNextPage": false, "endCursor": "MTc5ODc2MTYwMCww"},
        "nodes": [{"__typename": "PullRequestCommit", "id": "N_UHVsbFJlcXVlc3RDb21taXQ6MzAwMDAwMDAwOS9kMTdhYjFhZWIwZDFkOTFkM2M4OTU4ZmU0N2E3MjRjOGE1NWYyMzBi",
        "commit": {"oid": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b", "committedDate":
        "2027-01-01T00:00:00Z"}}]}}}}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query": "mutation($id0: ID!, $body0: String!, $id1: ID!) { q0: addComment(input:
      {subjectId: $id0, body: $body0}) { commentEdge { node { fullDatabaseId body
      } } } q1: minimizeComment(input: {subjectId: $id1, classifier: OUTDATED}) {
      clientMutationId } }", "variables": {"id0": "N_UHVsbFJlcXVlc3Q6MzAwMDAwMDAwOQ",
      "body0": "Card", "id1": "N_SXNzdWVDb21tZW50OjMwMDAwMDAwMDI"}}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/graphql
  response:
    body:
      string: '{"data": {"q0": {"commentEdge": {"node": {"fullDatabaseId": "3000000010",
        "body": "Card"}}}, "q1": {"clientMutationId": null}}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"context": "pipeline", "state": "success", "description": "Approved"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/repos/acme/demo/statuses/d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b
  response:
    body:
      string: '{"id": 3000000011, "state": "success", "context": "pipeline", "description":
        "Approved", "node_id": "N_U3RhdHVzQ29udGV4dDozMDAwMDAwMDEx", "url": "http://127.0.0.1/repos/acme/demo/statuses/3000000011",
        "creator": {"login": "maintainer", "id": 1002, "node_id": "N_VXNlcjoxMDAy",
        "type": "User", "site_admin": false, "url": "http://127.0.0.1/users/maintainer",
        "gravatar_id": ""}, "created_at": "2027-01-01T00:00:00Z", "updated_at": "2027-01-01T00:00:00Z"}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 201
      message: Created
- request:
    body: '{"query": "query($owner: String!, $name: String!, $path0: String!, $number2:
      Int!, $start: String, $branch3: String!, $commit4: String!, $path4: String!,
      $after: String, $depth: Int = 100) { q0: repository(owner: $owner, name: $name)
      { ...Facts settings: object(expression: $path0) { ...Text } } q1: viewer { login
      } q2: repository(owner: $owner, name: $name) { item: issueOrPullRequest(number:
      $number2) { ...Item } } q3: repository(owner: $owner, name: $name) { pullRequests(first:
      100, after: $start, headRefName: $branch3, orderBy: {field: CREATED_AT, direction:
      ASC}) { pageInfo { ...More } nodes { ...PullOutline } } } q4: repository(owner:
      $owner, name: $name) { commit: object(expression: $commit4) { oid } folder:
      object(expression: $path4) { ... on Tree { entries { name } } } } }\nfragment
      Facts on Repository { databaseId nameWithOwner url isInOrganization mergeCommitAllowed
      squashMergeAllowed rebaseMergeAllowed defaultBranchRef { name target { oid }
      ...Rules } }\nfragment Text on Blob { text isTruncated }\nfragment Item on IssueOrPullRequest
      { ...WholeIssue ...WholePull }\nfragment More on PageInfo { hasNextPage endCursor
      }\nfragment PullOutline on PullRequest { number title body headRefName baseRefName
      isCrossRepository pullState: state author { ...Who } ...Labels }\nfragment Rules
      on Ref { refUpdateRule { requiredStatusCheckContexts requiresSignatures requiresLinearHistory
      requiredApprovingReviewCount requiresCodeOwnerReviews } rules(first: 100, after:
      $after) { pageInfo { ...More } nodes { type parameters { ... on RequiredStatusChecksParameters
      { requiredStatusChecks { context integrationId } } ... on RequiredStatusChecksParameters
      { strictRequiredStatusChecksPolicy } ... on PullRequestParameters { requiredApprovingReviewCount
      requireCodeOwnerReview requireLastPushApproval } ... on PullRequestParameters
      { allowedMergeMethods } ... on MergeQueueParameters { mergeMethod } } } } }\nfragment
      WholeIssue on Issue { __typename id number title body createdAt updatedAt lastEditedAt
      locked issueState: state author { ...Who } ...Labels ...Edits ...IssueTimeline
      }\nfragment WholePull on PullRequest { ...PullOutline __typename id createdAt
      updatedAt lastEditedAt locked isDraft maintainerCanModify mergeable mergeStateStatus
      isMergeQueueEnabled isInMergeQueue reviewDecision viewerCanMergeAsAdmin mergedAt
      mergeCommit { oid } headRefOid headRef { name } headRepository { nameWithOwner
      } baseRef { target { oid ... on Commit { statusCheckRollup { state } } } ...Rules
      } commits(last: 1) { nodes { commit { ...Checks } } } reviewThreads(first: 10)
      { pageInfo { ...More } nodes { ...Thread } } ...Edits ...PullTimeline }\nfragment
      Who on Actor { __typename login }\nfragment Labels on Labelable { labels(first:
      100, after: $after) { pageInfo { ...More } nodes { id name } } }\nfragment Edits
      on Comment { userContentEdits(first: 100, after: $after) { pageInfo { ...More
      } nodes { editedAt editor { ...Who } } } }\nfragment IssueTimeline on Issue
      { timelineItems(first: $depth, after: $after, itemTypes: [ ISSUE_COMMENT, LABELED_EVENT,
      UNLABELED_EVENT, RENAMED_TITLE_EVENT, CLOSED_EVENT, REOPENED_EVENT, COMMENT_DELETED_EVENT,
      LOCKED_EVENT, UNLOCKED_EVENT, MARKED_AS_DUPLICATE_EVENT, BLOCKED_BY_ADDED_EVENT,
      CONVERTED_TO_DISCUSSION_EVENT, TRANSFERRED_EVENT ]) { filteredCount pageInfo
      { ...More } nodes { __typename ...Said ...IssueEvent } } }\nfragment Checks
      on Commit { oid message statusCheckRollup { contexts(first: 100, after: $after)
      { pageInfo { ...More } nodes { ...CommitStatus ...Job } } } }\nfragment Thread
      on PullRequestReviewThread { id path originalLine originalStartLine isResolved
      isOutdated ...ThreadComments }\nfragment PullTimeline on PullRequest { timelineItems(first:
      $depth, after: $after, itemTypes: [ ISSUE_COMMENT, LABELED_EVENT, UNLABELED_EVENT,
      RENAMED_TITLE_EVENT, CLOSED_EVENT, REOPENED_EVENT, COMMENT_DELETED_EVENT, MERGED_EVENT,
      PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT, HEAD_REF_DELETED_EVENT, HEAD_REF_RESTORED_EVENT,
      BASE_REF_CHANGED_EVENT, BASE_REF_FORCE_PUSHED_EVENT, BASE_REF_DELETED_EVENT,
      AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT, ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT,
      PULL_REQUEST_REVIEW, REVIEW_DISMISSED_EVENT, LOCKED_EVENT, UNLOCKED_EVENT, MARKED_AS_DUPLICATE_EVENT,
      BLOCKED_BY_ADDED_EVENT, CONVERTED_TO_DISCUSSION_EVENT, TRANSFERRED_EVENT, CONVERT_TO_DRAFT_EVENT,
      AUTO_MERGE_DISABLED_EVENT ]) { filteredCount pageInfo { ...More } nodes { __typename
      ...Said ...IssueEvent ...PullEvent } } }\nfragment Said on IssueComment { ...Written
      fullDatabaseId isMinimized }\nfragment IssueEvent on Node { id ... on LabeledEvent
      { createdAt actor { ...Who } label { name } } ... on UnlabeledEvent { createdAt
      actor { ...Who } label { name } } ... on RenamedTitleEvent { createdAt actor
      { ...Who } } ... on ClosedEvent { createdAt actor { ...Who } } ... on ReopenedEvent
      { createdAt actor { ...Who } } ... on CommentDeletedEvent { createdAt actor
      { ...Who } deletedCommentAuthor { ...Who } } ... on LockedEvent { createdAt
      actor { ...Who } } ... on UnlockedEvent { createdAt actor { ...Who } } ... on
      MarkedAsDuplicateEvent { createdAt actor { ...Who } } ... on BlockedByAddedEvent
      { createdAt actor { ...Who } } ... on ConvertedToDiscussionEvent { createdAt
      actor { ...Who } } ... on TransferredEvent { createdAt actor { ...Who } } }\nfragment
      CommitStatus on StatusContext { __typename context state description targetUrl
      createdAt }\nfragment Job on CheckRun { __typename databaseId name status conclusion
      title summary detailsUrl startedAt completedAt checkSuite { databaseId app {
      databaseId } workflowRun { databaseId event workflow { databaseId name } } }
      }\nfragment ThreadComments on PullRequestReviewThread { comments(first: 50,
      after: $after) { pageInfo { ...More } nodes { ...Written fullDatabaseId state
      pullRequestReview { id submittedAt } } } }\nfragment PullEvent on PullRequestTimelineItems
      { ... on PullRequestCommit { commit { oid committedDate } } ... on MergedEvent
      { createdAt actor { ...Who } result: commit { oid } } ... on HeadRefForcePushedEvent
      { createdAt actor { ...Who } result: afterCommit { oid } } ... on HeadRefDeletedEvent
      { createdAt actor { ...Who } } ... on HeadRefRestoredEvent { createdAt actor
      { ...Who } } ... on BaseRefChangedEvent { createdAt actor { ...Who } } ... on
      BaseRefForcePushedEvent { createdAt actor { ...Who } } ... on BaseRefDeletedEvent
      { createdAt actor { ...Who } } ... on AutomaticBaseChangeSucceededEvent { createdAt
      actor { ...Who } } ... on AddedToMergeQueueEvent { createdAt actor { ...Who
      } } ... on RemovedFromMergeQueueEvent { createdAt actor { ...Who } reason }
      ... on PullRequestReview { ...Written fullDatabaseId submittedAt reviewState:
      state result: commit { oid } } ... on ReviewDismissedEvent { createdAt actor
      { ...Who } previousReviewState review { id } } ... on ConvertToDraftEvent {
      createdAt actor { ...Who } } ... on AutoMergeDisabledEvent { createdAt actor
      { ...Who } } }\nfragment Written on Comment { id createdAt body lastEditedAt
      createdViaEmail authorAssociation author { ...Who } editor { ...Who } }", "variables":
      {"owner": "acme", "name": "demo", "path0": "HEAD:.github/pipeline.yml", "number2":
      2, "branch3": "fix/1", "commit4": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b",
      "path4": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b:"}}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: POST
    uri: http://127.0.0.1/graphql
  response:
    body:
      string: '{"data": {"q0": {"databaseId": 122619316, "nameWithOwner": "acme/demo",
        "url": "http://127.0.0.1/acme/demo", "isInOrganization": true, "mergeCommitAllowed":
        true, "squashMergeAllowed": true, "rebaseMergeAllowed": true, "defaultBranchRef":
        {"name": "main", "target": {"oid": "492e8709028327b5c4ad366bb33177427769cbf4"},
        "refUpdateRule": null, "rules": {"pageInfo": {"hasNextPage": false, "endCursor":
        null}, "nodes": []}}, "settings": null}, "q1": {"login": "maintainer"}, "q2":
        {"item": {"number": 2, "title": "Cassette: \"\u00e9\" \ud83d\udc1b", "body":
        "A fix", "headRefName": "fix/1", "baseRefName": "main", "isCrossRepository":
        false, "pullState": "OPEN", "author": {"__typename": "User", "login": "maintainer"},
        "labels": {"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes":
        []}, "__typename": "PullRequest", "id": "N_UHVsbFJlcXVlc3Q6MzAwMDAwMDAwOQ",
        "createdAt": "2027-01-01T00:00:00Z", "updatedAt": "2027-01-01T00:00:00Z",
        "lastEditedAt": null, "locked": false, "isDraft": false, "maintainerCanModify":
        false, "mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN", "isMergeQueueEnabled":
        false, "isInMergeQueue": false, "reviewDecision": null, "viewerCanMergeAsAdmin":
        false, "mergedAt": null, "mergeCommit": null, "headRefOid": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b",
        "headRef": {"name": "fix/1"}, "headRepository": {"nameWithOwner": "acme/demo"},
        "baseRef": {"target": {"oid": "492e8709028327b5c4ad366bb33177427769cbf4",
        "statusCheckRollup": null}, "refUpdateRule": null, "rules": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}}, "commits": {"nodes": [{"commit":
        {"oid": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b", "message": "Add a line",
        "statusCheckRollup": {"contexts": {"pageInfo": {"hasNextPage": false, "endCursor":
        "MA=="}, "nodes": [{"__typename": "StatusContext", "context": "pipeline",
        "state": "SUCCESS", "description": "Approved", "targetUrl": null, "createdAt":
        "2027-01-01T00:00:00Z"}]}}}}]}, "reviewThreads": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "userContentEdits": {"pageInfo":
        {"hasNextPage": false, "endCursor": null}, "nodes": []}, "timelineItems":
        {"filteredCount": 2, "pageInfo": {"hasNextPage": false, "endCursor": "MTc5ODc2MTYwMCwzMDAwMDAwMDEw"},
        "nodes": [{"__typename": "PullRequestCommit", "id": "N_UHVsbFJlcXVlc3RDb21taXQ6MzAwMDAwMDAwOS9kMTdhYjFhZWIwZDFkOTFkM2M4OTU4ZmU0N2E3MjRjOGE1NWYyMzBi",
        "commit": {"oid": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b", "committedDate":
        "2027-01-01T00:00:00Z"}}, {"__typename": "IssueComment", "id": "N_SXNzdWVDb21tZW50OjMwMDAwMDAwMTA",
        "createdAt": "2027-01-01T00:00:00Z", "body": "Card", "lastEditedAt": null,
        "createdViaEmail": false, "authorAssociation": "COLLABORATOR", "author": {"__typename":
        "User", "login": "maintainer"}, "editor": null, "fullDatabaseId": "3000000010",
        "isMinimized": false}]}}}, "q3": {"pullRequests": {"pageInfo": {"hasNextPage":
        false, "endCursor": "MCwy"}, "nodes": [{"number": 2, "title": "Cassette: \"\u00e9\"
        \ud83d\udc1b", "body": "A fix", "headRefName": "fix/1", "baseRefName": "main",
        "isCrossRepository": false, "pullState": "OPEN", "author": {"__typename":
        "User", "login": "maintainer"}, "labels": {"pageInfo": {"hasNextPage": false,
        "endCursor": null}, "nodes": []}}]}}, "q4": {"commit": {"oid": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b"},
        "folder": {"entries": [{"name": "1.txt"}, {"name": "README.md"}]}}}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"sha": "492e8709028327b5c4ad366bb33177427769cbf4", "merge_method": "squash"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: PUT
    uri: http://127.0.0.1/repos/acme/demo/pulls/2/merge
  response:
    body:
      string: '{"message": "Head branch was modified. Review and try the merge again.",
        "status": "409"}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 409
      message: Conflict
- request:
    body: '{"sha": "d17ab1aeb0d1d91d3c8958fe47a724c8a55f230b", "merge_method": "squash"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: PUT
    uri: http://127.0.0.1/repos/acme/demo/pulls/2/merge
  response:
    body:
      string: '{"sha": "e4c84177240cfc4ab53142c87490ffdca2d64fad", "merged": true,
        "message": "Pull Request successfully merged"}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"state": "closed", "state_reason": "completed"}'
    headers:
      X-GitHub-Api-Version:
      - '2022-11-28'
    method: PATCH
    uri: http://127.0.0.1/repos/acme/demo/issues/1
  response:
    body:
      string: '{"id": 3000000001, "node_id": "N_SXNzdWU6MzAwMDAwMDAwMQ", "number":
        1, "title": "Cassette: \"\u00e9\" \ud83d\udc1b", "body": "Steps", "user":
        {"login": "maintainer", "id": 1002, "node_id": "N_VXNlcjoxMDAy", "type": "User",
        "site_admin": false, "url": "http://127.0.0.1/users/maintainer", "gravatar_id":
        ""}, "author_association": "COLLABORATOR", "labels": [], "state": "closed",
        "locked": false, "active_lock_reason": null, "assignee": null, "assignees":
        [], "milestone": null, "created_at": "2027-01-01T00:00:00Z", "updated_at":
        "2027-01-01T00:00:00Z", "closed_at": "2027-01-01T00:00:00Z", "url": "http://127.0.0.1/repos/acme/demo/issues/1",
        "comments": 1, "state_reason": "completed", "closed_by": {"login": "maintainer",
        "id": 1002, "node_id": "N_VXNlcjoxMDAy", "type": "User", "site_admin": false,
        "url": "http://127.0.0.1/users/maintainer", "gravatar_id": ""}}'
    headers:
      Content-Type:
      - application/json; charset=utf-8
      Date:
      - Fri, 01 Jan 2027 00:00:00 GMT
    status:
      code: 200
      message: OK
version: 1
