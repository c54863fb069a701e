a draft is reviewed and applied:
  - files: {kept: "old\n", gone: "old\n"}
  - open: &project {policy: {files: {write: [<dir>]}}}
  - run: {args: [sh, -c, "echo new > kept; rm gone; echo hi > .envrc"], dir: <dir>, draft: <name>}
    gives:
      ok: true
      changes: &changes [{path: <dir>/.envrc, kind: added}, {path: <dir>/gone, kind: deleted}, {path: <dir>/kept, kind: modified}]
  - run: &look {args: [cat, kept, gone], dir: <dir>}
    gives: {stdout: "old\nold\n"}
  - drafts.list: {}
    gives: !includes [{name: <name>, added: 1, modified: 1, deleted: 1, grants: [<dir>]}]
  - drafts.changes: {name: <name>}
    gives: *changes
  - drafts.diff: {name: <name>, dir: <dir>, paths: [<dir>/kept]}
    gives: !like "(?s)^diff --git a/kept b/kept\n.*\n-old\n\\+new\n$"
  - drafts.apply: {name: <name>, paths: [<dir>/kept]}
    gives: {changes: [{path: <dir>/kept}], withheld: [], cautions: [], removed: false}
  - run: *look
    gives: {stdout: "new\nold\n"}
  - drafts.apply: {name: <name>}
    gives: {cautions: [{path: <dir>/.envrc}], removed: true}
  - drafts.changes: {name: <name>}
    throws: {code: not_found}

a conflict lists its paths:
  - files: {both: "old\n"}
  - open: *project
  - script: {source: "echo guest > both", language: shell, dir: <dir>, draft: <name>}
    gives: {ok: true, changes: [{path: <dir>/both, kind: modified}]}
  - files: {both: "the host's\n"}
  - drafts.apply: {name: <name>}
    throws: {code: conflict, paths: [<dir>/both]}
  - drafts.apply: {name: <name>, force: true}
    gives: {removed: true}

a session's draft has its cap:
  - open: *project
  - session: {draft: <name>, draftSize: 64KiB}
  - session.run: {args: [sh, -c, "head -c 1000000 /dev/zero > big"], dir: <dir>}
    gives: {error: {code: draft_limit}, changes: [{path: <dir>/big}]}
  - session.close:
  - drafts.discard: {name: <name>}
  - drafts.discard: {name: <name>}
    throws: {code: not_found}

# In Go the zero value means none, or all.
what is empty does not stand for none or for all:
  - only: [node, bun, deno, python, asyncio]
  - run: {args: ["true"], draft: ""}
    throws: {code: invalid, field: draft}
  - run: {args: ["true"], image: ""}
    throws: {code: invalid, field: image}
  - drafts.apply: {name: <name>, paths: []}
    throws: {code: invalid, message: !like empty}
  - drafts.diff: {name: <name>, raw: true}
    throws: {code: invalid, message: !like needs output}
