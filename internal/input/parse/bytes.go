package parse

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	// smallPrefix is a mebibyte to Docker and Java, and a thousandth of a byte to Kubernetes.
	smallPrefix = regexp.MustCompile(`^([\d.]+)\s*([mgtp])$`)
	// bitUnit is how bits are written, and often how bytes are.
	bitUnit = regexp.MustCompile(`^([\d.]+)\s*([KMGTP]i?)b$`)
)

// Bytes reads a size such as 512MiB, "1.5 GB" or 2gi. KB, MB and GB are powers
// of 1,000, and KiB, MiB and GiB of 1,024. A bare number counts bytes.
func Bytes(text string) (int64, error) {
	// The library drops commas, and would take 1,5GB for 15GB.
	if strings.Contains(text, ",") {
		return 0, fmt.Errorf("the comma in %.40q is ambiguous; write a size as 1500MB or 1.5GB", text)
	}
	if m := smallPrefix.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		return 0, fmt.Errorf("%.40q is ambiguous, since programs differ on what %s means; write %.40[3]s%[4]siB or %.40[3]s%[4]sB",
			text, m[2], m[1], strings.ToUpper(m[2]))
	}
	if m := bitUnit.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		return 0, fmt.Errorf("%.40q is ambiguous, since b may be bits or bytes; write %.40s%sB for bytes", text, m[1], m[2])
	}
	size, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || size > math.MaxInt64 {
		return 0, fmt.Errorf("%.40q is not a size such as 512MiB or 2GB", text)
	}
	return int64(size), nil
}
