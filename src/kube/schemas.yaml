Kubeconfig:
  description: As base/yaml.ts reads it, so every scalar is a string or null.
  type: object
  required: [clusters]
  properties:
    current-context: &text { type: [string, "null"] }
    contexts:
      type: [array, "null"]
      items:
        type: object
        required: [name]
        properties:
          name: { type: string }
          context:
            type: [object, "null"]
            properties: { cluster: *text, user: *text, namespace: *text }
    clusters:
      type: array
      items:
        type: object
        required: [name, cluster]
        properties:
          name: { type: string }
          cluster:
            type: object
            properties:
              server: *text
              certificate-authority: *text
              certificate-authority-data: *text
              insecure-skip-tls-verify: *text
              tls-server-name: *text
              proxy-url: *text
    users:
      type: [array, "null"]
      items:
        type: object
        required: [name]
        properties:
          name: { type: string }
          user:
            type: [object, "null"]
            properties:
              token: *text
              tokenFile: *text
              client-certificate: *text
              client-certificate-data: *text
              client-key: *text
              client-key-data: *text
              username: *text
              as: *text
              exec:
                type: [object, "null"]
                properties: { command: *text }
              auth-provider:
                type: [object, "null"]
                properties: { name: *text }
