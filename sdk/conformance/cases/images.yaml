# Every name is that of the stage's own registry, since a missing image is pulled.

an image is loaded, changed and committed:
  - images.load: {file: <busybox>, name: &base "<server>/<name>:base"}
    gives: [{name: *base, id: !like "^sha256:"}]
  - run: {args: [sh, -c, "id -u; echo installed > /etc/tool"], image: *base, asRoot: true, draft: <name>}
    gives: {ok: true, stdout: "0\n"}
  - images.commit: {draft: <name>, name: &new "<server>/<name>:new"}
    gives: {name: *new}
  - drafts.discard: {name: <name>}
  - images.list: {}
    gives: !includes [{name: *base}, {name: *new}]
  - script: {source: cat /etc/tool, language: shell, image: *new}
    gives: {stdout: "installed\n"}
  - script: {source: print(1), language: python, image: *new}
    gives: {exitCode: 127, error: {message: !like "the image \\S+:new"}}
  - session: {image: *base}
  - session.run: {args: [sh, -c, "ls /bin/busybox /etc/tool"]}
    gives: {ok: false, stdout: "/bin/busybox\n"}
  - images.remove: {name: *new}
  - images.remove: {name: *new}
    throws: {code: not_found}

an image is pulled:
  - images.pull: {name: &pulled "<server>/<name>:1", onProgress: {}}
    gives: {name: *pulled}
    heard: {onProgress: !includes [{image: *pulled, done: 2048, total: 2048}]}
  - images.pull: {name: "<server>/<name>:absent"}
    throws: {code: not_found}
  - images.pull: {name: "<server>/<name>:private"}
    throws: {code: denied}
  - images.pull: {name: "<server>/Not A Name"}
    throws: {code: invalid}
