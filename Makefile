# Each target installs what it lacks. ARGS goes to `siesta up` or `siesta-bench load`: make run ARGS="--port 8000".

OUT := $(abspath $(or $(CARGO_TARGET_DIR),target))
SIESTA := $(OUT)/debug/siesta
# Siesta installs its own pinned Node, and the UI is built and tested with that one.
NODE = programs="$(or $(PROGRAMS),$$($(SIESTA) setup))" && export PATH="$$programs:$$PATH" &&
WEB = $(NODE) cd web &&
DRIVER_PACKAGES := bench/browser/node_modules/.package-lock.json
BROWSER_PACKAGES := sandbox/browser/node_modules/.package-lock.json
E2B_PACKAGES := testkit/e2b/node_modules/.package-lock.json
FRAMEWORKS := $(patsubst %,sandbox/guest/test/packages/%/node_modules/.package-lock.json,newest oldest)
# Tests add features to dependencies, so building both ways would compile some twice.
TARGETS :=
test test-quick lint: TARGETS := --all-targets
BUILD = cargo build --locked --workspace $(TARGETS)
# In CI the build runs Clippy.
CLIPPY := $(if $(filter %/rustc-with-clippy,$(RUSTC_WORKSPACE_WRAPPER)),,cargo clippy --locked --workspace --all-targets -- -D warnings)
# Every Rust test but those in cli/tests/siesta, which alone need services.
QUICK_TESTS := --lib --bins --test architecture $(patsubst %.rs,--test %,$(notdir $(wildcard */tests/*.rs)))
# What `make test` does while the Rust tests compile. CI adds `lint`.
MEANWHILE := test-node
# Each of these keeps a core or two busy. The other whole-stack tests wait much of the time, so more run side by side.
HEAVY_TESTS := adapters:: benchmark:: chaos:: checks:: classes:: clean_room:: flows:: foreign_projects:: imports:: preview_files:: publishing::
# `make load AGAINST=COMMIT` runs each scenario in turns with that commit's.
EARLIER_BENCH := $(if $(AGAINST),$(OUT)/earlier/$(shell git rev-parse --short=7 $(AGAINST))/release/siesta-bench)

.PHONY: run program build release dist load bench test test-node test-quick test-install lint generate queries chromium firefox
.NOTPARALLEL:

# It compiles the program alone, and once. A Siesta that has no UI builds it when it starts, but an old one would be served.
run:
	@test ! -e web/dist/index.html || $(MAKE) --no-print-directory -sq web/dist/index.html || rm -r web/dist
	@echo "==> Compiling Siesta. The first time takes several minutes"
	cargo build --locked --package siesta
	-@$(MAKE) --no-print-directory chromium
	@echo "==> Starting Siesta. Its command line is $(SIESTA)"
	@exec $(SIESTA) up $(ARGS)

# The UI needs the program, for its Node. The rest is compiled only once the UI is there, and one test stands in for its features.
# With PROGRAMS given, Node is there, and Cargo may be busy.
program:
ifndef PROGRAMS
	@echo "==> Compiling Siesta. The first time takes several minutes"
	cargo build --locked --workspace --bin siesta $(if $(TARGETS),--test architecture)
	@$(MAKE) --no-print-directory web/dist/index.html
endif

build: program
	@echo "==> Embedding the web UI"
	$(BUILD)

# Node comes from a first build, and the UI from Node. A checkout that has its UI already needs only the second.
release: SIESTA := $(OUT)/release/siesta
release:
	@$(MAKE) -sq web/dist/index.html || \
		{ cargo build --locked --workspace --release && $(MAKE) SIESTA=$(SIESTA) web/dist/index.html; }
	cargo build --locked --workspace --release

dist: release
	@sh scripts/archive.sh $(OUT)/release/siesta $(OUT)/dist

load: release $(EARLIER_BENCH)
	$(OUT)/release/siesta-bench load $(EARLIER_BENCH:%=--against %) $(ARGS)

$(OUT)/earlier/%/release/siesta-bench:
	@echo "==> Compiling the earlier release"
	mkdir -p $(OUT)/earlier/$*/source
	git archive $* | tar -x -C $(OUT)/earlier/$*/source
	cd $(OUT)/earlier/$*/source && cargo build --locked --workspace --release --target-dir ..

test-install: chromium build
	@bash scripts/test-install.sh $(SIESTA) $(OUT)

bench: chromium build $(DRIVER_PACKAGES)
	@echo "==> The benchmark is $(SIESTA)-bench"

test-quick: build
	@echo "==> Testing what needs no services"
	cargo test --locked --workspace --no-fail-fast $(QUICK_TESTS)
	@$(WEB) npm test

test-node: program chromium $(BROWSER_PACKAGES) $(DRIVER_PACKAGES) $(E2B_PACKAGES) $(FRAMEWORKS)
	@$(WEB) npm test
	@echo "==> Testing the tour, the flows' runner, browse and the package managers"
	@$(NODE) cd sandbox/browser && npm test
	@echo "==> Testing the preview of each framework"
	@$(NODE) cd sandbox/guest/test && node --test --test-concurrency=2 *.test.mjs
	@echo "==> Testing the benchmark's browser driver, and the E2B stand-in"
	@$(NODE) cd bench/browser && npm test
	@$(NODE) cd testkit/e2b && npm test

# Node's tests and downloads wait much of the time, and the compiler takes what they leave of the processor.
test: program
	@$(NODE) { nice -n 19 $(BUILD) & compiler=$$!; \
		$(MAKE) --no-print-directory PROGRAMS="$$programs" firefox $(MEANWHILE); status=$$?; \
		wait $$compiler && exit $$status; }
	@echo "==> Testing the Rust that needs no services"
	cargo test --locked --workspace --no-fail-fast $(QUICK_TESTS)
	@echo "==> Testing the whole stack, on real Postgres, Temporal, bubblewrap and Chromium"
	cargo test --locked --workspace --test siesta -- --test-threads 4 $(HEAVY_TESTS)
	cargo test --locked --workspace --test siesta -- --test-threads 5 $(HEAVY_TESTS:%=--skip %)
	@echo "==> Testing the web UI in Chromium and Firefox"
	@$(WEB) SIESTA_BIN=$(SIESTA) npm run e2e

lint: program $(BROWSER_PACKAGES) $(DRIVER_PACKAGES) $(E2B_PACKAGES)
	cargo fmt --all --check
	$(CLIPPY)
	@$(WEB) npm run typecheck && npm run lint
	@$(NODE) cd sandbox/browser && npm run typecheck && npm run lint
	@$(NODE) cd bench/browser && npm run typecheck && npm run lint
	@$(NODE) cd testkit/e2b && npm run typecheck && npm run lint
	@$(NODE) SIESTA_CACHE_DIR="$${programs%/*/bin}" deploy/check

# The browser's types, and the expected results in events/fixtures.
generate:
	UPDATE_GENERATED=1 cargo test --workspace --all-targets generated

# The types of each query, which store/ is compiled against.
queries:
	@test -x $(SIESTA) || $(BUILD)
	bash scripts/describe-queries.sh $(SIESTA)

chromium:
	@sh scripts/install-chromium.sh

firefox:
	@sh scripts/install-firefox.sh

web/node_modules/.package-lock.json $(BROWSER_PACKAGES) $(DRIVER_PACKAGES) $(E2B_PACKAGES) $(FRAMEWORKS): %/node_modules/.package-lock.json: %/package-lock.json
	@echo "==> Installing Node and the packages of $*"
	@$(NODE) cd $* && npm ci --ignore-scripts --no-audit --no-fund

web/dist/index.html: web/node_modules/.package-lock.json web/index.html web/vite.config.ts \
		$(shell find web/src web/public -type f)
	@echo "==> Building the web UI"
	@$(WEB) npm run build
