KubeControl:
  description: One provider unit's data, with its JSON values decoded.
  type: object
  properties:
    api-endpoints: { type: array, items: { type: string, pattern: "^https://[^\\s@?#]+$" } }
    creds:
      type: object
      additionalProperties:
        type: object
        properties:
          client_token: { type: [string, "null"] }
          secret-id: { type: [string, "null"] }
    ca-certificate-secret-id: { type: string }
    cluster-tag: { type: string, pattern: "^[\\w.-]{1,200}$" }
    registry-location: { type: string }
    taints:
      type: array
      items: { type: string, pattern: "^[\\w./-]+(=[\\w.-]*)?:(NoSchedule|PreferNoSchedule|NoExecute)$" }

BalancerRequest:
  type: object
  required: [protocol, port_mapping]
  properties:
    protocol: { enum: [tcp, udp, http, https] }
    port_mapping:
      type: object
      minProperties: 1
      maxProperties: 32
      propertyNames: { pattern: "^[1-9]\\d{0,4}$" }
      additionalProperties: { type: integer, minimum: 1, maximum: 65535 }
    backends: { type: array, items: { type: string } }
    algorithm: { type: array, items: { type: string } }
    sticky: { type: boolean }
    public: { type: boolean }
    tls_termination: { type: boolean }
    health_checks:
      type: array
      items:
        type: object
        required: [protocol]
        properties:
          protocol: { enum: [tcp, udp, http, https] }
          port: { type: integer, minimum: 1, maximum: 65535 }
          path: { type: [string, "null"] }
          interval: { type: integer, minimum: 1 }
          retries: { type: integer, minimum: 0 }
