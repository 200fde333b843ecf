name: document-index
version: 1.0.0
description: Summarises each document in input/ and writes an index of them.

dispatch:
  max_parallel: 8

tools: [read_file, write_file, write_state, dispatch_task, cancel_pipeline]

steps:
  - id: step-01-digest
    can_goto: [step-02-index, step-03-partial-index]

  - id: step-02-index
    terminal: true

  - id: step-03-partial-index
    terminal: true
