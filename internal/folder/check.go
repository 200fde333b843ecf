package folder

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

// checkStepID refuses an id that cannot be the name of a step's folder.
func checkStepID(id string) error {
	if id == "" || id != strings.TrimSpace(id) || id[0] == '.' || strings.ContainsAny(id, "/\\:\n") || slices.Contains([]string{"input", "output", "tools", "errors"}, strings.ToLower(id)) {
		return fmt.Errorf("The id %q must be a plain folder name, and not input, output, tools or errors.", id) //nolint:revive,staticcheck // shown as it is
	}
	return nil
}

// readFolders reads every SKILL.md and tools folder, at the top and below the steps.
func (p *pipeline) readFolders() {
	p.skills, p.tools, p.shell = map[string]skill{}, map[string][]droptool.Spec{}, trust.UsesShell(p.tree)
	for _, file := range p.tree.Files() {
		first, _, nested := strings.Cut(file.Path, "/")
		if nested && first != "tools" && p.step(first) == nil {
			continue
		}
		switch owner, _, inTools := strings.Cut("./"+file.Path, "/tools/"); {
		case inTools:
			p.readTools(path.Clean(owner))
		case path.Base(file.Path) == skillName:
			text, err := textfile.Decode(file.Data)
			if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
				p.mistakes = append(p.mistakes, spec.Item{
					Code: spec.MethodSyntax, Detail: "This is not UTF-8 text. Save the file as UTF-8.", Location: &spec.Location{File: file.Path, Line: bad.Line, Column: bad.Column},
				})
			}
			p.skills[path.Dir(file.Path)] = parseSkill(text)
		case strings.EqualFold(path.Base(file.Path), skillName):
			p.mistakes = append(p.mistakes, spec.Item{
				Code: spec.MethodResourceMissing, Detail: "Name this file " + skillName + ", in that letter case.", Location: &spec.Location{File: file.Path, Line: 1, Column: 1},
			})
		}
	}
}

func (p *pipeline) readTools(owner string) {
	if _, done := p.tools[owner]; !done {
		specs, mistakes, warnings := droptool.Read(p.tree, path.Join(owner, "tools"))
		p.tools[owner], p.mistakes, p.warnings = specs, append(p.mistakes, mistakes...), append(p.warnings, warnings...)
	}
}

// allTools returns the drop-in tools of every folder.
func (p *pipeline) allTools() (all []droptool.Spec) {
	for _, owner := range slices.Sorted(maps.Keys(p.tools)) {
		all = append(all, p.tools[owner]...)
	}
	return all
}

// toolsAt returns the drop-in tools in force in a step's or sub-step's folder: of each name, the nearest.
func (p *pipeline) toolsAt(dir string) (found []droptool.Spec) {
	for _, owner := range slices.Backward(stack(dir)) {
		for _, tool := range p.tools[owner] {
			if toolNamed(found, tool.Name) == nil {
				found = append(found, tool)
			}
		}
	}
	return found
}

func toolNamed(specs []droptool.Spec, name string) *droptool.Spec {
	if i := slices.IndexFunc(specs, func(tool droptool.Spec) bool { return tool.Name == name }); i >= 0 {
		return &specs[i]
	}
	return nil
}

func toolNames(specs []droptool.Spec) (names []string) {
	for _, tool := range specs {
		names = append(names, tool.Name)
	}
	return names
}

// stack lists the folders from the top down to dir.
func stack(dir string) []string {
	if dir == "." {
		return []string{dir}
	}
	return append(stack(path.Dir(dir)), dir)
}

// checkSteps checks what the steps refer to and, if all else is sound, that each can be reached.
func (p *pipeline) checkSteps(sound bool) {
	var folders []string
	for _, file := range p.tree.Files() {
		if first, _, nested := strings.Cut(file.Path, "/"); nested && !slices.Contains(folders, first) {
			folders = append(folders, first)
		}
	}
	unused := slices.DeleteFunc(slices.Clone(folders), func(name string) bool { return p.step(name) != nil })
	ids := p.stepIDs()
	for _, s := range p.steps {
		if !slices.Contains(folders, s.id) {
			fault := s.source.Get("id").Faultf("The step %q has no folder. Write its instructions in %s/%s.", s.id, s.id, skillName)
			if fault.Suggestions = nearest.Names(s.id, unused); len(fault.Suggestions) > 0 {
				fault.Message += fmt.Sprintf(" Or did you mean the folder %q?", fault.Suggestions[0])
			}
		}
		for _, target := range s.source.Get("can_goto").Items() {
			if !slices.Contains(ids, target.Text()) {
				target.Unknown("step", ids)
				sound = false
			}
		}
		if len(p.mistakes) == 0 { // a broken tool is not also a missing one
			p.checkToolNames(s)
		}
	}
	if sound && len(p.steps) > 0 {
		p.checkReach()
	}
}

func (p *pipeline) checkToolNames(s *step) {
	known := append(BuiltinNames(), toolNames(p.allTools())...)
	for _, name := range s.allowed.Items() {
		if !slices.Contains(known, name.Text()) {
			name.Unknown("tool", known)
		}
	}
	if own := p.toolsAt(s.id); s.human != nil && s.human.tool != nil && toolNamed(own, s.human.tool.Text()) == nil {
		s.human.tool.Unknown("drop-in tool", toolNames(own))
	}
}

// reached returns the steps that a run from the start can come to.
func (p *pipeline) reached() map[string]bool {
	reached := map[string]bool{}
	for queue := []string{p.steps[0].id}; len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] && p.step(queue[0]) != nil {
			reached[queue[0]], queue = true, append(queue, p.after(p.step(queue[0]))...)
		}
	}
	return reached
}

func (p *pipeline) checkReach() {
	reached := p.reached()
	for _, s := range p.steps {
		if !reached[s.id] {
			s.source.Get("id").Faultf("The step %q is unreachable: no can_goto leads to it, and the step above it does not run on into it. Add it to a can_goto, or remove it.", s.id)
		}
	}
}

// foreign reports whether the file has something that is not ours, and nothing that is. Many tools use its name.
func (p *pipeline) foreign() bool {
	file, _ := manifestOf(p.tree)
	text, _ := textfile.Decode(file.Data)
	ours := p.source.Get("model").Get("provider") != nil && p.source.Get("steps") != nil ||
		slices.ContainsFunc(p.tree.Files(), func(file spec.File) bool { return path.Base(file.Path) == skillName })
	unreadable := p.source == nil && strings.TrimSpace(text) != "" && !strings.Contains(text, "- id:")
	return !ours && (len(p.warnings) > 0 || p.source.IsList() || unreadable)
}
