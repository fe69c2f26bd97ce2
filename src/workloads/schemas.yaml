Places:
  description: Each kind that has objects of ours, with their namespace, as the record keeps them.
  type: array
  items:
    type: object
    required: [name, apiVersion, plural, namespaced]
    properties:
      name: { type: string }
      apiVersion: { type: string }
      plural: { type: string }
      namespaced: { type: boolean }
      namespace: { type: string }

Manifest:
  description: The least that a rendered object must have.
  type: object
  required: [apiVersion, kind, metadata]
  properties:
    apiVersion: { type: string, pattern: "^([a-z0-9][a-z0-9.-]*/)?[a-z0-9-]+$" }
    kind: { type: string, pattern: "^[A-Za-z][A-Za-z0-9-]*$" }
    metadata:
      type: object
      required: [name]
      properties:
        name: { type: string, minLength: 1 }
        namespace: { type: string }
