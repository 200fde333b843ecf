package codegen

import (
	"embed"
	"encoding/json"
	"go/token"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/pipelain/pipelain-mcp/spec"
)

// goSupport is copied into every generated package, so that it imports the standard library only.
//
//go:embed internal/goclient/client.go internal/goclient/files.go internal/goclient/wire.go
var goSupport embed.FS

// goPackage writes the types, a function that runs the entry pipe, and the code that both stand on.
func goPackage(types *typeSet, req Request) ([]spec.GeneratedFile, error) {
	name := goPackageName(req.Package)
	g := &goTypes{typeSet: types, scope: newScope("Client", "RunError", "ISODate", "ISODateTime", "ISOTime")}
	g.names = types.names(g.scope, func(domain, code string) string { return goName(domain) + code })

	file := jen.NewFile(name)
	file.HeaderComment("// " + notice)
	file.PackageComment("// Package " + name + " holds the types of the method " + oneLine(req.Description.Name) + ", and runs it.")
	g.declare(file)
	entry := slices.IndexFunc(req.Description.Pipes, func(pipe spec.Pipe) bool { return pipe.Ref == req.Description.Entry })
	support := []string{"wire.go"}
	if entry >= 0 {
		if err := g.entryFunction(file, req.Description.Pipes[entry], req.Method); err != nil {
			return nil, err
		}
		support = append(support, "client.go", "files.go")
	}
	var source strings.Builder
	if err := file.Render(&source); err != nil {
		return nil, err
	}

	files := []spec.GeneratedFile{{Path: "method.gen.go", Content: source.String()}}
	for _, base := range support {
		text, err := goSupport.ReadFile("internal/goclient/" + base)
		if err != nil {
			return nil, err
		}
		_, body, _ := strings.Cut(string(text), "package goclient")
		files = append(files, spec.GeneratedFile{
			Path:    strings.TrimSuffix(base, ".go") + ".gen.go",
			Content: "// " + notice + "\n\npackage " + name + strings.ReplaceAll(body, "\r\n", "\n"),
		})
	}
	return files, nil
}

func goPackageName(hint string) string {
	name := strings.ToLower(strings.Join(words(hint), ""))
	if !token.IsIdentifier(name) || name == "main" {
		return "method" + name
	}
	return name
}

// entryFunction declares the pipe's inputs as a struct, and a method of Client that runs it.
func (g *goTypes) entryFunction(file *jen.File, pipe spec.Pipe, method spec.Method) error {
	_, code := splitRef(pipe.Ref)
	function := newScope("BaseURL", "APIKey", "HTTPClient", "MethodID", "Ask", "Upload", "UploadFile", "Download").claim(goName(code))
	inputsType := g.scope.claim(function + "Inputs")

	fieldNames := newScope()
	var arguments []jen.Code
	file.Comment(inputsType + " are the inputs of [Client." + function + "].")
	file.Type().Id(inputsType).StructFunc(func(group *jen.Group) {
		for _, input := range pipe.Inputs {
			name := fieldNames.claim(goName(input.Name))
			shape, concept := g.inputShape(input)
			group.Id(name).Add(g.slotType(input, shape))
			arguments = append(arguments, jen.Id("input").Call(jen.Lit(input.Name), jen.Lit(concept), jen.Id("in").Dot(name)))
		}
	})

	output := g.slotType(pipe.Output, spec.Shape{Kind: spec.ShapeConcept, Ref: pipe.Output.TypeRef})
	run := jen.Id("runPipe").Types(output.Clone())
	if isList(pipe.Output) {
		run = jen.Id("runListPipe").Types(g.typeOf(spec.Shape{Kind: spec.ShapeConcept, Ref: pipe.Output.TypeRef}, "", false))
	}
	file.Line().Comment("// " + function + " runs the method and waits for its output. " + oneLine(pipe.Description))
	file.Func().Params(jen.Id("c").Op("*").Id("Client")).Id(function).
		Params(jen.Id("ctx").Qual("context", "Context"), jen.Id("in").Id(inputsType)).Params(output, jen.Error()).
		Block(jen.Return(run.Call(jen.Id("ctx"), jen.Id("c"), jen.Id("methodSource"), jen.Lit(pipe.Ref), jen.Index().Id("member").Custom(onePerLine, arguments...))))

	source, err := json.Marshal(wireMethod(method))
	file.Line().Comment("methodSource names the method to the run API, as it was when this file was generated.")
	file.Const().Id("methodSource").Op("=").Lit(string(source))
	return err
}

func wireMethod(method spec.Method) spec.WireMethod {
	if method.ID != "" || method.Ref != "" {
		return spec.WireMethod{ID: method.ID, Ref: method.Ref}
	}
	wire := spec.WireMethod{Files: method.Tree.Wire(false), Dependencies: map[string]spec.WireTree{}}
	for address, tree := range method.Dependencies {
		wire.Dependencies[address] = tree.Wire(false)
	}
	return wire
}

// inputShape returns the shape that a caller gives, and the concept to send it
// under. Text, numbers and booleans go bare, so they are Go's own types.
func (g *goTypes) inputShape(input spec.Slot) (shape spec.Shape, concept string) {
	switch g.origin(input.TypeRef) {
	case "native.Text":
		return spec.Shape{Kind: spec.ShapeText}, ""
	case "native.Number":
		return spec.Shape{Kind: spec.ShapeNumber}, ""
	case "native.YesNo":
		return spec.Shape{Kind: spec.ShapeBoolean}, ""
	case "native.Anything", "native.Dynamic":
		return spec.Shape{Kind: spec.ShapeAny}, ""
	}
	return spec.Shape{Kind: spec.ShapeConcept, Ref: input.TypeRef}, input.TypeRef
}

func (g *goTypes) slotType(slot spec.Slot, shape spec.Shape) *jen.Statement {
	if isList(slot) {
		return jen.Index().Add(g.typeOf(shape, "", false))
	}
	return g.typeOf(shape, "", slot.Presence == spec.Optional)
}

func isList(slot spec.Slot) bool {
	return slot.Multiplicity == spec.Variable || slot.Multiplicity == spec.Fixed
}
