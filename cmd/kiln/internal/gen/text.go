package gen

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText is the size of the largest file that a compiler reads.
const maxText = 256 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText returns a file as a compiler gets it, which is the same however it was saved.
func ReadText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxText) {
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxText>>20)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return lineEnds.Replace(string(text)), err
}
