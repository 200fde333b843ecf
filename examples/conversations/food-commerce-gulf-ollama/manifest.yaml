# Takes food orders in Gulf Arabic on a local model: ollama pull qwen2.5:3b
msm_version: "1.0"
manifest_id: food-commerce-gulf-ollama
domain: food-commerce
region: gulf-arabic
created: "2027-01-02"

layers:
  translation:
    provider: ollama
    model: qwen2.5:3b
    glossary:
      ابي: I want
      سفري: to take away

  brain:
    provider: ollama
    model: qwen2.5:3b
    instructions: |
      You take orders for a burger restaurant. Look at the menu before you quote a price.
      Ask for the address before you confirm an order. Escalate an allergy or a refund.
    tools:
      - name: search_menu
        description: Lists the dishes that match, with their prices.
        parameters:
          type: object
          properties:
            query: {type: string}
          required: [query]

  validation:
    provider: dummy
    max_length: 600
