wait-ready:
  description: Returns once every pod runs the current configuration, or fails with the cause.
  additionalProperties: false
  params:
    timeout:
      type: integer
      minimum: 1
      default: 600
      description: How many seconds to wait.
rollout:
  description: Replaces every pod, and waits as wait-ready does. Leader only.
  additionalProperties: false
  params:
    timeout:
      type: integer
      minimum: 1
      default: 600
      description: How many seconds to wait.
