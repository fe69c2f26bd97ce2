# One rule in each document. Each goes by the leader, or folds the units into one, so that one fault gives one alert.
alert: OpenStackIntegratorBlocked
expr: >-
  max by (${by}, reason) (openstack_integrator_status{${ours},role="leader",status="blocked"}) == 1
  and on (${by}) openstack_integrator_findings{${ours},severity="blocked",reason=~"${down}"} > 0
for: 1m
labels: { severity: critical }
annotations:
  summary: "{{ $labels.juju_application }} is blocked: {{ $labels.reason }}"
  description: >-
    New volumes, load balancers or nodes may fail. Run juju run {{ $labels.juju_application }}/leader diagnose, and follow the
    first finding's cure.
---
alert: OpenStackIntegratorBlocked
expr: >-
  max by (${by}, reason) (openstack_integrator_status{${ours},role="leader",status="blocked"}) == 1
  unless on (${by}) openstack_integrator_findings{${ours},severity="blocked",reason=~"${down}"} > 0
  unless on (${by}) openstack_integrator_cloud_service_up{${ours}} == 0
for: 1m
labels: { severity: warning }
annotations:
  summary: "{{ $labels.juju_application }} is blocked: {{ $labels.reason }}"
  description: >-
    The pods run as they did, but a change is not applied. Run juju run {{ $labels.juju_application }}/leader diagnose, and
    follow the first finding's cure.
---
alert: OpenStackIntegratorCloudServiceDown
expr: min by (${by}, service) (openstack_integrator_cloud_service_up{${ours}}) == 0
for: 1m
labels: { severity: critical }
annotations:
  summary: "OpenStack's {{ $labels.service }} does not answer {{ $labels.juju_application }}"
  description: >-
    What exists keeps working, and what is new waits. Tell the cloud's operator, and change nothing in the charm. The status
    gives the address and the cause.
---
alert: OpenStackIntegratorWaiting
expr: >-
  max by (${by}) (openstack_integrator_status{${ours},role="leader",status="waiting"}) == 1
  unless on (${by}) openstack_integrator_cloud_service_up{${ours}} == 0
for: 30m
labels: { severity: warning }
annotations:
  summary: "{{ $labels.juju_application }} has been waiting for 30 minutes"
  description: >-
    A rollout does not end, or the API server does not answer. Run juju run {{ $labels.juju_application }}/leader diagnose, and
    then the command under next.
---
# While a program or a service is down, the failures of users' objects are most likely that same fault.
alert: OpenStackIntegratorObjectsFailing
expr: >-
  sum by (${by}, cause) (max by (${by}, reason, cause, fault) (openstack_integrator_failing_objects{${ours},fault!="user"})) > 0
  unless on (${by}) openstack_integrator_findings{${ours},severity="blocked",reason=~"${down}"} > 0
  unless on (${by}) openstack_integrator_cloud_service_up{${ours}} == 0
for: 10m
labels: { severity: warning }
annotations:
  summary: "{{ $value }} claims, mounts or Services fail: {{ $labels.cause }}"
  description: Run juju run {{ $labels.juju_application }}/leader diagnose. Its notices name them, and say who must act.
---
alert: OpenStackIntegratorQuotaLow
expr: >-
  max by (${by}, service, resource) (openstack_integrator_quota_used{${ours}} / (openstack_integrator_quota_limit{${ours}} > 0)) >= 0.9
labels: { severity: warning }
annotations:
  summary: "The {{ $labels.service }} quota of {{ $labels.resource }} is {{ $value | humanizePercentage }} used"
  description: Have it raised, or run juju run {{ $labels.juju_application }}/leader inventory and delete the orphans that you do not need.
---
alert: OpenStackIntegratorCredentialExpiring
expr: >-
  min by (${by}) (openstack_integrator_credential_expiry_timestamp_seconds{${ours}}) - time() < 7 * 86400
labels: { severity: warning }
annotations:
  summary: The OpenStack credential of {{ $labels.juju_application }} expires in {{ $value | humanizeDuration }}
  description: New volumes and load balancers fail when it does. Make a new credential, and give it with juju update-secret.
---
alert: OpenStackIntegratorCertificateExpiring
expr: >-
  min by (${by}, certificate) (openstack_integrator_certificate_expiry_timestamp_seconds{${ours}}) - time() < 14 * 86400
labels: { severity: warning }
annotations:
  summary: The certificate in {{ $labels.certificate }} of {{ $labels.juju_application }} expires in {{ $value | humanizeDuration }}
  description: Get a newer one, and set it in that option or in its Juju secret.
---
alert: OpenStackIntegratorPaused
expr: max by (${by}) (openstack_integrator_paused{${ours}}) == 1
for: 12h
labels: { severity: warning }
annotations:
  summary: "{{ $labels.juju_application }} has been paused for 12 hours"
  description: It repairs nothing and passes on no new password. Read what is pending with the plan action, and set paused=false.
---
alert: OpenStackIntegratorStale
expr: >-
  time() - max by (${by}) (openstack_integrator_cluster_read_timestamp_seconds{${ours}}) > 900
  and on (${by}) openstack_integrator_status{${ours},role="leader",status="active"} == 1
labels: { severity: warning }
annotations:
  summary: "{{ $labels.juju_application }} says active, but has not confirmed that for 15 minutes"
  description: The cluster has changed and no hook has run. Look in juju status for a unit on that machine that is still executing.
---
alert: OpenStackIntegratorMetricsMissing
expr: absent(openstack_integrator_status{${ours},role="leader"})
for: 10m
labels: { severity: warning }
annotations:
  summary: The leader of {{ $labels.juju_application }} serves no metrics
  description: No other alert of this charm can fire. Look in juju status for the notice "no metrics", and in juju debug-log for the watcher.
