a write waits for approval, and outlives its runner:
  - script: &refund
      source: |
        const { cents } = await bank.order();
        return bank.refund({ cents, receipt: new Uint8Array([255]) }).catch((e) => [e.code, e.message]);
      tools:
        bank:
          order: {effect: read, call: {gives: {cents: 900}}}
          refund: {effect: write, call: {gives: refunded}}
      authorize: {when: {refund: {gives: suspend}}, gives: true}
      journal: <dir>/journal
    gives: &suspended
      exitCode: 75
      error: {code: suspended}
      pending: [{seq: 2, name: bank.refund, effect: write, arguments: {cents: 900, receipt: {$hex: ff}}}]
    heard: {bank.order: [{}], bank.refund: [], authorize: [{seq: 1}, {seq: 2, suspended: false, approved: false}]}
  - open: {}
  - script: &approved {<<: *refund, decisions: [{action: approve, seq: 2}]}
    gives: {value: refunded, calls: [{seq: 1, replayed: true}, {seq: 2, ok: true}]}
    heard: {bank.order: [], bank.refund: [{cents: 900}], authorize: [{seq: 2, suspended: true, approved: true}]}
  - script: *approved
    gives: {value: refunded}
    heard: {bank.refund: []}

a refusal is thrown in the program:
  - script: *refund
    gives: *suspended
  - script: *refund
    gives: *suspended
  - script: {<<: *refund, decisions: [{action: refuse, seq: 2, reason: too much}]}
    gives: {value: [denied, !like too much]}
    heard: {bank.refund: []}

without a journal nothing waits:
  - script: {<<: *refund, journal: null}
    gives: {value: [denied, !like journal]}
    heard: {bank.refund: []}

an approval is for one program:
  - script: *refund
    gives: *suspended
  - script: {<<: *approved, source: "await bank.order(); return bank.refund({ cents: 90000 })"}
    gives: {error: {code: diverged}}
    heard: {bank.refund: []}
  - script: *approved
    gives: {value: refunded}

a journal in a store of one's own:
  - open: {}
  - script: {<<: *refund, journal: null, store: {}}
    gives: *suspended
    heard: {journal: [opened, closed]}
  - script: {<<: *approved, journal: null, store: {}}
    gives: {value: refunded}
    heard: {journal: [opened, closed], bank.order: [{}], bank.refund: [{cents: 900}]}

no call is made that the store has not taken:
  - open: {}
  - script: {<<: *refund, journal: null, store: {throws: {message: the disk is full}}}
    gives: {error: {code: journal_failed, message: !like the disk is full}}
    heard: {journal: [opened, closed], bank.order: []}

a write in doubt is settled:
  - script: &doubtful
      source: "return bank.refund().catch((e) => e.code)"
      tools: {bank: {refund: {effect: write, call: {throws: {code: timeout, message: no answer, inDoubt: true}}}}}
      journal: <dir>/journal
    gives: &doubt {exitCode: 75, error: {code: in_doubt}, pending: [{seq: 1, name: bank.refund, inDoubt: true}]}
  - script: *doubtful
    gives: *doubt
  - script: {<<: *doubtful, decisions: [{action: settle, seq: 1, result: {receipt: {$hex: ff}}}]}
    gives: {value: {receipt: {$hex: ff}}}
    heard: {bank.refund: [{}]}

a write in doubt is tried again:
  - script: *doubtful
    gives: *doubt
  - script:
      <<: *doubtful
      tools: {bank: {refund: {effect: write, call: {gives: refunded}}}}
      decisions: [{action: retry, seq: 1}]
    gives: {value: refunded}
    heard: {bank.refund: [{}, {}]}

a write that plainly fails is in no doubt:
  - script: {<<: *doubtful, tools: {bank: {refund: {effect: write, call: {throws: {code: declined, message: no}}}}}}
    gives: {value: declined}

a write that a cancel cuts short is in doubt:
  - script: {<<: *doubtful, tools: {bank: {refund: {effect: write, call: {cancels: true, waits: true}}}}}
    gives: {error: {code: canceled}}
  - script: *doubtful
    gives: *doubt
    heard: {bank.refund: [{}]}
