findings:
  description: Lists what is wrong, worst first.
  additionalProperties: false
  params:
    limit:
      type: integer
      minimum: 1
      default: 10
      description: The most findings to list.
