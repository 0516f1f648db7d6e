package text

// Place is a position between two lines.
type Place struct {
	ending, next int64 // in the split's text
	count        int64
}

// Place returns the position after the last line.
func (l *Lines) Place() Place {
	return Place{l.passed + int64(l.ending), l.passed + int64(l.pos), l.count}
}

// Hold keeps the text from the last line on, which it is given, until Release. It returns the place after that line.
func (l *Lines) Hold(last string) Place {
	l.holding, l.heldFrom = true, l.passed+int64(l.ending-len(last))
	return l.Place()
}

// Release ends a Hold.
func (l *Lines) Release() { l.holding = false }

// Held returns the lines that are held, up to the ending of the last.
func (l *Lines) Held() string { return l.block[l.heldFrom-l.passed : l.ending] }

// Return goes back to a place in the lines that are held.
func (l *Lines) Return(to Place) {
	l.ending, l.pos, l.count, l.lf, l.cr = int(to.ending-l.passed), int(to.next-l.passed), to.count, -1, -1
}

// Reread is Return for a row that was none: each of the lines that it goes back over is then a row by itself.
func (l *Lines) Reread(from Place) {
	l.reread = l.count
	l.Return(from)
}

// IsReread reports whether the last line is one that Reread went back over.
func (l *Lines) IsReread() bool { return l.count <= l.reread }
