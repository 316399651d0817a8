# Needs Go and a C compiler.
.PHONY: build demo test test-slow race lint chaos kubernetes bench zones dist clean

build:
	go build -o bin/workflowd ./cmd/workflowd

# Builds a plugin, runs its workflow, and reads the results back.
demo: build
	bin/workflowd plugin build examples/ml -o bin/ml.so
	bin/workflowd run ml --plugin bin/ml.so --db bin/demo.db --logs
	@echo 'The rows are in bin/demo.db. Try: sqlite3 -box bin/demo.db "SELECT job, status, substr(output, 1, 60) AS output FROM results"'

# These build the program several times more, or start servers of their own.
SLOW = ./internal/process/plugins ./test/artifacts ./test/chaos ./test/process ./test/storage ./test/upgrade

# Go's cache of results cannot see a change in a program that a test builds, hence -count=1.
test:
	@go test -count=1 -p 3 -vet=off -timeout 15m $(filter-out $(shell go list $(SLOW)),$(shell go list ./...))
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || echo 'Skipped the PostgreSQL tests: install postgresql to run them.'
	@for tool in chromium promtool nginx vault mailpit minio; do command -v $$tool >/dev/null || echo "Skipped the tests that need $$tool, which is not installed."; done

test-slow:
	go test -count=1 -vet=off -timeout 15m $(SLOW)

race:
	go test -race -short -vet=off -timeout 15m ./engine ./store ./internal/serve/api ./internal/process/command

lint:
	go vet ./...
	golangci-lint run ./...
	cd bench && go vet ./... && golangci-lint run ./...

# Kills real daemons at random moments. Try CHAOS='-seed 7 -rounds 10 -kills 200'.
chaos:
	go test ./test/chaos -v -count=1 -timeout 3h -full $(CHAOS)

# Needs etcd, kube-apiserver, kube-controller-manager and kube-scheduler. Try KUBERNETES='-seed 7'.
kubernetes:
	WORKFLOWD_REQUIRE_TOOLS=1 go test ./test/kubernetes -v -count=1 -parallel 16 -servers $(KUBERNETES)

bench:
	cd bench && go run .

# Takes this machine's time zone data as the built-in one. Do it before a release.
zones:
	scripts/zones.sh

dist:
	scripts/dist.sh

clean:
	rm -rf bin dist
