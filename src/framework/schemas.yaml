Databag:
  type: object
  additionalProperties: { type: string }

GoalState:
  type: object
  required: [units]
  properties:
    units:
      type: object
      additionalProperties: &goal
        type: object
        required: [status]
        properties:
          status: { type: string }
    relations:
      type: [object, "null"]
      additionalProperties:
        type: object
        additionalProperties: *goal

Network:
  type: object
  properties:
    bind-addresses:
      type: array
      items:
        type: object
        properties:
          addresses:
            type: [array, "null"]
            items: { type: object, properties: { value: { type: string } } }
    ingress-addresses: { type: array, items: { type: string } }
    egress-subnets: { type: array, items: { type: string } }

CloudSpec:
  description: The model's cloud and its credential, as credential-get prints them.
  type: object
  properties:
    type: { type: string }
    endpoint: { type: string }
    identity-endpoint: { type: string }
    region: { type: string }
    skip-tls-verify: { type: boolean }
    cacertificates: { type: array, items: { type: string } }
    credential:
      type: object
      properties:
        auth-type: { type: string }
        attrs: { type: object, additionalProperties: { type: string } }
