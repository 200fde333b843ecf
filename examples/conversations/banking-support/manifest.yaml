# Answers a bank's customers, and keeps card numbers out of replies.
msm_version: "1.0"
manifest_id: banking-support
domain: banking
region: gulf-arabic
created: "2027-01-02"

layers:
  translation:
    provider: default

  brain:
    provider: default
    instructions: |
      You help the signed-in customers of a bank. Give figures only from a tool's result, and refer to a card by its last four digits.
      Freeze a lost card before anything else. Escalate a payment that the customer does not recognise.
    tools:
      - name: account_summary
        description: Gives the customer's balances, cards and latest payments.
      - name: freeze_card
        description: Stops a card from being used.
        parameters:
          type: object
          properties:
            last_four: {type: string}
          required: [last_four]

  validation:
    provider: default
    instructions: Block a reply that asks for a PIN, a password or a one-time code, or that recommends an investment.
    forbidden: [guaranteed return, risk free]

hooks:
  card_numbers:
    provider: dummy
    point: before:brain
