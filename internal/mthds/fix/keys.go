package fix

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// refinesList unwraps refines = ["Text"].
func (r *round) refinesList(d *check.Diagnostic) *repair {
	node := d.Node
	if d.Pipe != nil || node.Key != "refines" || node.Kind != syntax.Array || len(node.Items) != 1 || node.Items[0].Kind != syntax.String {
		return nil
	}
	return newRepair(replace(node.File, node.Range.Start, node.Range.End, source(node.Items[0])+commentsIn(node)), "Wrote refines as a string.")
}

func (r *round) requiredWithDefault(d *check.Diagnostic) *repair {
	if d.Pipe != nil || d.Node.Key != "required" || d.Node.Text != "true" || !d.Node.Parent.Has("default_value") {
		return nil
	}
	return newRepair(remove(d.Node), "Removed required from the field %s, which its default always fills.", d.Node.Parent.Key)
}

func (r *round) markedList(d *check.Diagnostic) *repair {
	if d.Code != spec.MethodOptionalMarkerInvalid || d.Want == nil {
		return nil
	}
	return newRepair(setString(d.Node, strings.TrimRight(d.Node.Text, "?!")), "Removed the marker from %s, since a list is never absent.", d.Node.Text)
}

// retiredKey moves the meaning of a pipe's key to where it is written today.
func (r *round) retiredKey(d *check.Diagnostic) *repair {
	node := d.Node
	if !isMember(d, node.Key) || d.Code != spec.MethodSchemaViolation || d.Pipe.Src.Get("output").Str() == "" {
		return nil
	}
	pipe, output := d.Pipe, d.Pipe.Src.Get("output")
	switch key := node.Key; {
	case (key == "nb_output" || key == "multiple_output") && (is[*ir.LLM](pipe) || is[*ir.ImgGen](pipe)):
		return countInOutput(node, output)
	case key == "combined_output" && is[*ir.Parallel](pipe) && node.Kind == syntax.String:
		edits := slices.Concat(remove(node), replace(output.File, output.Range.Start, output.Range.End, source(node)))
		return newRepair(edits, "Moved combined_output to output.")
	case key == "page_images" && is[*ir.Extract](pipe) && node.Kind == syntax.Bool:
		readsImage := slices.ContainsFunc(pipe.Inputs, func(input *ir.Input) bool { return holds(input, ir.Image) })
		if node.Text == "true" || readsImage || pipe.Src.Has("max_page_images") {
			return newRepair(remove(node), "Removed page_images, which is no longer needed.")
		}
		edits := slices.Concat(renameKey(node, "max_page_images"), replace(node.File, node.Range.Start, node.Range.End, "0"))
		return newRepair(edits, "Wrote page_images = false as max_page_images = 0.")
	case key == "img_gen_prompt_var_name" && is[*ir.ImgGen](pipe) && pipe.Input(node.Str()) != nil && !pipe.Src.Has("prompt"):
		return newRepair(slices.Concat(renameKey(node, "prompt"), setString(node, "$"+node.Text)), "Wrote %s as a prompt that prints that input.", key)
	case is[*ir.Compose](pipe) && templateSetting(key) != "":
		return settingsInTemplate(pipe.Src)
	}
	return nil
}

func holds(input *ir.Input, code ir.NativeCode) bool {
	return input.Concept != nil && input.Concept.Holds == code
}

func countInOutput(count, output *syntax.Node) *repair {
	ref, suffix := splitSpec(output.Text)
	want := suffix
	switch {
	case count.Key == "multiple_output" && count.Kind == syntax.Bool:
		if count.Text == "true" && !output.Parent.Has("nb_output") {
			want = cmp.Or(suffix, "[]")
		}
	case count.Key != "nb_output" || count.Kind != syntax.Integer || count.Float() < 1:
		return nil
	case count.Float() > 1:
		want = "[" + strconv.Itoa(int(count.Float())) + "]"
	}
	if want != suffix && suffix != "" && suffix != "[]" {
		return nil // the two disagree
	}
	return newRepair(slices.Concat(remove(count), setString(output, ref+want)), "Moved %s into the output, %s.", count.Key, ref+want)
}

// templateSetting returns the key that a setting of an older PipeCompose has in a template table, or "".
func templateSetting(key string) string {
	switch key {
	case "template_category", "category":
		return "category"
	case "templating_style", "prompting_style":
		return "templating_style"
	case "extra_context":
		return key
	}
	return ""
}

func settingsInTemplate(pipe *syntax.Node) *repair {
	template := pipe.Get("template")
	if template == nil || template.Kind != syntax.String {
		return nil
	}
	edits := renameKey(template, "template.template")
	for _, member := range pipe.Items {
		if key := templateSetting(member.Key); key != "" {
			edits = append(edits, renameKey(member, "template."+key)...)
		}
	}
	if !pipe.Has("template_category") && !pipe.Has("category") {
		edits = append(edits, add(pipe, "template", "template.category", `"basic"`)...)
	}
	return newRepair(edits, "Moved the template's settings into a template table.")
}

// lacks reports whether an error is that its pipe has no such key.
func lacks(d *check.Diagnostic, key string) bool {
	return d.Pipe != nil && d.Node == d.Pipe.Src && strings.HasSuffix(d.Params.Text("field_path"), "."+key) && !d.Node.Has(key)
}

// missingImagePrompt spells out that a PipeImgGen used to take its one input as the prompt.
func (r *round) missingImagePrompt(d *check.Diagnostic) *repair {
	pipe := d.Pipe
	if !lacks(d, "prompt") || !is[*ir.ImgGen](pipe) || len(pipe.Inputs) != 1 || !holds(pipe.Inputs[0], ir.Text) || pipe.Inputs[0].IsList() {
		return nil
	}
	name := pipe.Inputs[0].Name
	return newRepair(add(pipe.Src, "output", "prompt", strconv.Quote("$"+name)), "Gave %s the prompt $%s, its one input.", pipe.Code, name)
}

// missingDefault spells out that a condition with no default used to fail.
func (r *round) missingDefault(d *check.Diagnostic) *repair {
	if !lacks(d, "default_outcome") || !r.aged[d.Pipe.Ref()] && r.strayGives(d.Pipe.Output.Concept, d.Pipe) {
		return nil
	}
	return newRepair(add(d.Node, "", "default_outcome", strconv.Quote(ir.Fail)), "Made %s fail on a value that no outcome names.", d.Pipe.Code)
}
