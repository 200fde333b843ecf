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
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Selector"}}}}
      responses: {"200": {$ref: "#/components/responses/Verdict"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/pipe-io:
    post:
      summary: What a pipe takes and gives
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Selector"}, {properties: {pipe_ref: {type: string}}}]}}}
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
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
  /v1/runs/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: A run
      responses: {"200": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Problem"}}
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
            schema: {type: object, required: [name], properties: {name: {type: string, minLength: 1}, files: {$ref: "#/components/schemas/Files"}}}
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
      summary: Delete a method, its versions and its runs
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
              properties: {files: {anyOf: [{$ref: "#/components/schemas/Files"}, {type: "null"}]}, expected_updated_at: {type: string}}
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

  /v1/files:
    get:
      summary: List stored files, newest first
      parameters:
        - {name: q, in: query, description: Text in the name, schema: {type: string}}
        - {name: kind, in: query, schema: {enum: [uploaded, generated, test]}}
        - {name: format, in: query, schema: {type: array, items: {type: string}}}
        - {name: method_id, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Page"}, default: {$ref: "#/components/responses/Problem"}}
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
      summary: Follow a signed link to read a file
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
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1}}
    Cursor: {name: cursor, in: query, description: A page's next_cursor, schema: {type: string}}
    Category: {name: type, in: query, schema: {enum: [llm, extract, img_gen, search, judgment, doc_gen]}}
    IdempotencyKey: {name: Idempotency-Key, in: header, description: The same key and body give the first run again, schema: {type: string, maxLength: 255}}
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
                  dry_run: {type: boolean}
                  model: {type: string}
                  reuse_run_id: {type: string}
                  max_calls: {type: integer, minimum: 1}
                  max_cost_usd: {type: number, exclusiveMinimum: 0}
  responses:
    Object: {description: The answer, content: {application/json: {schema: {type: object}}}}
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
