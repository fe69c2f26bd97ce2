# The pinned programs that `make` installs into .tools/env.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=24.16
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - python=3.12
  - uv
  - openssl
  - jq
