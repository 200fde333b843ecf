# Books visits by tradespeople, on a local model: ollama pull qwen2.5:3b
msm_version: "1.0"
manifest_id: service-booking-ollama
domain: service-booking
region: gulf-arabic
created: "2027-01-02"

layers:
  translation:
    provider: ollama
    model: qwen2.5:3b

  brain:
    provider: ollama
    model: qwen2.5:3b
    instructions: You book home visits. Clarify until you know the service, the district and the time. Escalate a gas leak or a flood.
    tools:
      - name: create_booking
        description: Books a visit and returns its reference.
        parameters:
          type: object
          properties:
            service: {type: string, enum: [cleaning, plumbing, electrical, air_conditioning]}
            district: {type: string}
            time: {type: string}
          required: [service, district, time]

  validation:
    provider: dummy
