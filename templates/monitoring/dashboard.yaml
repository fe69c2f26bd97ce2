# COS adds the variables for the model and the application.
title: OpenStack Integrator
schemaVersion: 36
refresh: 1m
time: { from: now-6h, to: now }
templating: { list: [] }
panels:
  - id: 1
    title: Status
    type: stat
    datasource: ${source}
    gridPos: { x: 0, y: 0, w: 6, h: 4 }
    options: { textMode: name }
    fieldConfig:
      defaults: { noValue: no data, color: { mode: fixed, fixedColor: text } }
    targets:
      - refId: A
        expr: max by (status, reason) (openstack_integrator_status{${ours},role="leader"}) == 1
        legendFormat: "{{status}} {{reason}}"
        instant: true
  - id: 2
    title: Cluster last read
    type: stat
    datasource: ${source}
    gridPos: { x: 6, y: 0, w: 6, h: 4 }
    fieldConfig:
      defaults: { unit: s, color: { mode: fixed, fixedColor: text } }
    targets:
      - refId: A
        expr: time() - max(openstack_integrator_cluster_read_timestamp_seconds{${ours}})
        legendFormat: "ago"
        instant: true
  - id: 3
    title: Credential expires in
    type: stat
    datasource: ${source}
    gridPos: { x: 12, y: 0, w: 6, h: 4 }
    fieldConfig:
      defaults: { unit: s, noValue: never, color: { mode: fixed, fixedColor: text } }
    targets:
      - refId: A
        expr: min(openstack_integrator_credential_expiry_timestamp_seconds{${ours}}) - time()
        legendFormat: "left"
        instant: true
  - id: 4
    title: Rollbacks in this period
    type: stat
    datasource: ${source}
    gridPos: { x: 18, y: 0, w: 6, h: 4 }
    fieldConfig:
      defaults: { color: { mode: fixed, fixedColor: text } }
    targets:
      - refId: A
        expr: round(max(increase(openstack_integrator_rollbacks_total{${ours}}[$__range])))
        legendFormat: "rollbacks"
        instant: true
  - id: 5
    title: Findings
    type: timeseries
    datasource: ${source}
    gridPos: { x: 0, y: 4, w: 12, h: 8 }
    targets:
      - refId: A
        expr: max by (reason, component) (openstack_integrator_findings{${ours}})
        legendFormat: "{{component}}: {{reason}}"
  - id: 6
    title: Pods that have not settled
    type: timeseries
    datasource: ${source}
    gridPos: { x: 12, y: 4, w: 12, h: 8 }
    targets:
      - refId: A
        expr: max by (workload) (openstack_integrator_pods_wanted{${ours}} - openstack_integrator_pods_settled{${ours}})
        legendFormat: "{{workload}}"
  - id: 7
    title: Failing claims and Services
    type: timeseries
    datasource: ${source}
    gridPos: { x: 0, y: 12, w: 12, h: 8 }
    targets:
      - refId: A
        expr: max by (reason, cause, fault) (openstack_integrator_failing_objects{${ours}})
        legendFormat: "{{reason}}: {{cause}} ({{fault}})"
  - id: 8
    title: Notices
    type: timeseries
    datasource: ${source}
    gridPos: { x: 12, y: 12, w: 12, h: 8 }
    targets:
      - refId: A
        expr: max by (reason) (openstack_integrator_notices{${ours}})
        legendFormat: "{{reason}}"
  - id: 9
    title: Cloud services that answer
    type: timeseries
    datasource: ${source}
    gridPos: { x: 0, y: 20, w: 8, h: 8 }
    targets:
      - refId: A
        expr: min by (service) (openstack_integrator_cloud_service_up{${ours}})
        legendFormat: "{{service}}"
  - id: 10
    title: Quotas used
    type: timeseries
    datasource: ${source}
    gridPos: { x: 8, y: 20, w: 8, h: 8 }
    fieldConfig:
      defaults: { unit: percentunit }
    targets:
      - refId: A
        expr: max by (service, resource) (openstack_integrator_quota_used{${ours}} / (openstack_integrator_quota_limit{${ours}} > 0))
        legendFormat: "{{service}}: {{resource}}"
  - id: 11
    title: Certificates expire in
    type: stat
    datasource: ${source}
    gridPos: { x: 16, y: 20, w: 8, h: 8 }
    fieldConfig:
      defaults: { unit: s, noValue: none in use, color: { mode: fixed, fixedColor: text } }
    targets:
      - refId: A
        expr: min by (certificate) (openstack_integrator_certificate_expiry_timestamp_seconds{${ours}}) - time()
        legendFormat: "{{certificate}}"
        instant: true
