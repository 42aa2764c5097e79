// Package logs is Kiln's only output that nobody asked for by a call.
package logs

import (
	"log/slog"
	"os"
	"strings"
	"sync"
)

// logger follows KILN_LOG: "off", a slog level for standard error, or else the program's default logger.
func logger() *slog.Logger {
	setting := os.Getenv("KILN_LOG")
	var level slog.Level
	switch {
	case strings.EqualFold(setting, "off"):
		return slog.New(slog.DiscardHandler)
	case level.UnmarshalText([]byte(setting)) == nil:
		return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	}
	return slog.Default()
}

// Debug reports a routine step.
func Debug(message string, attrs ...any) { logger().Debug("kiln: "+message, attrs...) }

// Once gives each warning at most once. The zero Once is ready.
type Once struct {
	given sync.Map
}

// Warn reports a message unless it was reported before.
func (o *Once) Warn(message string, attrs ...any) {
	if _, repeated := o.given.LoadOrStore(message, true); !repeated {
		logger().Warn("kiln: "+message, attrs...)
	}
}
