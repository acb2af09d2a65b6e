// Package logging builds the programs' slog logger.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lmittmann/tint"
	"github.com/redis/go-redis/v9"
	"golang.org/x/term"
)

// Format is how log lines are written.
type Format string

// The values of log.format.
const (
	Auto Format = "auto" // Text on a terminal, JSON otherwise
	Text Format = "text"
	JSON Format = "json"
)

// New returns a logger that writes to w.
func New(w io.Writer, level slog.Level, format Format) *slog.Logger {
	file, isFile := w.(*os.File)
	return slog.New(newHandler(w, level, format, isFile && term.IsTerminal(int(file.Fd()))))
}

func newHandler(w io.Writer, level slog.Level, format Format, terminal bool) slog.Handler {
	if format == Text || format != JSON && terminal {
		return tint.NewTextHandler(w, &tint.Options{
			Level:       level,
			TimeFormat:  time.TimeOnly + ".000",
			NoColor:     !terminal || os.Getenv("NO_COLOR") != "",
			ReplaceAttr: escapeAttr,
		})
	}
	opts := &slog.HandlerOptions{Level: level}
	if terminal {
		opts.ReplaceAttr = escapeAttr // JSON's own escaping lets the C1 controls through.
	}
	return slog.NewJSONHandler(w, opts)
}

// escapeAttr keeps control codes off the terminal. tint passes them on, on
// purpose, but our values hold text from events and from other people's servers.
func escapeAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
		text := attr.Value.String()
		if escaped := escapeControls(text); escaped != text {
			attr.Value = slog.StringValue(escaped)
		}
	}
	return attr
}

func escapeControls(text string) string {
	var out strings.Builder
	// tint turns even these four printable characters into an escape code.
	for _, r := range strings.ReplaceAll(text, `\x1b`, `\u001b`) {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// CaptureRedis sends go-redis's own messages, which are process-wide, to logger
// at debug level. Failures that matter also come back as errors.
func CaptureRedis(logger *slog.Logger) { redis.SetLogger(redisLogger{logger}) }

type redisLogger struct{ logger *slog.Logger }

func (l redisLogger) Printf(ctx context.Context, format string, args ...any) {
	if l.logger.Enabled(ctx, slog.LevelDebug) {
		l.logger.DebugContext(ctx, "go-redis", "detail", fmt.Sprintf(format, args...))
	}
}
