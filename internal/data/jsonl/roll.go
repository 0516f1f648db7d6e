package jsonl

import (
	"cmp"
	"strings"

	"github.com/wick/wick/internal/data/rejects"
)

// enroll declares the fields of the plan's structs, each under the first path that leads to it. Decoders note a key
// as they first meet it.
func (p *plan) enroll() {
	p.roll = new(rejects.Roll)
	met := map[*node]bool{}
	var declare func(n *node, where string)
	declare = func(n *node, where string) {
		if n == nil || met[n] {
			return
		}
		met[n] = true
		if declare(n.elem, where); n.kind != structKind {
			return
		}
		n.roll = p.roll.Struct()
		for _, f := range n.fields {
			f.entry = n.roll.Field(f.name, where+"."+f.goPath, f.missingOK)
			declare(f.node, where+"."+f.goPath)
		}
	}
	name, _, _ := strings.Cut(p.root.content().typ.Name(), "[")
	declare(p.root, cmp.Or(name, "struct"))
}
