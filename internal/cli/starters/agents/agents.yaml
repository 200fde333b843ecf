# Each message goes to one agent: by keyword if it holds one, or else as a model chooses.
# `pipelain-mcp guide agents` lists every key, and shows how to add tools.
name: "starter"
description: Answers the customers of a small shop.

agents:
  - name: general
    description: Everything that no other agent covers
    prompt: You answer the customers of a small shop. Be brief, and say so when you do not know.

  - name: billing
    description: Invoices, charges and refunds
    keywords: [invoice, invoices, charge, refund]
    prompt: You help with bills. Ask for the invoice's number if you do not have it.
