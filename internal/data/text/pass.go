package text

// Pass passes over bytes that [Lines.Peek] has shown. It is for a format whose records are not lines, and that
// counts lines by itself.
func (l *Lines) Pass(bytes int) {
	l.pos += bytes
	l.ending = l.pos
}
