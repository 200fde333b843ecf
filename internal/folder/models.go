package folder

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/spec"
)

// route returns the models of a step, with the run's own choice in their place if it has one.
func (p *program) route(host kind.FolderHost, s *step) (route deck.Route, err error) {
	var refs []deck.Ref
	models := host.Workplace().Models
	if models.Override != "" {
		refs = append(refs, p.overridden(models, s.model))
	} else if refs, err = p.refs(&models.Deck, s.model); err != nil {
		return route, err
	}
	for _, ref := range refs {
		next, err := host.Route(ref)
		if refusal, ok := errors.AsType[*spec.Problem](err); ok && models.Override == "" && ref.Name != "" {
			provider, _, _ := strings.Cut(ref.Name, "/")
			if _, variable, _ := deck.Locate(provider, ""); variable != "" {
				refusal.Detail = variable + " is set neither in the pipeline's .env nor for the user, so " + ref.Name + " cannot be called."
			}
		}
		if err != nil {
			return route, err
		}
		route.Targets = append(route.Targets, next.Targets...)
	}
	return route, nil
}

// refs returns a block's model and then its fallback.
func (p *program) refs(user *deck.Deck, block *modelBlock) (refs []deck.Ref, err error) {
	if block == nil {
		return []deck.Ref{{Category: spec.CategoryLLM}}, nil
	}
	for ; block != nil; block = block.fallback {
		ref, err := p.ref(user, block)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// ref returns a block's model: with its own key or address if it has either, and otherwise by the user's settings.
func (p *program) ref(user *deck.Deck, block *modelBlock) (deck.Ref, error) {
	provider, noProvider := p.variables.Expand(block.provider)
	name, noName := p.variables.Expand(block.name)
	address, noAddress := p.variables.Expand(block.url)
	key, noKey := p.variables.Expand(block.key)
	if provider = strings.ToLower(provider); provider == "google" {
		provider = "gemini"
	}
	ref := deck.Ref{Category: spec.CategoryLLM, Name: provider + "/" + strings.TrimPrefix(name, provider+"/")}
	if err := cmp.Or(noProvider, noName, noAddress); err != nil {
		return ref, err
	}
	endpoint, variable, err := deck.Locate(provider, address)
	if err != nil {
		return ref, spec.Problemf(spec.ClientNotConfigured, "base_url %v.", err).At(*kind.Location(block.url.Place)).Next("Write the server's base address, such as https://example.com/v1.")
	}
	if unknown := user.Serves(provider); unknown != nil && address == "" {
		return ref, spec.Problemf(spec.ModelUnknown, "The model cannot be called: %v.", unknown).At(*kind.Location(block.provider.Place)).
			Next("For any other chat-completions server, give its base_url.")
	}
	if variable != "" && (block.key == nil || block.key.Text() == "${"+variable+"}") {
		key, noKey = p.variables.Get(variable), nil
	}
	if noKey != nil {
		return ref, noKey
	}
	if endpoint.URL != "" && (key != "" || endpoint.Own || variable == "" && user.Uses(endpoint)) {
		ref.Own = &deck.Target{Endpoint: endpoint, Model: strings.TrimPrefix(ref.Name, provider+"/"), Price: block.price, Access: &deck.Access{Key: key}}
		if endpoint.Own {
			ref.Own.Model = name // a gateway's names start with a provider's
		}
		if endpoint.Own && !user.Uses(endpoint) {
			ref.Own.Access.Transport = p.modelTransport()
		}
	}
	return ref, nil
}

// overridden returns the model that a run was given. It keeps the block's key and
// address only for the same provider, so that no key goes to another.
func (p *program) overridden(models *deck.Choice, block *modelBlock) deck.Ref {
	ref := deck.Ref{Category: spec.CategoryLLM}
	if models.Override == models.Deck.Model || strings.ContainsAny(models.Override[:1], "$@~") {
		return ref
	}
	provider, name := models.Deck.Split(models.Override)
	if block != nil {
		if own, err := p.ref(&models.Deck, block); err == nil && own.Own != nil && (provider == "" || provider == own.Own.Provider) {
			own.Own.Model, own.Own.Price = name, nil
			return own
		}
	}
	if endpoint, variable, _ := deck.Locate(provider, ""); variable != "" && p.variables.Get(variable) != "" {
		ref.Own = &deck.Target{Endpoint: endpoint, Model: name, Access: &deck.Access{Key: p.variables.Get(variable)}}
	}
	return ref
}

// checkAddresses refuses before the run a private address that the guard would refuse during it.
func (p *program) checkAddresses(ctx context.Context, route deck.Route) error {
	for _, target := range route.Targets {
		if target.Access == nil || target.Access.Transport == nil {
			continue
		}
		if err := p.trust.CheckURL(ctx, target.URL); err != nil {
			return err
		}
	}
	return nil
}

// warnOfSettings notes what would refuse a run, and is no fault of the pipeline's.
func (p *program) warnOfSettings(user *deck.Deck, saved []string) {
	note := func(err error) {
		if err != nil {
			p.addWarning(spec.AsProblem(err).Item())
		}
	}
	note(p.unreadable)
	for _, name := range p.variables.Withheld() {
		note(spec.Problemf(spec.ClientNotConfigured, "%s in .env is not given to tools, since it could change which code runs.", name).
			At(spec.Location{File: ".env", Line: 1, Column: 1}).Next("Set it in the tool's own script."))
	}
	choice := user.Choose(saved, "")
	for _, s := range p.steps {
		for block := s.model; block != nil; block = block.fallback {
			ref, err := p.ref(user, block)
			if note(err); err != nil {
				continue
			}
			if _, err := choice.Resolve(ref); err != nil {
				provider, _, _ := strings.Cut(ref.Name, "/")
				_, variable, _ := deck.Locate(provider, "")
				p.warn(cmp.Or(block.key, block.provider), spec.ClientNotConfigured, "There is no key for %s, so a run would be refused. Set %s in the pipeline's .env, or give the run a model.", provider, cmp.Or(variable, "api_key"))
			}
		}
		if s.human != nil {
			_, err := p.variables.Expand(s.human.prompt)
			note(err)
		}
	}
}
