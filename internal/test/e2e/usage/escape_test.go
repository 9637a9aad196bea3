package usage

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestMessagesAndErrorsEscapeTextFromTheTarget(t *testing.T) {
	_, attach := startShards(t)
	script := writeFile(t, filepath.Join(t.TempDir(), "banner.star"), "print(eval('banner'))\nfail(eval('banner'))\n")
	result := tlvtest.Run(t, attach, "source "+script)
	for _, output := range []string{result.Stdout, result.Stderr} {
		if strings.Contains(output, "\x1b") {
			t.Errorf("an escape got through:\n%q", output)
		}
		requireAll(t, output, "[2Jshard")
	}
}
