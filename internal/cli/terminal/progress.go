package terminal

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Work that ends sooner than this never shows a bar.
const barDelay = 300 * time.Millisecond

// UnknownTotal makes a bar show a count and no share.
const UnknownTotal = -1

// Is says whether a stream is a terminal.
func Is(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Progress is a bar that appears only on a terminal, and only for long work.
type Progress struct {
	w     io.Writer // nil if nothing is ever shown
	label string
	total int64
	unit  []progressbar.Option
	from  time.Time
	bar   *progressbar.ProgressBar
}

// NewProgress returns a bar for a number of items.
func NewProgress(w io.Writer, label string, total int64) *Progress {
	if !Is(w) {
		return &Progress{}
	}
	return &Progress{w: w, label: label, total: total, from: time.Now().Add(barDelay)}
}

// InBytes makes the bar count bytes.
func (p *Progress) InBytes() *Progress {
	p.unit = []progressbar.Option{progressbar.OptionShowBytes(true)}
	return p
}

// Set says how much is done. A bar that cannot be drawn is no reason to stop.
func (p *Progress) Set(done int) {
	if p.w == nil || time.Now().Before(p.from) {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(p.total, append(p.unit,
			progressbar.OptionSetWriter(p.w), progressbar.OptionSetDescription(p.label), progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())...)
	}
	_ = p.bar.Set(done)
}

// Clear takes the bar off its line, until the next Set.
func (p *Progress) Clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
