openapi: 3.1.0
info:
  title: claw
  version: "1"
  description: 'Each token has one role, which each operation names. An error is {"error": TEXT}, and never means that a call may run. Beyond rate_limit it has the status 429. The routes under /v1/team are for claw itself.'
security: [{token: []}]
paths:
  /v1/decide:
    post:
      summary: Judge and record a call that the caller runs itself. Role agent.
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200": {$ref: "#/components/responses/Reply"}
        default: {$ref: "#/components/responses/Error"}
  /v1/call:
    post:
      summary: Judge a call of a skill or of a configured MCP server's tool, and run it. Role agent. It takes no cwd or workspace.
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200": {$ref: "#/components/responses/Reply"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals:
    get:
      summary: List the requests that wait. Role approver.
      parameters: [{name: all, in: query, schema: {type: boolean}}]
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Approval"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      summary: Show a request. Role approver.
      responses:
        "200": {$ref: "#/components/responses/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}/approve:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Let a held call run once. Role approver.
      requestBody: {$ref: "#/components/requestBodies/Answer"}
      responses:
        "200": {$ref: "#/components/responses/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}/reject:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      summary: Refuse a held call. The note reaches the agent. Role approver.
      requestBody: {$ref: "#/components/requestBodies/Answer"}
      responses:
        "200": {$ref: "#/components/responses/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit:
    get:
      summary: The latest records of the audit log, as they are stored. Role auditor.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 50}}
        - name: filters
          in: query
          description: since, until, agent, user, approver, session, tool, verdict, rule, host, path, event and text, as for claw audit list.
          schema: {type: object, additionalProperties: {type: string}}
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {type: array, items: {type: object}}}}}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      summary: Whether the gateway has a policy and its database, and is not stopping.
      security: []
      responses:
        "200": {description: It is ready.}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      summary: Counts and times, for Prometheus.
      security: []
      responses:
        "200": {description: In Prometheus's text format.}
  /healthz:
    get:
      summary: Whether the gateway has a working policy.
      security: []
      responses:
        "200": {description: It has.}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
  requestBodies:
    Call:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [tool]
            additionalProperties: false
            properties:
              tool: {type: string}
              server: {type: string}
              args: {type: object}
              cwd: {type: string}
              workspace: {type: string}
              session: {type: string}
              wait: {type: string, description: "How long a held call waits for a person, such as 60s."}
    Answer:
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              note: {type: string}
              for: {type: string, description: "With an approval, also grant what was held for this long, such as 1h."}
  responses:
    Reply:
      description: The verdict.
      content:
        application/json:
          schema:
            type: object
            required: [id, decision, reason, rules]
            properties:
              id: {type: string}
              decision: {enum: [allow, deny, require_approval]}
              reason: {type: string}
              rules: {type: array, items: {type: string}}
              approval: {type: string, description: The id of a held call's request.}
              result: {description: What the tool returned.}
              error: {type: string}
              failure: {type: object, properties: {code: {type: string}, message: {type: string}, call_id: {type: string}}}
    Approval: {description: The request., content: {application/json: {schema: {$ref: "#/components/schemas/Approval"}}}}
    Error:
      description: 400 for a malformed request, 401 without a token, 403 for another role's, 404, 409 if it cannot be answered, or 503.
      content: {application/json: {schema: {type: object, properties: {error: {type: string}}}}}
  schemas:
    Approval:
      type: object
      properties:
        id: {type: string}
        status: {enum: [pending, approved, rejected, used, granted, expired, asked_in_host]}
        tool: {type: string}
        reason: {type: string}
        call: {type: object}
        holds: {type: array, items: {type: object}}
        expires: {type: string, format: date-time}
