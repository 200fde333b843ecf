# Takes food orders by rules alone, so it runs with no model and no key.
msm_version: "1.0"
manifest_id: food-commerce-gulf-dummy
domain: food-commerce
region: gulf-arabic
created: "2027-01-02"

layers:
  translation:
    provider: dummy
    glossary:
      ابي: I want
      اطلب: to order
      برغر: a burger
      وبيبسي: and a Pepsi
      وين: where is
      طلبي: my order
      تمام، وصلنا طلبك. وين نوصله لك؟: We have your order. Where should we deliver it?

  brain:
    provider: dummy
    tools:
      - name: track_order
        description: Finds the customer's latest order and says where it is.
    rules:
      - keywords: [where is, late]
        tool: track_order
        reply: "Your order is {result}."
      - keywords: [order, burger, pizza, shawarma]
        reply: We have your order. Where should we deliver it?
      - action: clarify
        reply: Could you tell me more about what you need?

  validation:
    provider: dummy
