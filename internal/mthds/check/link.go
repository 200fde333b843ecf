package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// packageKey returns the spelling by which addresses are compared.
func packageKey(address string) string {
	address, _, _ = strings.Cut(strings.ToLower(address), "@")
	address = strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://")
	return strings.TrimSuffix(strings.TrimSuffix(address, "/"), ".git")
}

// dependency returns the loaded package of that address, or nil.
func (p *pass) dependency(address string) *unit { return p.packages[packageKey(address)] }

// loadDependencies loads the packages that the current library's pipes call.
func (p *pass) loadDependencies() {
	u := p.unit
	for _, pipe := range u.pipes {
		for _, call := range pipe.Calls() {
			address, _, _ := ir.SplitRef(call.Ref)
			key := packageKey(address)
			if _, sought := p.packages[key]; sought || !strings.Contains(address, "/") {
				continue
			}
			p.packages[key] = nil
			for offered, tree := range p.offered {
				if packageKey(offered) == key && (p.packages[key] == nil || offered == address) {
					p.packages[key] = &unit{Library: &ir.Library{Address: key, Tree: tree}}
				}
			}
			if dependency := p.packages[key]; dependency != nil {
				p.root.Dependencies = append(p.root.Dependencies, dependency.Library)
				p.load(dependency)
				p.unit = u
				continue
			}
			p.pipe, p.phase = pipe, linking
			p.errorf(spec.MethodDependencyMissing, call.Src, "The package %s is not installed: put a copy of it under .mthds/methods/ in the method's folder.", address).
				with("kind", "package").with("name", address).with("reason", "not_found")
		}
	}
}

// link resolves what a pipe refers to.
func (p *pass) link(pipe *ir.Pipe) {
	p.pipe, p.phase = pipe, linking
	for _, call := range pipe.Calls() {
		if call.Src != nil {
			p.resolveCall(pipe, call)
		}
		if call.Pipe != nil {
			p.factsOf(call.Pipe).called = true
		}
	}
	llm, isLLM := pipe.Body.(*ir.LLM)
	if !isLLM {
		return
	}
	if prompt := p.unit.prompts[pipe.Bundle.Domain]; prompt != nil && llm.SystemPrompt == nil && !p.factsOf(pipe).partial {
		if prompt.template == nil {
			p.phase = building
			prompt.template = p.template(prompt.src, template.LLMPrompt)
		}
		llm.DomainPrompt = prompt.template
	}
	if llm.TwoSteps != nil {
		p.splitInTwo(pipe, llm)
	}
}

func (p *pass) resolveCall(caller *ir.Pipe, call *ir.Call) {
	address, domain, code := ir.SplitRef(call.Ref)
	u, home := p.unit, caller.Bundle.Domain
	if address != "" && !strings.Contains(address, "/") {
		p.warnf(spec.MethodPipeUnresolved, call.Src, "%q is not a package's address, so this step is not checked and cannot run: write the whole address, as in github.com/owner/repo/name->domain.pipe.", address).
			with("missing", call.Ref)
		return
	}
	if address != "" {
		if u, home = p.dependency(address), ""; u == nil {
			return
		}
	}
	if domain == "" {
		domain = home
	}
	if call.Pipe = u.PipeIn(domain, code); domain == "" && call.Pipe == nil {
		for _, pipe := range u.Pipes {
			if pipe.Code == code && (call.Pipe == nil || !isOffered(call.Pipe)) {
				call.Pipe = pipe
			}
		}
	}
	switch target := call.Pipe; {
	case target == nil && !u.incomplete:
		p.unresolvedCall(u, call, domain)
	case target == nil:
	case address != "" && !isOffered(target):
		p.errorf(spec.MethodPipeNotExported, call.Src, "The package %s does not export %s: call one of the pipes that its %s lists.", address, code, manifestName).
			with("pipe", target.Ref()).with("package", address)
		call.Pipe = nil
	case address == "" && domain != home && !isExported(target):
		p.errorf(spec.MethodPipeNotExported, call.Src, "%s is private to its domain: add %q to pipes under [exports.%s] in %s.", target.Ref(), code, domain, manifestName).
			with("pipe", target.Ref()).with("package", u.Manifest.Address)
	}
}

func (p *pass) unresolvedCall(u *unit, call *ir.Call, domain string) {
	address, _, code := ir.SplitRef(call.Ref)
	codes := p.near(code, func() (codes []string) {
		if call.Src.Parent.Key == "outcomes" || call.Src.Key == "default_outcome" {
			codes = []string{ir.Fail, ir.Continue}
		}
		for _, pipe := range u.Pipes {
			if pipe != p.pipe {
				codes = append(codes, pipe.Code)
			}
		}
		return codes
	})
	var spellings, refs []string
	for _, near := range slices.Insert(codes, 0, code) {
		if near == ir.Fail || near == ir.Continue {
			spellings = append(spellings, near)
		}
		for _, pipe := range u.PipesCalled(near) {
			if refs = append(refs, pipe.Ref()); address == "" && pipe.Bundle.Domain == p.pipe.Bundle.Domain {
				spellings = append(spellings, pipe.Code)
			} else {
				spellings = append(spellings, pipe.Ref())
			}
		}
	}
	missing := call.Ref
	if address == "" {
		missing = domain + "." + code
	}
	p.errorf(spec.MethodPipeUnresolved, call.Src, "There is no pipe %q: declare it, or name another.", call.Ref).
		with("missing", missing).with("candidates", orEmpty(refs)).suggest(spellings...)
}

// splitInTwo makes the two pipes that structuring_method = "preliminary_text" stands for.
func (p *pass) splitInTwo(pipe *ir.Pipe, llm *ir.LLM) {
	const draftName = "draft_text"
	text, drafting := ir.One(ir.Native(ir.Text)), *llm
	drafting.TwoSteps, drafting.ModelToStructure = nil, nil
	draft, structure := *pipe, *pipe
	draft.Code, draft.Output, draft.Body = pipe.Code+"__draft_text", text, &drafting
	structure.Code, structure.Body = pipe.Code+"__structure", &ir.Structure{Model: llm.ModelToStructure}
	structure.Inputs = []*ir.Input{{Name: draftName, Spec: text, Src: pipe.Src}}

	f := p.factsOf(pipe)
	f.depth, f.writes = 1, map[string]slot{}
	for i, half := range []*ir.Pipe{&draft, &structure} {
		half.Origin = pipe
		if taken := p.unit.PipeIn(pipe.Bundle.Domain, half.Code); taken == nil {
			p.unit.AddPipe(half)
		} else if taken.Origin == nil {
			p.violation(taken.Src, "Pipe %s needs the code %s for its preliminary_text: rename this pipe.", pipe.Code, half.Code).atKey()
		}
		*p.factsOf(half) = facts{state: visited, depth: 1, actual: half.Output}
		result := [...]string{draftName, pipe.Code}[i]
		llm.TwoSteps.Steps = append(llm.TwoSteps.Steps, &ir.Step{Call: &ir.Call{Ref: half.Code, Pipe: half, Src: pipe.Src}, Result: result, Src: pipe.Src})
		f.writes[result] = slot{Spec: half.Output, actual: half.Output}
	}
}
