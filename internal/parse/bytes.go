package parse

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Bytes reads a size such as 512MiB, "1.5 GB" or 2gi. KB, MB and GB are powers
// of 1,000, and KiB, MiB and GiB of 1,024. A bare number counts bytes.
func Bytes(text string) (int64, error) {
	// The library drops commas, and would take 1,5GB for 15GB.
	if strings.Contains(text, ",") {
		return 0, fmt.Errorf("the comma in %.40q is ambiguous; write a size as 1500MB or 1.5GB", text)
	}
	size, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || size > math.MaxInt64 {
		return 0, fmt.Errorf("%.40q is not a size such as 512MiB or 2GB", text)
	}
	return int64(size), nil
}
