# One rule in each document. Each goes by the leader, or folds the units into one, so that one fault gives one alert.
alert: OpenStackIntegratorBlocked
expr: max by (${by}, reason) (openstack_integrator_status{${ours},role="leader",status="blocked"}) == 1
for: 1m
labels: { severity: critical }
annotations:
  summary: "{{ $labels.juju_application }} is blocked: {{ $labels.reason }}"
  description: Volumes or load balancers may not work, or a change was not applied. The diagnose action gives the cause and the cure.
  runbook_url: docs/how-to/runbooks.md#the-charm-is-blocked
---
alert: OpenStackIntegratorWaiting
expr: max by (${by}) (openstack_integrator_status{${ours},role="leader",status="waiting"}) == 1
for: 30m
labels: { severity: warning }
annotations:
  summary: "{{ $labels.juju_application }} has been waiting for 30 minutes"
  description: A rollout does not end, or the API server or the cloud does not answer.
  runbook_url: docs/how-to/runbooks.md#the-charm-keeps-waiting
---
# While the charm is blocked, the failures of users' objects are most likely that same fault.
alert: OpenStackIntegratorObjectsFailing
expr: >-
  sum by (${by}, cause) (max by (${by}, reason, cause, fault) (openstack_integrator_failing_objects{${ours},fault!="user"})) > 0
  unless on (${by}) openstack_integrator_status{${ours},role="leader",status="blocked"} == 1
for: 10m
labels: { severity: warning }
annotations:
  summary: "{{ $value }} claims, mounts or Services fail for a cause that is not their user's: {{ $labels.cause }}"
  description: The diagnose action names them under notices.
  runbook_url: docs/how-to/runbooks.md#a-claim-or-a-service-is-stuck
---
alert: OpenStackIntegratorCredentialExpiring
expr: >-
  min by (${by}) (openstack_integrator_credential_expiry_timestamp_seconds{${ours}}) - time() < 7 * 86400
labels: { severity: warning }
annotations:
  summary: The OpenStack credential of {{ $labels.juju_application }} expires in {{ $value | humanizeDuration }}
  description: Volumes and load balancers stop working when it does.
  runbook_url: docs/how-to/runbooks.md#rotate-a-password-or-a-ca
---
alert: OpenStackIntegratorStale
expr: >-
  time() - max by (${by}) (openstack_integrator_cluster_read_timestamp_seconds{${ours}}) > 900
  and on (${by}) openstack_integrator_status{${ours},role="leader",status="active"} == 1
labels: { severity: warning }
annotations:
  summary: "{{ $labels.juju_application }} says active, but has not confirmed that for 15 minutes"
  description: The cluster has changed and no hook has run, perhaps because another charm holds the machine lock.
  runbook_url: docs/how-to/runbooks.md#metrics-are-stale-or-missing
---
alert: OpenStackIntegratorMetricsMissing
expr: absent(openstack_integrator_status{${ours},role="leader"})
for: 10m
labels: { severity: warning }
annotations:
  summary: The leader of {{ $labels.juju_application }} serves no metrics
  description: No other alert of this charm can fire meanwhile.
  runbook_url: docs/how-to/runbooks.md#metrics-are-stale-or-missing
