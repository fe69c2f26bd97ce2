# Every target installs what it needs into .tools/ and node_modules/, without root.
export PATH := $(CURDIR)/.tools/env/bin:$(CURDIR)/node_modules/.bin:$(PATH)
# Through the shell, since make looks up simple commands on the PATH that it started with.
SHELL := /usr/bin/env bash
INSTALLER := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

NODE := node_modules/.installed
PYTHON := $(patsubst tests/requirements/%.txt,.tools/%/.installed,$(wildcard tests/requirements/*.txt))
# Only apt has promtool. Without it, the tests that need Prometheus are skipped.
PROMETHEUS := $(if $(shell command -v apt-get),.tools/prometheus/.installed)

.PHONY: test e2e root unit lint pack demo recording bench soak generate docs clean

test: lint pack $(PYTHON) $(PROMETHEUS)
	vitest run --project unit --project "integration*"

# The one target that needs root. PROGRAMS names a folder of the real programs: see docs/explanation/testing.md.
e2e: root pack .tools/openstack/.installed .tools/runtime/.installed $(if $(PROGRAMS),.tools/disks/.installed)
	$(foreach file,$(or $(filter tests/e2e/%,$(ARGS)),$(wildcard tests/e2e/*.test.ts)),$(call sandboxed,$(file)))

# Each file gets namespaces of its own, since a node leaves containers and mounts behind. The empty line ends a command.
define sandboxed
E2E_PROGRAMS="$(PROGRAMS)" exec tests/e2e/run.sh vitest run --project e2e $(1) $(filter-out tests/e2e/%,$(ARGS))

endef

root:
	@((EUID == 0)) || { echo "make e2e needs root, to make namespaces for a real kubelet. Run it with sudo." >&2; exit 1; }

unit: generate
	vitest run --project unit

lint: generate
	biome ci --error-on-warnings .
	tsc --noEmit

pack: $(NODE)
	node src/pack/cli.ts

demo: pack .tools/openstack/.installed
	exec node tools/demo/main.ts

recording: pack .tools/openstack/.installed
	exec node tools/demo/main.ts docs/demo.svg

bench: pack $(PYTHON)
	exec node tools/bench/main.ts $(ARGS)

soak: pack
	exec node tools/bench/soak.ts

generate: $(NODE)
	node src/pack/cli.ts --generate

docs: generate
	vitest run --project unit tests/unit/project/docs.test.ts --update

clean:
	rm -rf .tools node_modules dist ./*.charm

.tools/env/.installed: environment.yml
ifeq ($(INSTALLER),)
	@echo "This needs micromamba, mamba or conda on PATH, and found none." >&2
	@echo "micromamba is one file and needs no root: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
	@exit 1
endif
	rm -rf .tools/env
	"$(INSTALLER)" env create --quiet --yes --prefix "$(CURDIR)/.tools/env" --file environment.yml
	touch $@

$(NODE): package-lock.json .tools/env/.installed
	npm ci --ignore-scripts
	touch $@

.tools/runtime/.installed: tests/support/unpack-debs.sh
	$< .tools/runtime "containerd runc containernetworking-plugins busybox-static" \
	  "containerd containerd-shim-runc-v2 ctr runc busybox ptp host-local loopback"
	touch $@

# What the real node plugin's image has beside the plugin. The libraries' names differ between releases.
.tools/disks/.installed: tests/support/unpack-debs.sh
	$< .tools/disks "util-linux mount e2fsprogs xfsprogs libinih1 libext2fs2* liburcu8*" \
	  "blkid blockdev findmnt fsck mount umount mke2fs e2fsck dumpe2fs resize2fs mkfs.xfs xfs_growfs xfs_io"
	touch $@

.tools/prometheus/.installed: tests/support/unpack-debs.sh
	$< .tools/prometheus prometheus "prometheus promtool"
	touch $@

.tools/%/.installed: tests/requirements/%.txt .tools/env/.installed
	uv venv --quiet --clear --python .tools/env/bin/python .tools/$*
	uv pip install --quiet --compile-bytecode --python .tools/$* --requirement $<
	touch $@
