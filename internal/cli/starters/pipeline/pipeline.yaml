name: "starter"
version: 1.0.0

# Without this block, the steps run on your default model.
# model:
#   provider: anthropic
#   name: claude-sonnet-5-5
#   api_key: ${ANTHROPIC_API_KEY}   # from the .env beside this file

steps:
  - id: step-01-read

  - id: step-02-write
    terminal: true
