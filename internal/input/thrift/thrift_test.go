package thrift

import (
	"runtime/debug"
	"testing"
)

func TestTheLimitIsOnlyLoweredAndIsPutBackByTheLastUser(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for _, usual := range []int64{1 << 40, room / 2} {
		debug.SetMemoryLimit(usual)
		first, second := Begin(), Begin()
		first()
		if during := debug.SetMemoryLimit(-1); during > min(usual, 2*room) {
			t.Errorf("%d became %d", usual, during)
		}
		second()
		if after := debug.SetMemoryLimit(-1); after != usual {
			t.Errorf("%d was left as %d", usual, after)
		}
	}
}
