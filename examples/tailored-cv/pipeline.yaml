name: tailored-cv
version: 1.0.0
description: Fits the profile in input/ to a job posting, and prints the CV as a PDF.

steps:
  - id: step-01-job
    tools: [fetch_page, write_state, cancel_pipeline]

  - id: step-02-draft
    tools: [read_file, write_file, write_state]

  - id: step-03-print
    tools: [render_pdf]
    terminal: true
