openapi: 3.1.0
info:
  title: pipelain-mcp run API
  version: 2.0.0
  description: >-
    Checks, runs and keeps AI methods. A read-only key may use the operations that are not marked x-writes.
    Unknown members of a request are ignored; known ones that this server cannot honour are refused.
security: [{key: []}]
paths:
  /health:
    get:
      summary: Whether the server can reach its database
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/version:
    get:
      summary: The protocol's version, the limits on a method and the extensions
      security: []
      responses:
        "200":
          description: The handshake
          content:
            application/json:
              schema:
                type: object
                required: [protocol_version, implementation, blob_store, extensions, limits]
                properties: {extensions: {type: array, items: {type: string}}}
  /openapi.json:
    get:
      summary: This document
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/me:
    get:
      summary: The key's name, as user_id, email and full_name
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/pipelex-api-keys:
    get:
      summary: The caller's own key, without its secret
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
    post:
      summary: Always refused. Only the operator makes keys
      x-writes: true
      responses: {default: {$ref: "#/components/responses/Problem"}}
  /v1/pipelex-api-keys/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    delete:
      summary: Revoke the caller's own key, whose id is its name
      x-writes: true
      responses: {"204": {description: It is done}, default: {$ref: "#/components/responses/Problem"}}
  /v1/pipelex-api-keys/{id}/rotate:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Give the caller's own key a new secret, and end the old one
      x-writes: true
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/organizations/memberships:
    get:
      summary: The server's one organization, team
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/organizations:
    post:
      summary: Always refused. A server is one organization
      x-writes: true
      responses: {default: {$ref: "#/components/responses/Problem"}}
  /v1/organizations/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    patch:
      summary: Always refused. Its name is fixed
      x-writes: true
      responses: {default: {$ref: "#/components/responses/Problem"}}
  /v1/organizations/{id}/branding:
    parameters: [{$ref: "#/components/parameters/ID"}]
    patch:
      summary: Always refused. It has no branding
      x-writes: true
      responses: {default: {$ref: "#/components/responses/Problem"}}
  /v1/branding:
    get:
      summary: No colours and no logos
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/onboarding/submit:
    post:
      summary: Always refused. There is no questionnaire
      x-writes: true
      responses: {default: {$ref: "#/components/responses/Problem"}}
  /v1/billing/subscription:
    get:
      summary: No plan, and leave to use the server
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/billing/plans:
    get:
      summary: No plans
      responses: {"200": {$ref: "#/components/responses/Nothing"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/billing/invoices:
    get:
      summary: No invoices
      responses: {"200": {$ref: "#/components/responses/Nothing"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/billing/portal:
    get:
      summary: Always refused. There is no billing
      responses: {default: {$ref: "#/components/responses/Problem"}}
  /v1/billing/checkout:
    post:
      summary: Always refused. There is no billing
      x-writes: true
      responses: {default: {$ref: "#/components/responses/Problem"}}
  /v1/billing/change-plan:
    post:
      summary: Always refused. There is no billing
      x-writes: true
      responses: {default: {$ref: "#/components/responses/Problem"}}

  /v1/models:
    get:
      summary: The presets, aliases and waterfalls by which a method may name models
      parameters: [{$ref: "#/components/parameters/Category"}]
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/models/check:
    get:
      summary: What one model reference stands for
      parameters:
        - {name: reference, in: query, required: true, schema: {type: string}, example: "@default-general"}
        - {$ref: "#/components/parameters/Category"}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/validate:
    post:
      summary: Check a method. An invalid one is an answer
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Selector"}, {properties: {render: {type: array, items: {enum: [markdown]}}}}]}}}
      responses: {"200": {$ref: "#/components/responses/Verdict"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/pipe-io:
    post:
      summary: What a pipe takes and gives
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: "#/components/schemas/Selector"}
                - properties: {pipe_ref: {type: string}, all_pipes: {type: boolean}, include_files: {type: boolean}}
      responses: {"200": {$ref: "#/components/responses/Verdict"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/resolve:
    post:
      summary: An MTHDS method's concepts and pipes, with every reference qualified, as its crate
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Selector"}
      responses: {"200": {$ref: "#/components/responses/Verdict"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/codegen:
    post:
      summary: A method's types, as source files with their lock
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: "#/components/schemas/Selector"}
                - required: [kind, target]
                  properties: {kind: {enum: [types]}, target: {enum: [ts-zod, python-pydantic, python-structures, go]}}
      responses: {"200": {$ref: "#/components/responses/Verdict"}, default: {$ref: "#/components/responses/Problem"}}

  /v1/start:
    post:
      summary: Start a run
      x-writes: true
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {$ref: "#/components/requestBodies/Run"}
      responses: {"202": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/execute:
    post:
      summary: Start a run and wait for it. A 202 names a run that goes on
      x-writes: true
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {$ref: "#/components/requestBodies/Run"}
      responses:
        "200":
          description: The run has completed
          content: {application/json: {schema: {type: object, required: [pipeline_run_id, state, main_stuff_name, pipe_output]}}}
        "202": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs:
    get:
      summary: List runs, newest first
      parameters:
        - {name: method_id, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {type: array, items: {$ref: "#/components/schemas/Status"}}}
        - {$ref: "#/components/parameters/CreatedBy"}
        - {$ref: "#/components/parameters/CreatedFrom"}
        - {$ref: "#/components/parameters/CreatedTo"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: A run, with its inputs and the texts of its bundles
      responses: {"200": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Problem"}}
    put:
      summary: Cancel a run. No other change is taken
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [status]
              properties:
                status: {enum: [CANCELLED]}
      responses: {"204": {description: It is done}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}/files:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: The files that a run took, gave and made on its way
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}/status:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: Where a run stands
      parameters:
        - {name: wait_ms, in: query, description: "Hold the answer until the run ends or asks, for at most 25 seconds", schema: {type: integer, minimum: 1}}
      responses: {"200": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}/progress:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: Where each of a run's steps stands
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}/results:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: The results of a completed run. Any other gives 409, as run.not_finished or run.failed
      parameters:
        - name: artifacts
          in: query
          explode: false
          schema: {type: array, items: {enum: [main_stuff, working_memory, tokens_usages, pipe_io_contracts, input_form, output_form, graph_spec]}}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}/steps:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: The prompts, replies and outputs of a run's steps
      parameters:
        - {name: step, in: query, description: "A path, a pipe ref or a pipe code", schema: {type: string}}
        - {$ref: "#/components/parameters/Limit"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Stop a run. One that has ended stays as it is
      x-writes: true
      responses: {"200": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}/answers:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Answer the question that a run waits on
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [question_id, answer], properties: {question_id: {type: string}, answer: {type: string}}}
      responses: {"200": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Problem"}}

  /v1/methods:
    get:
      summary: List saved methods, newest first
      parameters:
        - {name: q, in: query, description: Text in the name or the description, schema: {type: string}}
        - {name: published, in: query, schema: {type: boolean}}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
    post:
      summary: Save a new method
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties: {name: {type: string, minLength: 1}, files: {$ref: "#/components/schemas/Files"}, input_data: {type: object}}
      responses: {"201": {$ref: "#/components/responses/Method"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: A method, with links to the files of its draft
      responses: {"200": {$ref: "#/components/responses/Method"}, default: {$ref: "#/components/responses/Problem"}}
    patch:
      summary: Rename a method
      x-writes: true
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string, minLength: 1}}}}}}
      responses: {"200": {$ref: "#/components/responses/Method"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      summary: Delete a method, its versions, its examples and its runs
      x-writes: true
      responses: {"202": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/draft:
    parameters: [{$ref: "#/components/parameters/ID"}]
    put:
      summary: Replace the draft, if expected_updated_at is absent or still its token
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [files]
              properties:
                files: {anyOf: [{$ref: "#/components/schemas/Files"}, {type: "null"}]}
                input_data: {type: [object, "null"], description: "An editor's form. If absent it is kept, and null clears it"}
                expected_updated_at: {type: string}
      responses: {"200": {$ref: "#/components/responses/Method"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/publish:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Make the draft a version. The outcome is published, unchanged or refused
      x-writes: true
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [expected_draft_updated_at], properties: {expected_draft_updated_at: {type: string}}}}}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/versions:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: List a method's versions, newest first
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/Cursor"}]
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/versions/{n}:
    parameters: [{$ref: "#/components/parameters/ID"}, {name: "n", in: path, required: true, schema: {type: integer, minimum: 1}}]
    get:
      summary: A version, with links to its files
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/draft/files/from-file:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Put a stored file into the draft
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [file_id, path]
              properties:
                file_id: {type: string}
                path: {type: string, minLength: 1}
                expected_updated_at: {type: string}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/copy:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Save a new method with this one's draft, form and examples
      x-writes: true
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [destination_org_id]
              properties:
                destination_org_id: {enum: [team]}
                name: {type: string, minLength: 1}
                expected_draft_updated_at: {type: string}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/copies:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: List the copies that were made of a method, oldest first
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}

  /v1/methods/{id}/examples:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: List a method's examples, oldest first
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
    post:
      summary: Save named inputs, and the run that used them
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, inputs]
              properties:
                name: {type: string, minLength: 1, maxLength: 200}
                inputs: {type: object}
                run_id: {type: string}
      responses: {"201": {$ref: "#/components/responses/Example"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/examples/assistant-save:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Write over an assistant's own example if nobody has changed it, or else save a new one. The outcome is kept or created
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, inputs]
              properties:
                name: {type: string, minLength: 1, maxLength: 200}
                inputs: {type: object}
                example_id: {type: string}
                input_revision: {type: integer, minimum: 1}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/examples/{example}:
    parameters: [{$ref: "#/components/parameters/ID"}, {$ref: "#/components/parameters/Example"}]
    get:
      summary: An example
      responses: {"200": {$ref: "#/components/responses/Example"}, default: {$ref: "#/components/responses/Problem"}}
    patch:
      summary: Rename an example or change its inputs, which raises its revision and forgets its run
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string, minLength: 1, maxLength: 200}
                inputs: {type: object}
      responses: {"200": {$ref: "#/components/responses/Example"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      summary: Delete an example
      x-writes: true
      responses: {"204": {description: It is done}, default: {$ref: "#/components/responses/Problem"}}
  /v1/methods/{id}/examples/{example}/latest-run:
    parameters: [{$ref: "#/components/parameters/ID"}, {$ref: "#/components/parameters/Example"}]
    put:
      summary: Note the run that used an example at that revision. The outcome is recorded or stale
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [run_id, input_revision]
              properties:
                run_id: {type: string, minLength: 1}
                input_revision: {type: integer, minimum: 1}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}

  /v1/files:
    get:
      summary: List stored files, newest first
      parameters:
        - {name: q, in: query, description: Text in the name, schema: {type: string}}
        - {name: kind, in: query, schema: {enum: [uploaded, generated, test]}}
        - {name: format, in: query, schema: {type: array, items: {type: string}}}
        - {name: media_type, in: query, schema: {type: array, items: {type: string}}}
        - {name: method_id, in: query, description: "The files that its runs and examples took or made, and its test files", schema: {type: string}}
        - {name: run_id, in: query, description: "Its outputs and inline inputs, in the order of their URIs", schema: {type: string}}
        - {$ref: "#/components/parameters/CreatedBy"}
        - {$ref: "#/components/parameters/CreatedFrom"}
        - {$ref: "#/components/parameters/CreatedTo"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/files/by-uri:
    get:
      summary: The file at a storage URI, if there is one
      parameters:
        - {name: uri, in: query, required: true, schema: {type: string}, example: "pipelex-storage://local/fl_x.pdf"}
        - {name: run_id, in: query, schema: {type: string}}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/files/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: A file, with the methods, examples and runs that use it
      parameters:
        - {name: uses_limit, in: query, schema: {type: integer, minimum: 1}}
        - {name: uses_cursor, in: query, schema: {type: string}}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
    patch:
      summary: Rename a file. It keeps its extension and its URI
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, minLength: 1, maxLength: 512}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/files/links:
    post:
      summary: Get a link or an error for each file, in order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [files]
              properties:
                files: {type: array, maxItems: 100, items: {type: object, properties: {file_id: {type: string}, uri: {type: string}}}}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/files/archives:
    post:
      summary: Get a link to a zip of some files, or of a run's inputs and outputs
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                file_ids: {type: array, items: {type: string}}
                run_id: {type: string}
                name: {type: string, maxLength: 512}
      responses: {"202": {$ref: "#/components/responses/Archive"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/files/archives/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: An archive of the last day, with a new link
      responses: {"200": {$ref: "#/components/responses/Archive"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/upload:
    post:
      summary: Store a file, and get its storage URI
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [filename, data]
              properties:
                filename: {type: string, minLength: 1}
                data: {type: string, format: byte}
                content_type: {type: string}
                kind: {enum: [uploaded, test]}
                method_id: {type: string, description: Only with the kind test}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/upload/grant:
    post:
      summary: Get a storage URI, and a link to which to PUT a large file
      x-writes: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [filename, size]
              properties: {filename: {type: string, minLength: 1}, content_type: {type: string}, size: {type: integer, minimum: 0}}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/blobs/missing:
    post:
      summary: Get a link for each of a method's files that the server lacks
      x-writes: true
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [blobs], properties: {blobs: {type: array, items: {$ref: "#/components/schemas/Blob"}}}}}}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/resolve-storage-url:
    post:
      summary: Get a link to a stored file
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [uri], properties: {uri: {type: string}}}}}}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/resolve-storage-url/bulk:
    post:
      summary: Get a link or an error for each URI, in order
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [uris], properties: {uris: {type: array, maxItems: 100, items: {type: string}}}}}}
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/blobs:
    parameters:
      - {name: terms, in: query, required: true, schema: {type: string}}
      - {name: signature, in: query, required: true, schema: {type: string}}
    get:
      summary: Follow a signed link to read a file or an archive
      security: []
      responses: {"200": {description: The file's bytes}, default: {$ref: "#/components/responses/Problem"}}
    put:
      summary: Follow a signed link to send a file
      security: []
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses: {"204": {description: The bytes are stored}, default: {$ref: "#/components/responses/Problem"}}

  /api/health:
    get:
      summary: Whether the conversation given as `serve DIR` can answer
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, default: {$ref: "#/components/responses/Error"}}
  /api/run:
    post:
      summary: One turn of the conversation given as `serve DIR`
      x-writes: true
      parameters: [{name: debug, in: query, description: Add the trace's payload, schema: {type: boolean}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string, minLength: 1, maxLength: 4096}
                modality: {enum: [text, voice, image]}
                session_id: {type: string, maxLength: 256}
                history: {type: array, maxItems: 50, items: {type: object, required: [role, content], properties: {role: {enum: [user, assistant]}, content: {type: string}}}}
                tool_results: {type: array, items: {type: object, required: [tool_name], properties: {tool_name: {type: string}, status: {type: string}, output: {}}}}
      responses:
        "200":
          description: The reply, or the tool that the caller should run
          content: {application/json: {schema: {type: object, required: [output, session_id, trace_id, total_latency_ms, layers]}}}
        "202": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: "From `pipelain-mcp serve keys add NAME`"}
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string, minLength: 1}}
    Example: {name: example, in: path, required: true, schema: {type: string, minLength: 1}}
    CreatedBy: {name: created_by, in: query, description: "A key's name, or me", schema: {type: string}}
    CreatedFrom: {name: created_from, in: query, description: Inclusive, schema: {type: string, format: date-time}}
    CreatedTo: {name: created_to, in: query, description: Inclusive, schema: {type: string, format: date-time}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1}}
    Cursor: {name: cursor, in: query, description: A page's next_cursor, schema: {type: string}}
    Category: {name: type, in: query, schema: {enum: [llm, extract, img_gen, search, judgment, doc_gen]}}
    IdempotencyKey: {name: Idempotency-Key, in: header, description: The same key and body give the first answer again, schema: {type: string, maxLength: 255}}
  requestBodies:
    Run:
      required: true
      content:
        application/json:
          schema:
            allOf:
              - {$ref: "#/components/schemas/Selector"}
              - properties:
                  pipe_code: {type: string}
                  inputs: {type: object, examples: [{who: Ada}]}
                  output_name: {type: string}
                  output_multiplicity: {anyOf: [{type: boolean}, {type: integer, minimum: 1, maximum: 1000}]}
                  dynamic_output_concept_ref: {type: string}
                  dry_run: {type: boolean}
                  model: {type: string}
                  reuse_run_id: {type: string}
                  max_calls: {type: integer, minimum: 1}
                  max_cost_usd: {type: number, exclusiveMinimum: 0}
  responses:
    Object: {description: The answer, content: {application/json: {schema: {type: object}}}}
    Nothing: {description: An empty list, content: {application/json: {schema: {type: array, maxItems: 0}}}}
    Example:
      description: The example
      content: {application/json: {schema: {type: object, required: [example_id, method_id, name, inputs, input_revision, latest_run_id]}}}
    Archive:
      description: The archive. It has a url unless one of its files has been removed
      content: {application/json: {schema: {type: object, required: [archive_id, name, state, file_count], properties: {state: {enum: [ready, failed]}}}}}
    Health: {description: It can, content: {application/json: {schema: {type: object, required: [status]}}}}
    Run: {description: The run, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
    Problem: {description: "Why there is no answer, and what to do", content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    Error:
      description: Why there is no answer
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}, details: {$ref: "#/components/schemas/Problem"}}}}}
    Page:
      description: Part of a listing, which only a null next_cursor ends
      content:
        application/json:
          schema: {type: object, required: [items, next_cursor], properties: {items: {type: array, items: {type: object}}, next_cursor: {type: [string, "null"]}}}
    Verdict:
      description: The verdict and, for a valid method, what was asked for
      content:
        application/json:
          schema: {type: object, required: [is_valid, message], properties: {is_valid: {type: boolean}, errors: {type: array, items: {$ref: "#/components/schemas/Item"}}}}
    Method:
      description: The method. Its updated_at is the draft's token
      content:
        application/json:
          schema:
            type: object
            required: [method_id, name, created_at, updated_at]
            properties: {method_id: {type: string}, name: {type: string}, updated_at: {type: string}, latest_version: {type: integer}, files: {type: array}}
  schemas:
    Selector:
      type: object
      description: Names a method by one of files, method_ref and method_id. A run may give a bare method_id beside files, to be listed under it.
      properties:
        files: {$ref: "#/components/schemas/Files"}
        dependencies: {type: object, additionalProperties: {$ref: "#/components/schemas/Files"}}
        method_ref: {type: string, description: "A public repository, as github.com/OWNER/REPO[/SELECTOR][@TAG]"}
        method_id: {type: string, description: "mt_x for the newest version, mt_x@3 or mt_x@draft"}
    Files:
      type: object
      description: A method's files, by path
      additionalProperties:
        anyOf:
          - {type: string}
          - {type: object, required: [base64], additionalProperties: false, properties: {base64: {type: string, format: byte}}}
          - {$ref: "#/components/schemas/Blob"}
      examples:
        - main.mthds: |
            domain = "demo"
            main_pipe = "greet"

            [pipe.greet]
            type = "PipeCompose"
            description = "Greet"
            inputs = { who = "Text" }
            output = "Text"
            template = "Hello $who"
    Blob:
      type: object
      required: [sha256, size]
      additionalProperties: false
      properties: {sha256: {type: string, pattern: "^[0-9a-f]{64}$"}, size: {type: integer, minimum: 0}}
    Status: {enum: [PENDING, STARTED, RUNNING, COMPLETED, FAILED, CANCELLED, TERMINATED, TIMED_OUT]}
    Run:
      type: object
      required: [pipeline_run_id, status, created_at]
      properties:
        pipeline_run_id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
        method_id: {type: string}
        method_version: {anyOf: [{type: integer}, {const: draft}]}
        error: {$ref: "#/components/schemas/Problem"}
        question: {type: object, required: [question_id, text, asked_at]}
    Item:
      type: object
      required: [code, detail]
      properties: {code: {type: string}, detail: {type: string}, location: {type: object}, suggestions: {type: array, items: {type: string}}}
    Problem:
      type: object
      required: [type, title, detail, code, domain, retry, next_step]
      properties:
        code: {type: string, examples: [run.not_found]}
        detail: {type: string}
        domain: {enum: [input, method, account, operator, runtime]}
        retry: {enum: ["yes", "no", outcome_unknown]}
        retry_after: {type: number}
        next_step: {type: object, required: [kind, detail]}
        errors: {type: array, items: {$ref: "#/components/schemas/Item"}}
        request_id: {type: string}
