# What the charm stores. Later releases must read all of it: see docs/explanation/architecture.md.
Identity:
  description: The Juju secret openstack-integrator-state.
  type: object
  required: [format, outcome-key]
  properties:
    format: { type: string }
    outcome-key: { type: string }
    digest-key: { type: string }
    cluster-id: { type: string }
    cluster-name: { type: string }
    release: { type: string, pattern: "^\\d+$" }
    kube-control: { type: string, description: KubeControlDefaults as JSON. }

Outcomes:
  description: What the leader last found, in the peer relation.
  type: object
  required: [format]
  properties:
    format: { type: integer }
    login: &login
      type: object
      required: [digest, state, at, dueAt]
      properties:
        digest: { type: string }
        state: { enum: [accepted, refused, failed] }
        at: { type: number }
        dueAt: { type: number }
        finding: &finding
          tsType: import("../../../base/finding.ts").Finding
          type: object
          required: [severity, reason, message]
          properties:
            severity: { enum: [blocked, waiting] }
            reason: { type: string }
            message: { type: string }
        account:
          type: object
          required: [regions, services, names]
          properties:
            regions: { type: array, items: { type: string } }
            services: { type: array, items: { type: string } }
            names: { type: object, additionalProperties: { type: string } }
            endpoints: { type: object, additionalProperties: { type: string } }
            caExpiresAt: { type: number }
            projectId: { type: string }
            plainHosts: { type: array, items: { type: string } }
            roles: { type: array, items: { type: string } }
            elsewhere: { type: object, additionalProperties: { type: string } }
            expiresAt: { type: number }
        # Why the last try got no answer, where an earlier answer stands.
        outage: *finding
        hasGap: { type: boolean, description: The catalog has been read again for a service that it lacks. }
    runningLogin: *login
    otherLogins: { type: array, items: *login }
    cloud:
      description: The last check of what the options and the nodes name in the cloud.
      type: object
      required: [login, asked, dueAt, faults, ids]
      properties:
        login: { type: string }
        asked: { type: string }
        suspected: { type: string }
        dueAt: { type: number }
        faults: { type: object, additionalProperties: *finding }
        ids: { type: object, additionalProperties: { type: string } }
        remarks: { type: object, additionalProperties: { type: string } }
        serverZones: { type: array, items: { type: string } }
        unchecked: { type: string }
        refusals:
          { type: array, items: *finding, description: The services that answer and would turn the programs away. }
        outlook:
          description: What may become a fault, as the hourly check last found it.
          type: object
          required: [dueAt, quotas, notices]
          properties:
            dueAt: { type: number }
            project: { type: string }
            quotas:
              tsType: readonly import("../../../openstack/quotas.ts").Quota[]
              type: array
              items: { type: object, required: [service, resource, used, limit] }
            notices: &notices
              tsType: readonly import("../../../base/notice.ts").Notice[]
              type: array
              items: { type: object, required: [reason, message] }
        # Why Nova has not confirmed the nodes.
        unconfirmed: *finding
        nodes:
          type: object
          required: [asked, unknown, unknownNames, misnamed]
          properties:
            asked: { type: integer }
            unknown: { type: integer }
            unknownNames: { type: array, items: { type: string } }
            misnamed: { type: array, items: { type: string } }
            absent:
              description: The nodes that the cloud controller would not find, also outside node-selector.
              type: array
              items: { type: string }
            areNamesakes: { type: boolean, description: Only their names tie the nodes to this project's servers. }
    services:
      description: By name, the services of the cloud as the leader last found them.
      type: object
      additionalProperties:
        type: object
        required: [host]
        properties:
          host: { type: string }
          hasAnswered: { type: boolean }
          fault: *finding
    # What the leader last found among users' objects that post no warning.
    remarks: *notices
    apply:
      type: object
      required: [digest, since, refusals]
      properties:
        digest: { type: string }
        since: { type: number }
        refusals: { type: object, additionalProperties: *finding }
    balancers:
      type: object
      additionalProperties:
        type: object
        required: [relation, consumer, request]
        properties:
          relation: { type: string }
          consumer: { type: string }
          request: { type: string }
          digest: { type: string }
          dueAt: { type: number }
          address: { type: string }
          port: { type: integer }
          keptSources:
            description: Its sources, where a new balancer would get others. An empty list means anywhere.
            type: array
            items: { type: string }
          finding: *finding
          fate: { enum: [consumer-leaving, deleting, kept] }
    removalToken:
      description: Which token of the removal account is the current one, and what it has been open to.
      type: object
      required: [generation, holders]
      properties:
        generation: { type: integer }
        holders: { type: array, items: { type: string } }
        login: { type: string }
    consents:
      description: Keyed digests of the harms that an operator has confirmed, while they are pending.
      type: array
      items: { type: string }
    losses:
      description: What users have lost with consent. Each stands while its option keeps this remembered value.
      type: array
      items:
        type: object
        required: [option, message]
        properties:
          option: { type: string }
          value: { type: string }
          message: { type: string }
    isClusterEmpty: { type: boolean, description: The cluster in the identity held nothing of ours when last seen. }
    frozenClients: { type: array, items: { type: string } }
    beacon: { type: string }
    mayNotPostEvents: { type: boolean }
    rollbacks: { type: integer }
    seen:
      description: The leader, the version of Kubernetes and the release, as the history last knew them.
      type: object
      additionalProperties: { type: string }
    options:
      description: The options as last seen. A value that starts with `#` is a keyed digest.
      type: object
      additionalProperties: { type: string }
    open: &open
      type: object
      additionalProperties:
        type: object
        required: [since, level, text]
        properties:
          since: { type: number }
          level: { type: string }
          text: { type: string }
          isOfCluster: { type: boolean }
    history:
      type: array
      items:
        type: object
        required: [at, kind, text]
        properties:
          at: { type: number }
          kind: { type: string }
          text: { type: string }
          ms: { type: number }

RemovalPlan:
  description: Unit state, which outlives the relations.
  type: object
  required: [format]
  properties:
    format: { type: integer }
    endsAt: { type: number }
    finished: { type: boolean }
    isElsewhere: { type: boolean, description: The options now name another cluster than the access does. }
    generation: { type: integer, description: Of the token in the access. Unset for the first. }
    access:
      tsType: import("../../../kube/access.ts").ClusterAccess
      type: object
      required: [source, servers]
      properties:
        source: { type: string }
        servers: { type: array, items: { type: string } }

UnitNotes:
  description: Unit state. What this unit has seen, and may not be able to see again.
  type: object
  required: [format]
  properties:
    format: { type: integer }
    kubeControl:
      description: The ids of the secrets that kube-control last named.
      type: object
      required: [relation, tokens, authorities]
      properties:
        relation: { type: string }
        tokens: { type: array, items: { type: string } }
        authorities: { type: array, items: { type: string } }
    # What a follower has logged and not yet cleared. The leader's are among the outcomes.
    open: *open
    crashes:
      description: The crashes that the status last showed as blocked.
      type: array
      items: *finding
    roundAt: { type: number, description: When this unit last asked the cloud's services as the leader. }
    failures:
      description: The last warning about each of the users' objects that still fail, since its event may expire first.
      tsType: readonly import("../../../dependents/warnings.ts").Warning[]
      type: array
      items: { type: object, required: [about, notice, causes, at, metadata] }
    frozenClients:
      description: The frozen clients relations that this unit is still in. The leader may see one end before it does.
      type: array
      items: { type: string }
    finished:
      description: Whether the last reconcile left no work for another hook.
      type: boolean

KubeControlDefaults:
  description: What kube-control last added to the options.
  type: object
  required: [taints]
  properties:
    registry: { type: string }
    taints:
      type: array
      items:
        type: object
        required: [key, effect]
        properties:
          key: { type: string }
          effect: { type: string }

StoredRevisions:
  description: The Secret <component>-revisions, once it is unzipped. src/charm/revisions/record.ts says what each field means.
  type: object
  required: [current]
  properties:
    current: &revision
      tsType: import("../../render/revision.ts").Revision
      type: object
      required: [objects, programs, access, origin]
      properties:
        objects:
          type: array
          items: { type: object, required: [kind, metadata] }
        programs:
          type: object
          additionalProperties:
            type: object
            required: [settings, logsIn]
            properties:
              logsIn: { type: boolean }
              settings:
                type: array
                items: { type: object, required: [section, key, value] }
        proxy: { type: object, required: [http, https, noProxy] }
        access:
          type: object
          required: [login, secretOption]
          properties:
            login: { type: object, required: [auth-url, region], additionalProperties: { type: string } }
            secretOption: { type: string }
            projectId: { type: string }
            sparedNodes: { type: array, items: { type: string } }
        origin:
          type: object
          properties:
            options: { type: object }
            isLost: { type: boolean }
            release: { type: string }
            clusterName: { type: string }
            registry: { type: string }
            taints: { type: string }
            templates: { type: string }
    proven:
      anyOf: [{ const: current }, *revision]
    former:
      type: object
      required: [revision, until]
      properties:
        revision: *revision
        until: { type: number }
    baseline:
      tsType: readonly import("../../revisions/record.ts").Fault[]
      type: array
      items: { type: object, required: [reason] }
    failure:
      tsType: import("../../revisions/record.ts").Failure
      type: object
      required: [settings, at, tries, finding, inputs, undo]
      properties:
        settings: { type: string }
        login: { type: string }
        at: { type: number }
        tries: { type: integer }
        isRetried: { type: boolean }
        finding: *finding
        inputs: { type: array, items: { type: string } }
        undo: { type: array, items: { type: string } }
