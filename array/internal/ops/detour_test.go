package ops

import (
	"testing"

	"github.com/kiln/kiln/internal/detour"
)

func TestMain(m *testing.M) { detour.Main(m) }
