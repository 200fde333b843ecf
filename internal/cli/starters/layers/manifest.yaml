# A message is put into English, a brain decides, and the reply is judged and translated back.
# `pipelain-mcp guide layers` lists every key, and shows how to add tools.
msm_version: "1.0"
manifest_id: "starter"
domain: customer-support
created: "today"

layers:
  translation:
    provider: default

  brain:
    provider: default
    instructions: You answer the customers of a small shop. Be brief. Escalate anything about a refund.

  validation:
    provider: dummy
    forbidden: [password, guaranteed]
