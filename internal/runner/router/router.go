// Package router chooses, for each call, between the local runner and a server.
// It never falls back from one on the other.
package router

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/runner/catalog"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Router is the [spec.Router]. It is safe for concurrent use.
type Router struct {
	env      settings.Env
	keys     keystore.Store
	local    *runner.Runner
	analyzer spec.Analyzer
	agent    func() apiclient.Agent

	mu sync.Mutex
	// last is the client most recently made, which remembers its server's handshake.
	last     *apiclient.Client
	lastMade connection
}

// A connection is all that a client is made from that can change between calls.
type connection struct {
	keystore.Hosted
	agent apiclient.Agent
}

// New returns a router, with the local runner that options describe. It opens and
// dials nothing. The agent is asked for on each call, since a host names itself late.
func New(options runner.Options, agent func() apiclient.Agent) *Router {
	r := &Router{env: options.Env, keys: keystore.In(options.Env), analyzer: runner.Analyzer(options.Kinds), agent: agent}
	options.Relay, options.Server = r.relay, r.itemServer
	r.local = runner.New(options)
	return r
}

// Local returns the local runner, which the caller closes, and which does a run's [runner.Runner.Work].
func (r *Router) Local() *runner.Runner { return r.local }

// Choose returns the runner for a call. The first of these that applies decides: the run's id,
// the method's id, the link's host, the kind of method, PIPELAIN_RUNNER, and whether there is a key
// or a base URL. A saved key is looked up afresh each time, and only if the choice depends on it.
func (r *Router) Choose(ctx context.Context, about spec.Subject) (spec.Runner, error) {
	forced := spec.RunnerName(strings.ToLower(r.env.Get(settings.Runner)))
	if forced != "" && forced != spec.Local && forced != spec.Hosted {
		return nil, settings.Invalid(settings.Runner, "%s is %q.", settings.Runner, forced).Next("Set it to local or hosted, or unset it.")
	}
	switch {
	case runner.IsEachOnServer(about.RunID):
		return eachOnServer{relayed{r.local}, r}, nil
	case runner.IsRelayed(about.RunID):
		return relayed{r.local}, nil
	case runner.IsRunID(about.RunID), about.RunID == "" && catalog.IsID(about.MethodID):
		return r.local, nil
	case about.RunID != "" || about.MethodID != "":
		// With no server set up, the local runner says that it has no such id.
		return r.serverIfAny(ctx, forced)
	case about.LinkHost != "":
		return r.linked(ctx, about.LinkHost)
	case forced == spec.Local:
		return r.local, nil
	case about.Tree != nil && !isMTHDS(about.Tree):
		return r.forOtherKinds(ctx)
	}
	return r.serverIfAny(ctx, forced)
}

// serverIfAny returns the server if one is set up or insisted on, and otherwise the local runner.
func (r *Router) serverIfAny(ctx context.Context, forced spec.RunnerName) (spec.Runner, error) {
	credentials, err := r.keys.Pipelex(ctx)
	if err != nil {
		return nil, err
	}
	if forced != spec.Hosted && credentials.Key == "" && credentials.BaseURLSource == "" {
		return r.local, nil
	}
	return r.server(credentials)
}

// linked returns the runner whose catalog is at host. A link is part of the
// workspace, so it may name the user's server but never choose one.
func (r *Router) linked(ctx context.Context, host string) (spec.Runner, error) {
	if host == r.local.Identity().Host {
		return r.local, nil
	}
	server, err := r.serverIfAny(ctx, spec.Hosted)
	if err == nil && !strings.EqualFold(host, server.Identity().Host) {
		return nil, spec.InvalidArgument("method_dir", "linked_elsewhere", "The folder is linked to the catalog at %.200q, and the one in force is at %s.", host, server.Identity().Host).
			Next("If you use that server, set PIPELEX_BASE_URL to it. Otherwise save the folder as a new method.")
	}
	return server, err
}

// forOtherKinds returns the local runner, unless the user has named a server that runs every kind of method.
func (r *Router) forOtherKinds(ctx context.Context) (spec.Runner, error) {
	credentials, err := r.keys.Pipelex(ctx)
	if err != nil {
		return nil, err
	}
	if credentials.BaseURLSource == "" {
		return r.local, nil
	}
	client, err := r.connect(credentials)
	if err != nil {
		return nil, err
	}
	info, err := client.Server(ctx)
	if err != nil {
		return nil, err
	}
	if !info.Has(spec.ExtensionKinds) {
		return r.local, nil
	}
	return r.server(credentials)
}

func isMTHDS(tree *spec.Tree) bool {
	return slices.ContainsFunc(tree.Files(), func(file spec.File) bool { return strings.EqualFold(path.Ext(file.Path), ".mthds") })
}

func (r *Router) server(credentials keystore.Hosted) (spec.Runner, error) {
	client, err := r.connect(credentials)
	if err != nil {
		return nil, err
	}
	return hosted{Client: client, analyzer: r.analyzer, relayed: relayed{r.local}}, nil
}

func (r *Router) connect(credentials keystore.Hosted) (*apiclient.Client, error) {
	wanted := connection{credentials, r.agent()}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last != nil && r.lastMade == wanted {
		return r.last, nil
	}
	config := apiclient.Config{
		BaseURL: credentials.BaseURL, BaseURLSource: credentials.BaseURLSource,
		Key: credentials.Key, KeySource: credentials.KeySource, Agent: wanted.agent,
	}
	if allowed := strings.ToLower(r.env.Get(settings.PipelexAllowHTTP)); allowed != "" {
		config.PlainLinks = new(allowed == "true" || allowed == "1")
	}
	client, err := apiclient.New(config)
	r.last, r.lastMade = client, wanted
	return client, err
}
