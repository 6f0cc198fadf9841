GO ?= go
TARGETS := linux/amd64 linux/arm64 windows/amd64 windows/arm64 darwin/amd64 darwin/arm64
# A count of inputs. With a duration, go test now and then reports its own deadline as a failure.
FUZZTIME ?= 500000x
# How many tests of a package run at once. Most of them wait, so this is more than the number of cores.
PARALLEL ?= 8

.PHONY: build test race test-windows lint fuzz bench demo dist clean

build:
	CGO_ENABLED=0 $(GO) build -o proctree_exporter .

# No cache, which cannot see the binary that the tests build. lint runs go vet. With cgo, linking costs three times as much.
test:
	CGO_ENABLED=0 $(GO) test -count=1 -vet=off -parallel $(PARALLEL) -timeout 30m ./...

race:
	$(GO) test -count=1 -parallel $(PARALLEL) -timeout 30m -race ./...

test-windows:
	scripts/test-windows

lint:
	$(GO) mod tidy -diff
	@set -e; for target in $(TARGETS); do \
		export GOOS=$${target%/*} GOARCH=$${target#*/} CGO_ENABLED=0; \
		echo "build, vet and lint for $$target"; \
		$(GO) build -o /dev/null .; \
		$(GO) vet ./...; \
		golangci-lint run; \
	done
	cd dashboards/generate && golangci-lint run
	actionlint
	shellcheck -x .ci/run .github/in-container $$(git grep -lE '^#!.*(/|env )(ba)?sh$$' -- scripts deploy) scripts/survey/*.sh

fuzz:
	@set -e; for target in $$($(GO) test -list '^Fuzz' ./snapshot | grep ^Fuzz); do \
		$(GO) test ./snapshot -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x; \
	done

# Each part runs, even if an earlier part has missed a target.
bench: build
	status=0; \
	$(GO) run ./bench || status=1; \
	scripts/bench-events || status=1; \
	CGO_ENABLED=0 $(GO) test -run "^$$" -bench BenchmarkRun -benchtime 1000x ./e2e || status=1; \
	exit $$status

demo:
	scripts/demo

dist:
	scripts/dist

clean:
	rm -rf proctree_exporter dist
