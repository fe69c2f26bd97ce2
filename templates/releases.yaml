# Releases of cloud-provider-openstack, oldest first. `tags` are newest first, and share their row's sidecars.
- minor: 30
  tags: [v1.30.3, v1.30.2, v1.30.1, v1.30.0]
  sidecars:
    &from-1-30 {
      attacher: v4.4.2,
      provisioner: v3.6.2,
      snapshotter: v6.3.2,
      resizer: v1.9.2,
      liveness: v2.11.0,
      registrar: v2.9.2,
      nfs: v4.13.4,
    }
- minor: 31
  tags: [v1.31.4, v1.31.3, v1.31.2, v1.31.1, v1.31.0]
  sidecars: *from-1-30
- minor: 32
  tags: [v1.32.1, v1.32.0]
  sidecars:
    &from-1-32 {
      attacher: v4.7.0,
      provisioner: v5.1.0,
      snapshotter: v8.1.0,
      resizer: v1.12.0,
      liveness: v2.14.0,
      registrar: v2.12.0,
      nfs: v4.13.4,
    }
- minor: 33
  tags: [v1.33.1, v1.33.0]
  sidecars: *from-1-32
- minor: 34
  tags: [v1.34.1, v1.34.0]
  sidecars:
    {
      attacher: v4.10.0,
      provisioner: v5.3.0,
      snapshotter: v8.3.0,
      resizer: v1.14.0,
      liveness: v2.17.0,
      registrar: v2.15.0,
      nfs: v4.13.4,
    }
- minor: 35
  tags: [v1.35.0]
  sidecars:
    &from-1-35 {
      attacher: v4.10.0,
      provisioner: v5.3.0,
      snapshotter: v8.4.0,
      resizer: v1.14.0,
      liveness: v2.17.0,
      registrar: v2.15.0,
      nfs: v4.13.4,
    }
- minor: 36
  tags: [v1.36.0]
  sidecars: *from-1-35
