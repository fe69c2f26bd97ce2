# The name, endpoints, options and actions are in metadata.yaml, config.yaml and actions.yaml.
type: charm

# A charm carries the Node that packs it, so each platform is built on its own architecture.
platforms:
  ubuntu@22.04:amd64:
  ubuntu@22.04:arm64:
  ubuntu@24.04:amd64:
  ubuntu@24.04:arm64:

parts:
  # The official build of the Node that environment.yml pins. It is staged for the next part and not primed.
  node:
    plugin: nil
    build-packages: [ca-certificates, curl]
    override-build: |
      version=24.16.0
      case "$CRAFT_ARCH_BUILD_FOR" in
        amd64) arch=x64 sha256=2faf6a387e9b62b888e21c54f01249fb27537ffecf1842f29f4c919d0a59a0ff ;;
        arm64) arch=arm64 sha256=589f5b6dd4fcfee4dfda73013903c966abaa8abd93dbc9d436544e472b4f0e74 ;;
      esac
      curl --fail --location --silent --show-error --output node.tar.gz \
        "https://nodejs.org/dist/v$version/node-v$version-linux-$arch.tar.gz"
      echo "$sha256  node.tar.gz" | sha256sum --check
      mkdir -p "$CRAFT_PART_INSTALL/toolchain"
      tar --extract --file node.tar.gz --strip-components 1 --directory "$CRAFT_PART_INSTALL/toolchain"
    prime: [-toolchain]

  # The build that `make pack` runs. charmcraft adds manifest.yaml and writes the zip.
  app:
    plugin: nil
    source: .
    after: [node]
    override-build: |
      export PATH="$CRAFT_STAGE/toolchain/bin:$PATH"
      npm ci --ignore-scripts --omit=dev
      node src/pack/cli.ts --unpacked --out "$CRAFT_PART_INSTALL"
