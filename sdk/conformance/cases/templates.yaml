rendering is one pass:
  - render: {text: "{{ base }}/{{ path | urlencode }} {{ again }}", context: {base: /api, path: a é, again: "{{ base }}"}}
    gives: "/api/a%20%C3%A9 {{ base }}"

a missing path is an error only if strict:
  - render: {text: "a\n[{{ absent }}]", context: {}}
    gives: "a\n[]"
  - render: {text: "a\n[{{ absent }}]", context: {}, strict: true}
    throws: {code: bad_template, message: !like absent, line: 2, column: 5}

only marked fields are rendered, or get secrets:
  - applyTemplates: &check
      schema: {properties: {url: {x-templatable: true}, token: {x-secret: true}}}
      config: {url: "{{ base }}?${{ secrets.KEY }}", token: "${{ secrets.KEY }}", script: "{{ base }}", retries: 3}
      context: {base: /api}
      secrets: {KEY: hunter22}
    gives: {value: {url: "/api?${{ secrets.KEY }}", token: hunter22, script: "{{ base }}", retries: 3}}
  - applyTemplates: {<<: *check, secrets: {OTHER: hunter22}}
    throws: {code: bad_template, field: token, message: !like KEY}
  - applyTemplates: {<<: *check, context: {}, strict: true}
    throws: {code: bad_template, field: url, line: 1}
