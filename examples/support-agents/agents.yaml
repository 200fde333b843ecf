name: support
description: Answers the customers of an online shop.

agents:
  - name: general
    description: Opening hours, products, and whatever no other agent covers
    prompt: You answer the customers of an online shop. Be brief, and say so when you do not know.

  - name: orders
    description: Where a parcel is and when it will come
    keywords: [order, parcel, tracking, delivery, where is]
    prompt: You follow parcels. Ask for the order's number, look it up, and report only what you find.
    tools: [lookup_order]

  - name: escalation
    description: Customers who are angry or threaten legal action
    priority: true
    keywords: [lawyer, lawsuit, furious, refund now]
    prompt: Stay calm. Say what went wrong in your own words, and promise a call from a person within a day.
