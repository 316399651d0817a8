# Needs Go and a C compiler.
.PHONY: build demo test lint chaos bench dist clean

build:
	go build -o bin/workflowd ./cmd/workflowd

# Builds a plugin, runs its workflow, and reads the results back.
demo: build
	bin/workflowd plugin build examples/ml -o bin/ml.so
	bin/workflowd run ml --plugin bin/ml.so --db bin/demo.db
	@echo 'The rows are in bin/demo.db. Try: sqlite3 -box bin/demo.db "SELECT job, status, attempts FROM results"'

test:
	go test -timeout 15m ./...

lint:
	go vet ./...
	golangci-lint run ./...
	cd bench && go vet ./... && golangci-lint run ./...

bench:
	cd bench && go run .

dist:
	scripts/dist.sh

clean:
	rm -rf bin dist
