package engine_test

import (
	"os"
	"testing"

	"github.com/workflowd/workflowd/internal/testdb"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }
