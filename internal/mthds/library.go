package mthds

import (
	"encoding/json"
	"maps"

	"github.com/pipelain/pipelain-mcp/internal/mthds/crate"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxSchemaBytes bounds the schemas of all pipes, each of which repeats the concepts that it uses.
const maxSchemaBytes = 8 << 20

// A library is the [spec.Library] of a valid method.
type library struct{ *ir.Library }

func (l library) IOMaps() (spec.IOMaps, error) {
	all, size := value.IOMaps(), 0
	for _, pipe := range l.Pipes {
		one := value.IOMaps(pipe)
		contract := one.Contracts[pipe.Ref()]
		size += len(contract.Output.JSONSchema)
		for _, input := range contract.Inputs {
			size += len(input.JSONSchema)
		}
		if size > maxSchemaBytes {
			return spec.IOMaps{}, spec.Problemf(spec.RequestTooLarge, "The schemas of all the method's pipes pass %d MiB.", maxSchemaBytes>>20).
				With("limit", maxSchemaBytes).Next("Ask for one pipe at a time, by pipe_ref.")
		}
		maps.Copy(all.Contracts, one.Contracts)
		maps.Copy(all.InputForm, one.InputForm)
		maps.Copy(all.OutputForm, one.OutputForm)
	}
	return all, nil
}

func (l library) Crate() (json.RawMessage, error) { return crate.Of(l.Library) }

func (l library) Sources() map[string]string {
	sources := map[string]string{}
	for _, bundle := range l.Bundles {
		sources[bundle.File.Path] = bundle.File.Text
	}
	return sources
}
