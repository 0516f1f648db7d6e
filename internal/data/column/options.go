package column

import "github.com/wick/wick/internal/engine/graph"

// The options that make a [Style]. They are named as a message about them should.
const (
	DecimalOption    graph.OptionKey[byte]      = "DecimalPoint or DecimalComma"
	DateOrderOption  graph.OptionKey[DateOrder] = "DayFirst or MonthFirst"
	PercentOption    graph.OptionKey[Percent]   = "PercentAsFraction or PercentAsWritten"
	NotationOption   graph.OptionKey[Notation]  = "PythonLists or DatabaseLists"
	TimeLayoutOption graph.OptionKey[string]    = "TimeLayout"
)

// WritingStyle reads the options that say how values are spelled.
func WritingStyle(n *graph.Node) Style {
	var s Style
	s.Decimal, _ = DecimalOption.Of(n)
	s.Layout, _ = TimeLayoutOption.Of(n)
	return s
}

// CellStyle is [ReadingStyle] for a reader whose cells may be lists.
func CellStyle(n *graph.Node) Style {
	s := ReadingStyle(n)
	s.Notation, _ = NotationOption.Of(n)
	return s
}

// ReadingStyle reads those that only a reader needs too.
func ReadingStyle(n *graph.Node) Style {
	s := WritingStyle(n)
	s.Order, _ = DateOrderOption.Of(n)
	s.Percent, _ = PercentOption.Of(n)
	return s
}
