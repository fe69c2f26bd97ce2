TokenReply:
  type: object
  required: [token]
  properties:
    token:
      type: object
      properties:
        application_credential:
          type: object
          properties:
            id: { type: string }
        user:
          type: object
          properties:
            id: { type: string }
            password_expires_at: { type: [string, "null"] }
            name: { type: string }
            domain:
              type: object
              properties:
                name: { type: string }
        project:
          type: object
          properties:
            id: { type: string }
            name: { type: string }
            domain:
              type: object
              properties:
                name: { type: string }
        roles:
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: { type: string }
        catalog:
          type: array
          items:
            type: object
            required: [endpoints]
            properties:
              type: { type: [string, "null"] }
              endpoints:
                type: array
                items:
                  type: object
                  required: [interface, url]
                  properties:
                    interface: { type: string }
                    url: { type: string }
                    region: { type: [string, "null"] }
                    region_id: { type: [string, "null"] }
