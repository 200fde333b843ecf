# Finds products and follows parcels for an online shop.
msm_version: "1.0"
manifest_id: ecommerce-retail
domain: ecommerce
region: gulf-arabic
created: "2027-01-02"

layers:
  translation:
    provider: default
    model: "@default-small"
    instructions: Leave brand names in Latin letters.

  brain:
    provider: default
    instructions: |
      You help the customers of an online shop. Quote prices and stock only from a search.
      Choose start_return for an item delivered in the last 14 days, and escalate an older one.
    actions: [start_return]
    tools:
      - name: search_products
        description: Lists the products that match, with price and stock.
        parameters:
          type: object
          properties:
            query: {type: string}
          required: [query]
      - name: order_status
        description: Says where an order is, or when it was delivered.
        parameters:
          type: object
          properties:
            order_id: {type: string}
          required: [order_id]

  validation:
    provider: dummy
    forbidden: [password, staff discount]
