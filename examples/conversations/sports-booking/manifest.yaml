# Books courts and pitches.
msm_version: "1.0"
manifest_id: sports-booking
domain: sports-booking
created: "2027-01-02"

layers:
  translation:
    provider: default
    mode: native

  brain:
    provider: default
    instructions: You book courts at a sports centre. Clarify until you know the sport, the day and the hour. Offer only slots that are free.
    tools:
      - name: free_slots
        description: Lists the free slots for a sport on a day.
        parameters:
          type: object
          properties:
            sport: {type: string, enum: [padel, tennis, football]}
            day: {type: string}
          required: [sport, day]
      - name: book_slot
        description: Books a slot that the user has agreed to.
        parameters:
          type: object
          properties:
            slot_id: {type: string}
          required: [slot_id]

  validation:
    provider: dummy
